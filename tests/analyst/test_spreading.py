"""`--jobs` and `--cluster`, with real processes and a real scheduler on loopback."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing

import dask
import pytest
from distributed import Client, LocalCluster

from aegis_core import AegisError, PartlyScored, score
from aegis_core.workers import Workers


@pytest.fixture(scope="module")
def captures(scene, attacked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for number in range(6):
        shutil.copy((scene.path, attacked)[number % 2], folder / f"{number}.pcap")
    (folder / "2b.pcap").write_text("no capture")
    return folder


def outputs(captures, folder, **options):
    with pytest.raises(PartlyScored, match=r"2b\.pcap: not a pcap") as partly:
        score(captures, output=folder, **options)
    summary = partly.value.result.summary
    del summary["experts"]["signatures"]["loads"]
    lines = (folder / "eve.json").read_text().splitlines()
    return summary, partly.value.result.verdicts.to_csv(), len(lines)


@pytest.fixture(scope="module")
def plain(captures):
    return outputs(captures, captures.parent / "plain")


def test_one_bad_capture_is_named_and_the_rest_are_scored(aegis, captures):
    done = aegis("score", captures, "-p", "native", "--json")
    summary = json.loads(done.out)
    assert (done.status, "2b.pcap" in done.err) == (2, True)
    assert (len(summary["captures"]), len(summary["failed"])) == (6, 1)
    assert [each["id"] for each in summary["incidents"]] == [
        *range(1, len(summary["incidents"]) + 1)
    ]


def test_a_failure_never_reads_as_clean(capture):
    (capture.parent / "empty.pcap").touch()
    with pytest.raises(PartlyScored) as partly:
        score(capture.parent, "native")
    assert partly.value.result.summary["status"] == "incomplete"


def test_jobs_give_the_same_result(captures, plain, tmp_path):
    assert outputs(captures, tmp_path / "out", jobs=2) == plain


def test_a_cluster_gives_the_same_though_a_worker_is_killed(captures, plain, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        alive = list(client.run(os.getpid).values())

        def kill_one(*_):
            if len(alive) == 2:
                os.kill(alive.pop(), 9)

        found = outputs(
            captures, tmp_path / "out", cluster=cluster.scheduler_address, progress=kill_one
        )
    assert len(alive) == 1
    assert found == plain


def test_an_interrupted_worker_leaves_no_temporary_file(tmp_path, monkeypatch):
    def work(lasts):
        tempfile.mkdtemp()
        (tmp_path / str(lasts)).touch()
        while lasts or not (tmp_path / "True").exists():
            time.sleep(0.01)

    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", None)
    with closing(Workers(jobs=2)(work, (), [{"lasts": True}, {"lasts": False}])) as results:
        next(results)
    assert not list(scratch.iterdir())


def test_workers_end_with_a_parent_that_is_killed():
    script = (
        "import os; from aegis_core.workers import Workers\n"
        "for _ in Workers(jobs=2)(os.getpid, (), [{}]): os.kill(os.getpid(), 9)"
    )
    # It returns once no process holds the pipe.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == -9


ONE_WORKER = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}


def test_a_task_that_waited_behind_a_killer_is_not_blamed():
    def work(kills):
        time.sleep(0.2)
        return os._exit(1) if kills else "done"

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(host="127.0.0.1", **ONE_WORKER) as cluster,
    ):
        workers = Workers(cluster=cluster.scheduler_address, if_lost=lambda _: "lost")
        found = dict(workers(work, (), [{"kills": not n} for n in range(3)]))
    assert found == {0: "lost", 1: "done", 2: "done"}


def test_a_cluster_that_loses_every_worker_is_not_waited_on(monkeypatch):
    with LocalCluster(host="127.0.0.1", processes=False, protocol="tcp", **ONE_WORKER) as cluster:
        cells = [{"seconds": 0.3}] * 100
        results = Workers(cluster=cluster.scheduler_address)(
            lambda seconds: time.sleep(seconds), (), cells
        )
        next(results)
        monkeypatch.setattr("aegis_core.workers.PATIENCE", 0.5)  # sooner, it would limit connecting
        cluster.scale(0)
        with pytest.raises(AegisError, match="has no workers"):
            list(results)
