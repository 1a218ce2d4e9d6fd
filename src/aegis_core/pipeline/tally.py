"""Count verdicts for the summary and the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aegis_core.capture.records import BLIND_SPOTS, NO_TIME
from aegis_core.kernels import Records
from aegis_core.plugin.opinion import UNKNOWN
from aegis_core.report.overview import Overview


@dataclass
class Tally:
    """Of one capture or table."""

    start: int = NO_TIME
    labels: Counter[str] = field(default_factory=Counter)
    unjudged: Counter[str] = field(default_factory=Counter)  # by reason
    suppressed: Counter[str] = field(default_factory=Counter)
    overview: Overview = field(default_factory=Overview)

    def add(self, classes: Sequence[str], frames: Records, verdicts: Records) -> None:
        counts = np.bincount(verdicts["label"] + 1, minlength=1).tolist()
        self.labels.update({k: n for k, n in zip((UNKNOWN, *classes), counts, strict=False) if n})
        if counts[0]:
            mute = (verdicts["label"] < 0) & (verdicts["by"] < 0)
            self.unjudged += Counter({"unlike anything in training": counts[0] - int(mute.sum())})
            for spot, count in enumerate(np.bincount(frames["blind"][mute]).tolist()):
                self.unjudged += Counter({BLIND_SPOTS.get(spot, "no expert had an opinion"): count})

    def see(self, frames: Records, verdicts: Records, suppressions: Sequence[object]) -> None:
        """What is counted by packet, whatever the unit."""
        if self.start == NO_TIME and len(frames):
            self.start = int(frames["time"][0])
        self.overview.timeline.add(frames["time"], verdicts["incident"] > 0, verdicts["label"] < 0)
        if suppressions:
            counts = np.bincount(verdicts["suppressed"])[1:].tolist()
            self.suppressed += Counter(dict(zip(map(str, suppressions), counts, strict=False)))

    def absorb(self, other: "Tally") -> None:
        self.start = other.start if self.start == NO_TIME else self.start
        self.labels += other.labels
        self.unjudged += other.unjudged
        self.suppressed += other.suppressed
        self.overview.absorb(other.overview)


@dataclass
class Account:
    """Of a whole run."""

    tally: Tally = field(default_factory=Tally)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    failed: list[dict[str, Any]] = field(default_factory=list)
    unjudged: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[dict[str, Any]] = field(default_factory=list)
    incidents: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, name: str | None, tally: Tally, skipped: Mapping[str, str]) -> None:
        self.tally.absorb(tally)
        self.unjudged += [
            {"capture": name, "reason": r, "packets": n} for r, n in sorted(tally.unjudged.items())
        ]
        self.skipped += [
            {"capture": name, "check": c, "reason": r} for c, r in sorted(skipped.items())
        ]

    def absorb(self, other: "Account") -> None:
        """Take in a later capture's, whose incidents are numbered from 1."""
        self.tally.absorb(other.tally)
        for incident in other.incidents:
            incident["id"] += len(self.incidents)
        for name in ("inputs", "failed", "unjudged", "skipped", "incidents", "warnings"):
            getattr(self, name).extend(getattr(other, name))
