"""Small jobs, where starting is most of the time."""

from benchmarks.timing import Bench, at_most, verdict


def run(bench: Bench) -> None:
    for option in ("--help", "--version"):
        seconds = bench.time(option, ["aegis", option], 9).seconds
        print(f"    within 0.25 s ({verdict(seconds <= 0.25)})")
    capture = bench.capture(10_000)
    tshark = bench.time("tshark -V, 10,000 packets", ["tshark", "-n", "-V", "-r", capture], 5)
    for profile in ("native", "default"):
        cost = bench.time(f"score {profile}", ["aegis", "score", capture, "-p", profile], 5)
        at_most("the time of tshark -V", cost.seconds / tshark.seconds, 1)
