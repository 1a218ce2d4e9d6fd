"""A Suricata that is missing, dies or hangs never looks like clean traffic."""

import json
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

import aegis_core
from aegis_core import AegisError
from aegis_suricata.running.engine import Engine
from support.traffic import datagram, write_ip


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """An empty folder, as the whole of PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder


def stand_in(folder, version, script):
    lines = ["#!/bin/sh", f'[ "$1" = --build-info ] && echo "version {version}" && exit', script]
    (folder / "suricata").write_text("\n".join(lines))
    (folder / "suricata").chmod(0o755)


@pytest.mark.usefixtures("programs")
def test_without_suricata_every_output_of_the_default_says_so(aegis, capture, tmp_path):
    outcome = aegis("score", capture, "-o", tmp_path / "out")
    assert outcome.status == 0
    assert "'signatures' did not run" in outcome.out
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["experts"]["signatures"]["ran"] is False
    last_event = json.loads((tmp_path / "out/eve.json").read_text().splitlines()[-1])
    assert "signatures" in last_event["aegis"]["did_not_run"]
    about = json.loads(pq.read_schema(tmp_path / "out/verdicts.parquet").metadata[b"aegis"])
    assert "signatures" in about["did_not_run"]


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize("asking", [("-p", "suricata"), ("--rules", aegis_core.shipped("rules"))])
def test_asking_for_a_missing_suricata_says_how_to_install_it(aegis, capture, asking):
    outcome = aegis("score", capture, *asking)
    assert outcome.status == 2
    assert "apt install suricata" in outcome.err


@pytest.mark.parametrize("version", ["6.0.10", "8.0.5"])
def test_a_version_that_cannot_serve_is_named(programs, capture, version):
    stand_in(programs, version, "exit 1")
    with pytest.raises(AegisError, match=version):
        aegis_core.score(capture, "suricata")


CAT = shutil.which("cat")


@pytest.mark.parametrize(
    "script",
    ["kill -9 $$", f"{CAT} >/dev/null; kill -9 $$", f"{CAT} >/dev/null", "exit 0"],
    ids=["killed-at-once", "killed-at-the-end", "silent", "reads-nothing"],
)
def test_a_suricata_that_dies_fails_even_a_run_where_it_is_optional(
    programs, capture, tmp_path, script
):
    stand_in(programs, "7.0.10", script)
    with pytest.raises(AegisError, match=r"expert 'signatures': Suricata (stopped|ended)"):
        aegis_core.score(capture, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture
def impatient(monkeypatch, tmp_path):
    """Gives a rule that every packet reaches, and checks that nothing is left behind."""
    monkeypatch.setattr("aegis_suricata.running.watchdog.PATIENCE", 0.6)
    (rules := tmp_path / "all.rules").write_text(
        'alert ip any any -> any any (content:"y"; sid:1;)'
    )
    before = set(psutil.Process().children())
    with tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        yield rules
        assert not list(Path(scratch).iterdir())
    assert set(psutil.Process().children()) <= before


def stop_suricata_before(step, monkeypatch):
    real = getattr(Engine, step)

    def stopped(engine, *arguments):
        engine._process.send_signal(signal.SIGSTOP)
        return real(engine, *arguments)

    monkeypatch.setattr(Engine, step, stopped)


@pytest.mark.parametrize("step", ["load", "begin", "write", "end"])
def test_a_hung_suricata_is_ended(impatient, tmp_path, monkeypatch, step):
    more_than_a_pipe_holds = [bytes(datagram(bytes(1400)))] * 1500
    capture = write_ip(tmp_path / "large.pcap", more_than_a_pipe_holds)
    stop_suricata_before(step, monkeypatch)
    with pytest.raises(AegisError, match="expert 'signatures': Suricata hung while"):
        aegis_core.score(capture, "suricata", rules=impatient, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_hung_suricata_fails_a_stream_that_never_fills_its_pipe(impatient, capture, monkeypatch):
    stop_suricata_before("write", monkeypatch)
    (timer := threading.Timer(120, (stop := threading.Event()).set)).start()
    with pytest.raises(AegisError, match="Suricata hung"):
        aegis_core.score(capture.parent, "suricata", rules=impatient, follow=True, stop=stop)
    timer.cancel()
    assert not stop.is_set()


REAL = shutil.which("suricata")


def test_a_slow_load_is_no_hang(impatient, programs, monkeypatch):
    monkeypatch.setattr("aegis_suricata.running.watchdog.PATIENCE", 2)  # a busy machine may stall
    (programs / "slow.py").write_text(
        "import os, sys, time\n"
        "end = time.monotonic() + 5\n"
        "while time.monotonic() < end: pass\n"
        "os.execv(sys.argv[1], sys.argv[1:])\n"
    )
    stand_in(programs, "7.0.10", f'exec {sys.executable} {programs}/slow.py {REAL} "$@"')
    assert aegis_core.rules.check(impatient).attrs["packs"][0]["loaded"] == 1


def test_a_capture_with_nothing_for_suricata_ends(tmp_path):
    result = aegis_core.score(write_ip(tmp_path / "none.pcap", []), "suricata")
    assert result.summary["status"] == "nothing analysed"
