"""The flow extractors: beside NFStream, beside Argus with ra, and under a flood."""

import shlex
import struct
from pathlib import Path

import numpy as np

from benchmarks.timing import Bench, compare, measure, verdict
from workshop import argus

EXTRACTORS = ("cic", "argus")
MOST_MEGABYTES, MOST_GROWTH = 700, 1.15
# A SYN in a G-PDU in a pcap record, with its time and its source left blank.
_PROBE = struct.pack("<4I", 1_700_000_000, 0, 76, 76) + bytes.fromhex(
    "4500 004c 0000 0000 4011 0000 c0000201 c0000202"
    "0868 0868 0038 0000  30ff 0028 00000001"
    "4500 0028 0000 0000 4006 0000 00000000 c6336407"
    "9c40 0050 00000000 00000000 5002 0400 00000000"
)
_MICROSECONDS, _SOURCE, _SEQUENCE = 1, 16, 19  # its words


def flood(path: Path, flows: int, seed: int) -> Path:
    """One packet from each of many sources, all within a second, so that none grows old."""
    words = np.tile(np.frombuffer(_PROBE, "<u4"), (flows, 1))
    dice = np.random.default_rng(seed)
    words[:, _MICROSECONDS] = np.arange(flows) * 1_000_000 // flows
    words[:, _SOURCE] = dice.choice(1 << 32, flows, replace=False)
    words[:, _SEQUENCE] = dice.integers(1 << 32, size=flows)
    path.write_bytes(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101) + words.tobytes())
    return path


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
    floods = [flood(bench.folder / f"flood-{n}.pcap", n * flows, bench.seed) for n in (1, 3)]
    print(f"floods of {flows:,} and {3 * flows:,} one-packet flows")
    for name in EXTRACTORS:
        one, three = (bench.time(f"features {name}", features(name, each), 1) for each in floods)
        growth = three.megabytes / one.megabytes
        bounded = three.megabytes < MOST_MEGABYTES and growth <= MOST_GROWTH
        print(f"    {growth:.2f}x the memory for three times the flows ({verdict(bounded)})")
