"""Time whole processes with a warm cache, and hold them against targets."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from simulator import bulk

NFSTREAM = """
import sys
from nfstream import NFStreamer
if __name__ == "__main__":
    path, meters = sys.argv[1], int(sys.argv[2])
    flows = NFStreamer(path, statistical_analysis=True, n_dissections=0, n_meters=meters)
    assert sum(1 for _ in flows)
"""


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


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def compare(peer: str, ratio: float, target: float) -> None:
    print(f"    {ratio:.2f}x {peer}; target {target}x ({verdict(ratio >= target)})")


def at_most(what: str, ratio: float, limit: float) -> None:
    print(f"    {ratio:.2f}x {what}; limit {limit}x ({verdict(ratio <= limit)})")


@dataclass
class Bench:
    """What the suites of one run share."""

    folder: Path
    seed: int
    repeats: int
    scale: float  # of every input's full size
    _nfstream: dict[Path, Cost] = field(default_factory=dict)

    def capture(self, packets: int) -> Path:
        """Simulated, mixed GTP-U traffic with many flows."""
        path = self.folder / f"{packets}.pcap"
        if not path.exists():
            bulk(path, self.seed, packets)
            os.sync()
        return path

    def nfstream(self, capture: Path) -> Cost:
        """NFStream's flow statistics, with its best number of meters."""
        if capture not in self._nfstream:
            costs = [
                self.time(
                    f"NFStream, {meters} meters", [sys.executable, "-c", NFSTREAM, capture, meters]
                )
                for meters in sorted({1, 2, os.cpu_count() or 1})
            ]
            self._nfstream[capture] = min(costs, key=lambda cost: cost.seconds)
        return self._nfstream[capture]

    def time(self, name: str, command: list[object], repeats: int | None = None) -> Cost:
        cost = measure(list(map(str, command)), repeats or self.repeats)
        print(f"{name:<28} {cost.seconds:7.2f} s {cost.megabytes:6.0f} MB", flush=True)
        return cost
