"""Real captures: as they are, wrapped in GTP-U, and with attacks written into them."""

import csv
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from measuring.verdicts import Scored
from workshop.injection import KINDS, inject
from workshop.tshark import matching
from workshop.wrapping import wrap_amid_benign

Row = dict[str, Any]


def benign(capture: Path, model: str | None) -> Row:
    scored = Scored(capture, model)
    return {
        "packets": len(scored.labels),
        "accused": int(scored.accused.sum()),
        "unlike training": scored.unfamiliar,
        "unreadable": int((scored.labels == "unknown").sum()) - scored.unfamiliar,
        "incidents": len(scored.incidents),
    }


def attack_filters(folder: Path) -> dict[Path, str]:
    with (folder / "MANIFEST.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if "attacks/" in row["file"]]
    return {folder / row["file"]: row["attack_filter"] for row in rows}


def attack(capture: Path, display_filter: str, seed: int, model: str | None) -> Row:
    scored = Scored(capture, model)
    truth = np.isin(np.arange(len(scored.labels)) + 1, matching(capture, display_filter))
    row = {
        "attack packets": int(truth.sum()),
        "recall": scored.accused[truth].mean(),
        "others accused": int(scored.accused[~truth].sum()),
        "labels": " ".join(sorted({each["label"] for each in scored.incidents})),
    }
    if not matching(capture, "gtp || pfcp"):
        with TemporaryDirectory() as folder:
            truth = wrap_amid_benign(capture, truth, path := Path(folder, "wrapped.pcap"), seed)
            accused = Scored(path, model).accused
        row |= {"wrapped": accused[truth].mean(), "others, wrapped": int(accused[~truth].sum())}
    return row


def injected(capture: Path, seed: int, model: str | None) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        for kind, label in KINDS.items():
            if written := inject(capture, kind, path := Path(folder, "injected"), seed):
                scored = Scored(path, model)
                yield {
                    "kind": kind,
                    "label": label,
                    "packets": int(written.attack.sum()),
                    "found": int((scored.labels[written.attack] == label).sum()),
                    "others accused": int(scored.accused[~written.attack].sum()),
                }
