"""The flow extractors: beside NFStream, beside Argus with ra, and under a flood."""

import shlex
from pathlib import Path

from benchmarks.awkward_traffic import flood
from benchmarks.timing import Bench, compare, measure, verdict
from workshop import argus

EXTRACTORS = ("cic", "argus")
MOST_MEGABYTES, MOST_GROWTH = 700, 1.15


def run(bench: Bench) -> None:
    def features(name: str, capture: Path) -> list[object]:
        table = bench.folder / "flows.parquet"
        return ["aegis", "features", capture, "--extractor", name, "-o", table]

    packets = int(3_000_000 * bench.scale)
    tunnelled = bench.capture(packets)
    print(f"{packets:,} packets in GTP-U, to Parquet")
    nfstream = bench.nfstream(tunnelled)
    for name in EXTRACTORS:
        measure(list(map(str, features(name, bench.capture(10_000)))), 1)  # compiles
        cost = bench.time(f"features {name}", features(name, tunnelled))
        compare("NFStream", nfstream.seconds / cost.seconds, 3)

    print("the same packets, untunnelled")
    plain, records = argus.untunnel(tunnelled, bench.folder / "plain.pcap"), bench.folder / "argus"
    steps = (["rm", "-f", str(records)], *argus.commands(plain, records))
    real = bench.time("argus, then ra", ["sh", "-c", " && ".join(map(shlex.join, steps))])
    for name in EXTRACTORS:
        cost = bench.time(f"features {name}", features(name, plain))
        compare("argus and ra", real.seconds / cost.seconds, 1)
    plain.unlink()

    flows = int(1_000_000 * bench.scale)
    floods = [flood(bench.folder / f"flood-{n}.pcap", n * flows) for n in (1, 3)]
    print(f"floods of {flows:,} and {3 * flows:,} one-packet flows")
    for name in EXTRACTORS:
        one, three = (bench.time(f"features {name}", features(name, each), 1) for each in floods)
        growth = three.megabytes / one.megabytes
        bounded = three.megabytes < MOST_MEGABYTES and growth <= MOST_GROWTH
        print(f"    {growth:.2f}x the memory for three times the flows ({verdict(bounded)})")
