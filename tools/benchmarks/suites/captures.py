"""`features` and `score` on 3 million packets, beside NFStream and tshark."""

import sys
from pathlib import Path

from benchmarks.timing import Bench, at_most, compare, measure, verdict

# The 18 features, but for entropy and zero bytes, which tshark cannot compute.
TSHARK_FIELDS = (
    *("frame.len", "ip.len", "ip.ttl", "ip.proto", "ip.flags", "ip.frag_offset", "ip.flags.mf"),
    *("udp.srcport", "udp.dstport", "udp.length", "udp.time_delta"),
    *("gtp.teid", "gtp.message", "gtp.seq_number", "gtp.length"),
)
# Aegis's commands, each with the least speed that it should have, as a multiple of a peer's.
TARGETS = {
    "features gtp": {"NFStream": 4, "tshark": 50},
    "score native": {"NFStream": 2},
    "score default": {"NFStream": 1},
}
MOST_MEGABYTES, MOST_GROWTH = 700, 1.4


def aegis_commands(capture: Path, folder: Path) -> dict[str, list[str]]:
    table, results = str(folder / "features.parquet"), str(folder / "results")
    twin = [sys.executable, "-c"]
    return {
        "features gtp": ["aegis", "features", str(capture), "--extractor", "gtp", "-o", table],
        "score native": ["aegis", "score", str(capture), "-p", "native", "-o", results],
        "score default": ["aegis", "score", str(capture), "-o", results],
        "score she-cb": ["aegis", "score", str(capture), "-p", "she-cb", "-o", results],
        "Python features gtp": [
            *twin,
            f"import aegis_core as a; a.features({str(capture)!r}, output={table!r})",
        ],
        "Python score native": [
            *twin,
            f"import aegis_core as a; a.score({str(capture)!r}, 'native', output={results!r})",
        ],
    }


def run(bench: Bench) -> None:
    packets = int(3_000_000 * bench.scale)
    tiny, small, large = (bench.capture(size) for size in (10_000, packets // 10, packets))
    print(f"{packets:,} packets, {large.stat().st_size / 1e6:,.0f} MB")
    bench.time("reading the file", ["cat", large])
    peers = {"NFStream": bench.nfstream(large)}

    costs = {}
    for name, command in aegis_commands(large, bench.folder).items():
        lesser = aegis_commands(small, bench.folder)[name]
        measure(lesser, 1)  # compiles, the first time
        brief = measure(aegis_commands(tiny, bench.folder)[name], bench.repeats)
        whole = costs[name] = bench.time(name, [*command])
        tenth = measure(lesser, 1)
        at_most("the time of a tenth", whole.seconds / tenth.seconds, 11)
        growth = whole.megabytes / tenth.megabytes
        flat = whole.megabytes < MOST_MEGABYTES and growth <= MOST_GROWTH
        print(f"    {growth:.2f}x the memory of a tenth ({verdict(flat)})")
        print(f"    10,000 packets in {brief.seconds:.2f} s")

    fields = [word for field in TSHARK_FIELDS for word in ("-e", field)]
    peers["tshark"] = bench.time(
        "tshark", ["tshark", "-n", "-r", large, "-T", "fields", *fields], 1
    )
    for name, targets in TARGETS.items():
        print(name)
        for peer, target in targets.items():
            compare(peer, peers[peer].seconds / costs[name].seconds, target)
