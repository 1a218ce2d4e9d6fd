"""`--jobs` and `--cluster`, with real processes and a real scheduler on loopback."""

import json
import os
import shutil

import pytest
from distributed import Client, LocalCluster

from aegis_core import PartlyScored, score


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
