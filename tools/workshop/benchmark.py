"""Time whole processes on simulated GTP-U traffic, with a warm cache, beside the peers."""

import argparse
import os
import secrets
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from simulator import bulk

NFSTREAM = """
import sys
from nfstream import NFStreamer
if __name__ == "__main__":
    path, meters = sys.argv[1], int(sys.argv[2])
    flows = NFStreamer(path, statistical_analysis=True, n_dissections=0, n_meters=meters)
    assert sum(1 for _ in flows)
"""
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


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # peak resident memory of the largest process, mapped pages included


def measure(command: list[str], repeats: int) -> Cost:
    """The median time and the highest peak."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        # A child of this process would inherit its peak. One of `time` does not.
        process = subprocess.run(
            ["time", "--format=%M", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        if process.returncode:
            sys.exit(f"{command[0]} failed:\n{process.stderr}")
        costs.append((time.perf_counter() - start, int(process.stderr.split()[-1]) * 1024 / 1e6))
    return Cost(sorted(costs)[len(costs) // 2][0], max(peak for _, peak in costs))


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


def time_peers(capture: Path, repeats: int, with_tshark: bool) -> dict[str, Cost]:
    meters = {
        count: measure([sys.executable, "-c", NFSTREAM, str(capture), str(count)], repeats)
        for count in sorted({1, 2, os.cpu_count() or 1})
    }
    print(
        "NFStream by n_meters:", {count: f"{cost.seconds:.2f} s" for count, cost in meters.items()}
    )
    peers = {
        "NFStream": min(meters.values(), key=lambda cost: cost.seconds),
        "reading the file": measure(["cat", str(capture)], repeats),
    }
    if with_tshark:
        fields = [word for field in TSHARK_FIELDS for word in ("-e", field)]
        peers["tshark"] = measure(["tshark", "-n", "-r", str(capture), "-T", "fields", *fields], 1)
    return peers


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument("--packets", type=int, default=3_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="default: fresh")
    parser.add_argument("--no-tshark", action="store_true", help="it takes minutes")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sizes = (10_000, options.packets // 10, options.packets)
        tiny, small, large = captures = [folder / f"{size}.pcap" for size in sizes]
        for capture, size in zip(captures, sizes, strict=True):
            bulk(capture, options.seed, size)
        os.sync()
        print(
            f"{options.packets:,} simulated packets, {large.stat().st_size / 1e6:,.0f} MB", end=""
        )
        print(f", seed {options.seed}, {os.cpu_count()} cores")
        peers = time_peers(large, options.repeats, not options.no_tshark)
        for name, cost in peers.items():
            print(f"{name:<20} {cost.seconds:7.2f} s {cost.megabytes:6.0f} MB")

        for name, command in aegis_commands(large, folder).items():
            lesser = aegis_commands(small, folder)[name]
            measure(lesser, 1)  # compiles, the first time
            brief = measure(aegis_commands(tiny, folder)[name], options.repeats)
            tenth, whole = measure(lesser, 1), measure(command, options.repeats)
            growth = whole.megabytes / tenth.megabytes
            flat = whole.megabytes < MOST_MEGABYTES and growth <= MOST_GROWTH
            print(f"{name:<20} {whole.seconds:7.2f} s {whole.megabytes:6.0f} MB", end="")
            print(
                f", {growth:.2f}x a tenth's ({verdict(flat)}); "
                f"10,000 packets in {brief.seconds:.2f} s"
            )
            for peer, target in TARGETS.get(name, {}).items():
                if peer in peers:
                    ratio = peers[peer].seconds / whole.seconds
                    print(f"    {ratio:.1f}x {peer}; target {target}x ({verdict(ratio >= target)})")


if __name__ == "__main__":
    main()
