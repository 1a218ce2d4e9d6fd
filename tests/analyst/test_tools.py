"""EVE, CSV, suppressions and pseudonyms."""

import csv
import json
from ipaddress import ip_address

import jsonschema
import pandas as pd
import pytest
import typer
from communityid import CommunityID, FlowTuple

from aegis_core import AegisError, score
from aegis_core.cli.app import app
from support.places import EVE_SCHEMA
from support.report import embedded_incidents
from support.scene import CORE, VICTIM
from workshop.tshark import matching


def events(folder):
    return list(map(json.loads, (folder / "eve.json").read_text().splitlines()))


def test_eve_is_suricatas_own_shape(result, attacked, tmp_path):
    score(attacked, output=tmp_path / "out")
    validator = jsonschema.Draft202012Validator(json.loads(EVE_SCHEMA.read_text()))
    every = events(result) + events(tmp_path / "out")
    assert {"view" in event.pop("aegis") for event in every} == {True, False}
    assert [error.message for event in every for error in validator.iter_errors(event)] == []
    assert all("community_id" in event for event in every if event.get("src_port"))


def test_an_incident_has_the_community_id_of_its_first_packet(scene, result):
    (event,) = [each for each in events(result) if each["alert"]["category"] == "scan"]
    flow = FlowTuple.make_tcp(scene.cast[0].ue, VICTIM, 41000, event["dest_port"])
    assert event["community_id"] == CommunityID().calc(flow)


def test_csv_holds_the_same_and_runs_no_formula(scene, result, tmp_path):
    verdicts = pd.read_parquet(result / "verdicts.parquet")
    assert list(pd.read_csv(result / "verdicts.csv")["label"]) == list(verdicts["label"])
    rename = {"experts.catboost.classes.scan": "=1+1", "experts.ncre.classes.scan": "=1+1"}
    score(scene.path, "native", overrides=rename, output=tmp_path / "out", csv=True)
    for name in ("incidents.csv", "verdicts.csv"):
        with (tmp_path / "out" / name).open() as file:
            assert "'=1+1" in {row["label"] for row in csv.DictReader(file)}


def test_a_rerun_keeps_ids_and_leaves_no_stale_file(scene, result, tmp_path):
    score(scene.path, "native", output=tmp_path / "out", csv=True)
    again = score(scene.path, output=tmp_path / "out").summary
    assert again["incidents"] == json.loads((result / "summary.json").read_text())["incidents"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(again["files"])


@pytest.mark.parametrize("how", ["range", "imsi", "label and target"])
def test_what_is_suppressed_is_counted(scene, how):
    s = scene.cast[0]
    settings = {
        "range": {"known_good": [f"{s.ue}/32"]},
        "imsi": {"suppress": [{"imsi": s.imsi}]},
        "label and target": {"suppress": [{"label": "scan", "target": VICTIM, "reason": "audit"}]},
    }[how]
    summary = score(scene.path, "native", overrides=settings).summary
    assert [each["label"] for each in summary["incidents"]] == ["gtp_in_gtp"]
    assert [each["packets"] for each in summary["suppressed"]] == [400]


def test_a_known_good_peer_does_not_excuse_its_subscribers(scene):
    summary = score(scene.path, "native", overrides={"known_good": [scene.cast[0].radio]}).summary
    assert (len(summary["incidents"]), summary["suppressed"]) == (2, [])


def test_a_suppression_of_everything_is_refused(scene):
    with pytest.raises(AegisError, match="would suppress everything"):
        score(scene.path, "native", overrides={"suppress": [{"reason": "noise"}]})


def test_pseudonyms_hide_subscribers_in_every_output(scene, tmp_path):
    rules = tmp_path / "any.rules"
    rules.write_text('alert tcp any any -> any any (msg:"syn"; flags:S; sid:1;)\n')
    found = []
    for name, key in (("a", "k" * 32), ("b", "k" * 32), ("c", "q" * 32)):
        (tmp_path / "key").write_text(key)
        options = {"output": tmp_path / name, "pseudonyms": tmp_path / "key", "csv": True}
        found.append(score(scene.path, rules=rules, **options).summary["incidents"])
    assert found[0] == found[1] != found[2]

    text = "".join(path.read_text(errors="replace") for path in (tmp_path / "a").iterdir())
    text += json.dumps(embedded_incidents(tmp_path / "a"))
    for s in scene.cast:
        assert not any(secret in text for secret in (s.ue, s.imsi, str(int(ip_address(s.ue)))))
    assert ("community_id" in text, "payload" in text, CORE in text) == (False, False, True)
    for incident in found[0]:
        assert incident["filter"].startswith("frame.number in")
        assert len(matching(scene.path, incident["filter"])) == incident["packets"]


def test_quiet_prints_nothing_and_no_color_is_plain(aegis, scene, monkeypatch):
    for words in (["--quiet", "score"], ["score", "-q"]):
        done = aegis(*words, scene.path, "-p", "native", "--fail-on-attack")
        assert (done.status, done.out, done.err) == (1, "", "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[1;31m" in aegis("score", scene.path, "-p", "native").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "31m" not in aegis("score", scene.path, "-p", "native").out


def test_every_command_has_an_example():
    def leaves(command):
        if not hasattr(command, "commands"):
            return [command]
        names = command.list_commands(None)
        return [leaf for name in names for leaf in leaves(command.get_command(None, name))]

    commands = leaves(typer.main.get_command(app))
    assert len(commands) > 15
    assert [each.name for each in commands if "Example" not in (each.epilog or "")] == []


def test_the_shell_completes_commands(aegis, monkeypatch):
    words = {"_AEGIS_COMPLETE": "complete_bash", "COMP_WORDS": "aegis sc", "COMP_CWORD": "1"}
    for name, value in words.items():
        monkeypatch.setenv(name, value)
    assert aegis().out.split() == ["score"]
