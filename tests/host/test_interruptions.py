"""Whatever stops a run leaves no process or temporary file, and the earlier result intact."""

import json
import os
import resource
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

from aegis_core import AegisError, score


@pytest.fixture
def start(tmp_path, capture):
    """Starts a run into a folder that holds an earlier result, and looks for traces afterwards."""
    (scratch := tmp_path / "scratch").mkdir()
    score(capture, "native", output=tmp_path / "out")
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    def start(source, **options):
        command = [sys.executable, "-m", "aegis_core", "score", source, "-o", tmp_path / "out"]
        environment = os.environ | {"TMPDIR": str(scratch)}
        return psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **options)

    yield start
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("victim", "sent", "status"),
    [
        ("aegis", signal.SIGINT, 130),
        ("aegis", signal.SIGTERM, 143),
        ("suricata", signal.SIGKILL, 2),
    ],
)
def test_a_signal_in_mid_run(start, attacked, tmp_path, victim, sent, status):
    os.mkfifo(fifo := tmp_path / "slow.pcap")
    # A shell has its background jobs ignore Ctrl-C, and children inherit that.
    run = start(fifo, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with fifo.open("wb") as pipe:
        pipe.write(attacked.read_bytes())
        deadline = time.monotonic() + 120
        while not (engines := [each for each in run.children() if "uricata" in each.name()]):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        children = run.children()
        (run if victim == "aegis" else engines[0]).send_signal(sent)
        if victim == "aegis":
            run.wait(60)
    _, errors = run.communicate(timeout=60)
    assert (run.returncode, "Traceback" in errors) == (status, False)
    assert ("Suricata stopped" in errors) == (victim == "suricata")
    assert psutil.wait_procs(children, 10)[1] == []


def test_a_disk_that_fills(start, attacked):
    run = start(
        attacked, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 18,) * 2)
    )
    _, errors = run.communicate(timeout=60)
    assert (run.returncode, "File too large" in errors, "Traceback" in errors) == (2, True, False)


def test_a_run_fits_in_four_gigabytes_of_address_space(attacked):
    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)

    command = [sys.executable, "-m", "aegis_core", "score", attacked]
    few_threads = os.environ | {"MALLOC_ARENA_MAX": "8"}  # whatever the number of cores
    done = subprocess.run(command, env=few_threads, preexec_fn=confine, capture_output=True)
    assert (done.returncode, b"error" in done.stderr) == (0, False)


def test_a_folder_that_cannot_be_written(capture):
    with pytest.raises(AegisError, match="/proc/out"):
        score(capture, "native", output="/proc/out")


def test_two_runs_into_one_folder_leave_one_whole_result(capture, attacked, tmp_path):
    command = [
        sys.executable,
        "-m",
        "aegis_core",
        "score",
        "-q",
        "-p",
        "native",
        "-o",
        tmp_path / "o",
    ]
    assert [
        run.wait() for run in [subprocess.Popen([*command, c]) for c in (capture, attacked)]
    ] == [0, 0]
    summary = json.loads((tmp_path / "o/summary.json").read_text())
    assert sorted(path.name for path in (tmp_path / "o").iterdir()) == sorted(summary["files"])
    assert len(pd.read_parquet(tmp_path / "o/verdicts.parquet")) == summary["packets"]
