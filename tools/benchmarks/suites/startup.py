"""Small jobs, where starting is most of the time."""

import sys

from benchmarks.timing import Bench, at_most, verdict


def run(bench: Bench) -> None:
    for option in ("--help", "--version"):
        seconds = bench.time(option, ["aegis", option], 9).seconds
        print(f"    within 0.25 s ({verdict(seconds <= 0.25)})")
    capture = bench.capture(10_000)
    fresh = ["env", f"NUMBA_CACHE_DIR={bench.folder / 'compiled'}", "aegis", "score", capture]
    bench.time("the first run ever", [*fresh], 1)
    bench.time("the second", [*fresh], 1)
    libraries = "import catboost, numba, pandas, pyarrow, pydantic"
    bench.time("importing the libraries", [sys.executable, "-c", libraries], 5)
    tshark = bench.time("tshark -V, 10,000 packets", ["tshark", "-n", "-V", "-r", capture], 5)
    for profile in ("native", "default"):
        cost = bench.time(f"score {profile}", ["aegis", "score", capture, "-p", profile], 5)
        at_most("the time of tshark -V", cost.seconds / tshark.seconds, 1)
