"""`score -p native` on awkward traffic, against its time a packet on ordinary traffic."""

import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.awkward_traffic import KINDS
from benchmarks.timing import Bench, at_most


def run(bench: Bench) -> None:
    ordinary = bench.capture(packets := int(3_000_000 * bench.scale))
    path, folder = bench.folder / "awkward", bench.folder / "pieces"

    def score(name: str, capture: Path) -> float:
        os.sync()  # or writing the capture out would be timed too
        command = ["aegis", "score", capture, "-p", "native", "-o", bench.folder / "results"]
        return bench.time(name, command).seconds

    usual = score("ordinary", ordinary)
    for name, write in KINDS.items():
        at_most("ordinary traffic", score(name, write(path, packets)) / usual, 3)
    subprocess.run(["editcap", "-F", "pcapng", ordinary, path], check=True)
    at_most("ordinary traffic", score("pcapng", path) / usual, 3)
    with path.open("wb") as file:
        subprocess.run(["gzip", "-1", "-c", ordinary], stdout=file, check=True)
    at_most("ordinary traffic", score("gzip", path) / usual, 3)
    path.unlink()
    folder.mkdir()
    split = ["editcap", "-F", "pcap", "-c", str(packets // 500), str(ordinary)]
    subprocess.run([*split, folder / "piece.pcap"], check=True)
    at_most("ordinary traffic", score("500 files", folder) / usual, 3)
    shutil.rmtree(folder)
