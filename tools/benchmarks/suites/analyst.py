"""The report's cost, a pipe, `explain`, and two workers against one."""

import os
import shlex
import shutil
from time import perf_counter

from distributed import LocalCluster

import aegis_core
from benchmarks.timing import Bench, at_most, compare
from simulator import bulk

_ONE_CORE = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"), "1")


def run(bench: Bench) -> None:
    capture, results = bench.capture(int(3_000_000 * bench.scale)), bench.folder / "results"
    command = ["aegis", "score", capture, "-p", "native", "-o", results]
    without = bench.time("score native, no report", [*command, "--no-report"])
    at_most(
        "the time without it", bench.time("score native", command).seconds / without.seconds, 1.1
    )
    print(f"    report.html is {(results / 'report.html').stat().st_size / 1e3:,.0f} kB")
    bench.time("explain --packet", ["aegis", "explain", results, "--packet", 1000])
    piped = (
        f"cat {shlex.quote(str(capture))} | aegis score - -p native -o {shlex.quote(str(results))}"
    )
    bench.time("score native, from a pipe", ["sh", "-c", piped])

    (many := bench.folder / "many").mkdir()
    for number in range(40):
        bulk(many / f"{number}.pcap", bench.seed + number, int(200_000 * bench.scale))
    print(f"40 captures of {int(200_000 * bench.scale):,} packets")
    for jobs in (1, 2):
        bench.time(f"score --jobs {jobs}", ["aegis", "score", many, "--jobs", jobs], 1)
    one, two = (_on_cluster(str(many), workers) for workers in (1, 2))
    compare("one single-core worker", one / two, 1.7)
    shutil.rmtree(many)


def _on_cluster(captures: str, workers: int) -> float:
    """Each worker is held to a core of its own, and has scored before."""
    options = {"threads_per_worker": 1, "dashboard_address": None, "env": _ONE_CORE}
    with (
        LocalCluster(n_workers=workers, host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        for core, address in zip(os.sched_getaffinity(0), client.nthreads(), strict=False):
            client.run(_keep_to, core, workers=[address])
        for inputs in ([f"{captures}/{number}.pcap" for number in range(4)], captures):
            began = perf_counter()
            aegis_core.score(inputs, cluster=cluster.scheduler_address, keep_verdicts=False)
        print(f"{f'cluster of {workers}':<28} {(seconds := perf_counter() - began):7.2f} s")
    return seconds


def _keep_to(core: int) -> None:
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        os.sched_setaffinity(int(thread), {core})
