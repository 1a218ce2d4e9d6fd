"""What a simulated capture holds, frame by frame."""

import csv
import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from simulator.dice import Array

BENIGN = "benign"


@dataclass(frozen=True)
class AttackRecord:
    kind: str
    label: str
    source: str | None
    """The attacker's own address; None when there are many, or it hides behind forged ones."""
    target: str | None
    """The victim's address; None when there are several."""
    packets: int
    parameters: dict[str, str | float]


@dataclass(frozen=True)
class Truth:
    capture: Path
    attack: Array
    """For each frame, its index in `attacks`, or -1."""
    attacks: list[AttackRecord]
    labels: Array
    """For each frame, its label."""
    parameters: dict[str, str | float]
    """The core, size and loss of the run, whether given or drawn."""

    def write_labels(self, path: str | os.PathLike[str]) -> None:
        """Write a line for each run of attack frames with one label, counting frames from 1."""
        capture = os.path.relpath(self.capture, Path(path).absolute().parent)
        changes = np.flatnonzero(self.labels[1:] != self.labels[:-1]) + 1
        bounds = [0, *changes.tolist(), len(self.labels)] if len(self.labels) else []
        with Path(path).open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(("capture", "label", "first_packet", "last_packet"))
            for start, end in pairwise(bounds):
                if self.labels[start] != BENIGN:
                    writer.writerow((capture, self.labels[start], start + 1, end))
            if not self.attacks and bounds:  # or the file would not name its capture
                writer.writerow((capture, BENIGN, 1, len(self.labels)))
