"""Exit status, streams, and what reaches the terminal."""

import io
import json
import os
import subprocess
import sys

import pytest
import yaml

import aegis_core


def test_version(aegis):
    assert aegis("--version").out == f"aegis {aegis_core.__version__}\n"


@pytest.mark.parametrize(
    ("limit", "flags", "status", "words"),
    [
        (0, [], 0, "1 incident"),
        (0, ["--fail-on-attack"], 1, "oversized"),
        (2000, ["--fail-on-attack"], 0, "No attack found"),
    ],
)
def test_exit_status(aegis, profile, capture, limit, flags, status, words):
    path = profile(a={"use": "oversized"})
    outcome = aegis("score", capture, "-p", path, "--set", f"experts.a.limit={limit}", *flags)
    assert outcome.status == status
    assert words in outcome.out


def test_json_is_the_summary_and_warnings_go_to_standard_error(aegis, capture, tmp_path):
    capture.write_bytes(capture.read_bytes()[:-5])
    outcome = aegis("score", capture, "-p", "native", "--json", "-o", tmp_path / "out")
    assert json.loads(outcome.out) == json.loads((tmp_path / "out/summary.json").read_text())
    assert "cut short" in outcome.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score missing.pcap", "missing.pcap: No such file"),
        ("score empty", "holds no capture"),
        ("score loop", "loop"),
        ("score ten.pcap -p defalt", "did you mean 'default'"),
        ("score ten.pcap -m empty", "model.json"),
        ("score ten.pcap --rules missing.rules", "missing.rules"),
        ("score ten.pcap -p native --rules ten.pcap", "reads rules"),
        ("score ten.pcap -p native -o ten.pcap/out", "ten.pcap"),
        ("score ten.pcap --batch-size 0", "--batch-size"),
        ("score ten.pcap --set " + "a." * 2000 + "a=1", "--set"),
        ("score", "give either inputs"),
        ("features ten.pcap -o table.xlsx", ".parquet or .csv"),
        ("features ten.pcap -o table.csv --extractor gpt", "did you mean 'gtp'"),
        ("features ten.pcap -o table.csv --set extractors=5", "must start with extractors.gtp"),
        ("features ten.pcap -o table.csv --set extractors.gtp=5", "must start with extractors.gtp"),
        ("profiles show nothing", "no such profile"),
    ],
    ids=lambda text: text[:60],
)
def test_bad_input_exits_2_with_its_cause(aegis, capture, monkeypatch, line, cause):
    monkeypatch.chdir(capture.parent)
    (capture.parent / "empty").mkdir()
    (capture.parent / "loop").symlink_to("loop")
    outcome = aegis(*line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert "unexpected" not in outcome.err


def test_a_bug_is_a_failure_and_not_an_attack(aegis, capture, monkeypatch):
    monkeypatch.setattr("aegis_core.commands.score.Reading.of", lambda *_: 1 / 0)
    outcome = aegis("score", capture, "--fail-on-attack")
    assert outcome.status == 2
    assert "ZeroDivisionError" in outcome.err
    assert "Traceback" not in outcome.err


def test_a_full_disk_is_a_failure_and_not_an_attack():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "aegis_core", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "aegis: error: No space left on device\n"


def test_escape_sequences_are_inert(aegis, profile, capture, tmp_path):
    nasty = "\x1b[2J\x9b\u202e[red]"
    rules = tmp_path / "my.rules"
    rules.write_text(f'alert ip any any -> any any (msg:"{nasty}"; sid:1;)\n{nasty}\n')
    cut = tmp_path / f"{nasty}.pcap"
    cut.write_bytes(capture.read_bytes()[:-1])
    for outcome in (
        aegis("score", cut, "-p", "suricata", "--rules", rules),
        aegis("score", capture, "-p", profile(a={"use": "oversized", "limit": 0, "label": nasty})),
        aegis("score", capture, "-p", profile(a={"use": "faulty"})),
        aegis("score", nasty),
    ):
        shown = outcome.out + outcome.err
        assert "\\x1b" in shown
        assert shown.replace("\n", "").isprintable()


def test_a_file_name_need_not_be_text(aegis, capture, tmp_path):
    odd = capture.rename(tmp_path / os.fsdecode(b"caf\xe9.pcap"))
    out = tmp_path / os.fsdecode(b"r\xe9sultat")
    assert aegis("score", odd, "-o", out).status == 0
    assert aegis("features", odd, "-o", out / "table.csv").status == 0
    assert {"verdicts.parquet", "table.csv"} <= {path.name for path in out.iterdir()}


def test_letters_that_the_locale_lacks_are_escaped(aegis, profile, capture, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr(sys, "stdout", terminal)
    path = profile(a={"use": "oversized", "limit": 0, "label": "trop_é"})
    assert aegis("score", capture, "-p", path).status == 0
    assert b"trop_\\xe9" in terminal.buffer.getvalue()


def test_listings(aegis):
    assert "she-cb" in aegis("profiles", "list").out
    assert yaml.safe_load(aegis("profiles", "show", "default").out) == aegis_core.profiles(
        "default"
    )
    assert "idcg" in aegis("plugins", "list").out
    listed = json.loads(aegis("plugins", "list", "--json").out)
    assert {"gtp", "suricata", "catboost", "ncre", "idcg"} <= {each["name"] for each in listed}
    assert not any(each["problem"] for each in listed)


def test_the_python_twin_reports_progress_and_prints_nothing(capture, capfd):
    steps = []
    aegis_core.score(capture, progress=lambda *step: steps.append(step))
    assert steps[-1] == (capture.stat().st_size,) * 2
    assert capfd.readouterr() == ("", "")


def test_of_several_captures_the_terminal_says_which(aegis, capture, attacked):
    said = "".join(aegis("score", capture, attacked, "-p", "native").out.split())
    assert f"in{attacked}#" in said
    assert f"releasedtunnelsin{capture}(noGTP-C" in said
