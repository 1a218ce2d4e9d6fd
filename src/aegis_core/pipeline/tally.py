"""Count verdicts for the summary."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aegis_core.capture.records import BLIND_SPOTS, NO_TIME
from aegis_core.kernels import Records
from aegis_core.plugin.opinion import UNKNOWN


@dataclass
class Tally:
    """Of one capture or table."""

    labels: Counter[str] = field(default_factory=Counter)
    unjudged: Counter[str] = field(default_factory=Counter)  # by reason

    def add(self, classes: Sequence[str], frames: Records, verdicts: Records) -> None:
        counts = np.bincount(verdicts["label"] + 1, minlength=1).tolist()
        self.labels.update({k: n for k, n in zip((UNKNOWN, *classes), counts, strict=False) if n})
        if counts[0]:
            mute = (verdicts["label"] < 0) & (verdicts["by"] < 0)
            self.unjudged += Counter({"unlike anything in training": counts[0] - int(mute.sum())})
            for spot, count in enumerate(np.bincount(frames["blind"][mute]).tolist()):
                self.unjudged += Counter({BLIND_SPOTS.get(spot, "no expert had an opinion"): count})


@dataclass
class Account:
    """Of a whole run."""

    inputs: list[dict[str, Any]] = field(default_factory=list)
    start: int = NO_TIME
    labels: Counter[str] = field(default_factory=Counter)
    unjudged: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    incidents: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, name: str | None, tally: Tally, skipped: Mapping[str, str]) -> None:
        self.labels += tally.labels
        self.unjudged += [
            {"capture": name, "reason": r, "packets": n} for r, n in sorted(tally.unjudged.items())
        ]
        self.skipped += [
            {"capture": name, "check": c, "reason": r} for c, r in sorted(skipped.items())
        ]
