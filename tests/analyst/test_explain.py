import json
import os
import shutil
from functools import reduce
from threading import Event

import pytest

from aegis_core import AegisError, explain, score
from workshop.tshark import fields


def incident(result, label):
    incidents = json.loads((result / "summary.json").read_text())["incidents"]
    return next(each for each in incidents if each["label"] == label)


def test_an_incident_shows_every_expert_and_the_gate(result):
    told = explain(result, incident=incident(result, "scan")["id"])
    opinions = told.opinions.set_index("expert")
    assert set(opinions.index) >= {"signatures", "tunnels", "catboost", "ncre"}
    assert opinions.loc["catboost", "label"] == told.summary["verdict"]["label"] == "scan"
    assert "SHAP of pair_ports" in opinions.loc["catboost", "explanation"]
    assert "distance to scan" in opinions.loc["ncre", "explanation"]
    assert "'catboost' is the first" in told.summary["gate"]["reason"]
    assert told.summary["features"]["slice"]["pair_ports"] == 400
    assert told.summary["warnings"] == []


def test_a_check_names_the_signalling_that_it_rests_on(scene, tmp_path):
    scene = type(scene)(tmp_path / "spoofed.pcap")
    victim, attacker = scene.residents(2)
    scene.attack("spoofed_subscriber", attacker, neighbour=victim.ue)
    score(scene.write(), "native", output=tmp_path / "out")
    opinions = explain(tmp_path / "out", incident=1).opinions.set_index("expert")
    assert opinions.loc["tunnels", "facts"]["rests_on"] == f"frame 4 of {scene.path}"


def test_a_benign_packet_in_the_terminal(aegis, result):
    done = aegis("explain", result, "--packet", 7)
    assert (done.status, "is benign" in done.out, "no accusation stands" in done.out) == (0, 1, 1)


@pytest.mark.parametrize("by", ["imsi", "ue"])
def test_a_subscriber_has_sessions_tunnels_and_incidents(scene, result, by):
    s = scene.cast[0]
    told = explain(result, subscriber=getattr(s, by)).summary
    assert {(each["subscriber"], each["imsi"]) for each in told["sessions"]} == {(s.ue, s.imsi)}
    assert {each["teid"] for each in told["tunnels"]} == {s.uplink, s.downlink}
    assert [each["label"] for each in told["incidents"]] == ["scan"]
    assert explain(result, subscriber=getattr(scene.cast[2], by)).summary["incidents"] == []


def test_an_export_holds_the_incidents_packets_with_comments(scene, result, tmp_path):
    scan, path = incident(result, "scan"), tmp_path / "scan.pcapng"
    for _ in range(2):  # it may replace its own
        explain(result, incident=scan["id"], export_to=path)
    shown = "frame.time_epoch", "frame.len"
    assert fields(path, "frame", *shown) == fields(scene.path, scan["filter"], *shown)
    assert scan["evidence"] in fields(path, "frame.number == 1", "frame.comment")[0][0]
    with pytest.raises(AegisError, match="did not write this file"):
        explain(result, incident=1, export_to=scene.path)


def test_a_capture_that_moved_or_changed_is_named(scene, tmp_path):
    path = shutil.copy(scene.path, tmp_path / "one.pcap")
    score(path, "native", output=tmp_path / "out")
    moved = path.rename(tmp_path / "two.pcap")
    with pytest.raises(AegisError, match=r"one\.pcap: it is no longer at"):
        explain(tmp_path / "out", packet=1)
    assert explain(tmp_path / "out", packet=1, capture=moved).summary["packet"] == 1
    path.write_bytes(moved.read_bytes()[:-1] + b"?")
    with pytest.raises(AegisError, match=r"one\.pcap: it has changed"):
        explain(tmp_path / "out", packet=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--packet", 10**6], "there is no packet"),
        (["--incident", 9], "there is no incident 9"),
        (["--subscriber", "who"], "no IMSI or address"),
        (["--subscriber", "10.9.9.9"], "no packet is known"),
        ([], "give one of"),
        (["--packet", 1, "--capture", "misspelt.pcap"], "not one of the inputs"),
        (["--row", 1], "it is a capture, so give --packet"),
        (["--row", 1, "--export", "x.pcapng"], "a table's row has none"),
    ],
)
def test_what_is_not_there(aegis, result, options, cause):
    done = aegis("explain", result, *options)
    assert (done.status, cause in done.err) == (2, True)


def test_a_streams_segments_are_refused(capture, tmp_path_factory):
    out, stop = tmp_path_factory.mktemp("followed"), Event()
    (rules := out / "a.rules").write_text('alert udp any any -> any any (content:"x"; sid:1;)')
    options = {"follow": True, "stop": stop, "announce": lambda _: stop.set()}
    score(capture.parent, "suricata", rules=rules, output=out, **options)
    for folder in out, out / "segment-000001":
        with pytest.raises(AegisError, match="segments cannot be explained"):
            explain(folder, packet=1)


SIGNATURES = "provenance.profile.experts.signatures"


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (f"{SIGNATURES}.program", "/bin/sh", "unknown option"),
        (f"{SIGNATURES}.use", "os:system", "no expert is named"),
        (f"{SIGNATURES}.rules", ["pipe"], "a pipe or a device"),
        ("provenance.rules", ["pipe"], "a pipe or a device"),
        ("provenance.rules", ["http://127.0.0.1:1/a.rules"], "only 'aegis rules add' fetches"),
        ("provenance.rules", "text", "provenance.rules: Input should be a valid list"),
        ("provenance.model", "pipe", "a pipe or a device"),
        ("provenance.model", "s3://bucket/model", "No such file"),
        ("provenance.profile.extends", "./other.yaml", "unknown key"),
        ("incidents", [{"id": 1}], "incidents.0.first: Field required"),
        ("incidents", [{"id": 1, "first": {"capture": "x", "packet": 1}}], "not among its"),
    ],
)
def test_a_hostile_result_is_refused(aegis, result, tmp_path, monkeypatch, key, value, cause):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe")
    sent = shutil.copytree(result, tmp_path / "sent")
    summary = json.loads((sent / "summary.json").read_text())
    *parents, last = key.split(".")
    reduce(dict.get, parents, summary)[last] = value
    (sent / "summary.json").write_text(json.dumps(summary))
    done = aegis("explain", sent, "--incident", 1)
    assert (done.status, cause in done.err) == (2, True), done.err
