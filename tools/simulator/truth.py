"""What a simulated capture holds, frame by frame."""

import csv
import os
from collections.abc import Iterable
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


def write_labels(path: str | os.PathLike[str], runs: Iterable[Truth]) -> None:
    """Write a `--labels` file: a line for each stretch of attack frames, counting from 1."""
    with Path(path).open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("capture", "label", "first_packet", "last_packet"))
        for run in runs:
            capture = os.path.relpath(run.capture, Path(path).absolute().parent)
            changes = np.flatnonzero(run.labels[1:] != run.labels[:-1]) + 1
            for start, end in pairwise([0, *changes.tolist(), len(run.labels)]):
                # A wholly benign run needs its line too, or the file would not name its capture.
                if start < end and (run.labels[start] != BENIGN or not len(changes)):
                    writer.writerow((capture, run.labels[start], start + 1, end))
