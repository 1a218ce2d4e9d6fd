"""Gather the facts of one incident, batch by batch."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import spell_address
from aegis_core.capture.records import NO_TIME
from aegis_core.incidents.census import Census
from aegis_core.incidents.filters import FrameList
from aegis_core.incidents.parties import has_subscriber
from aegis_core.kernels import Records
from aegis_core.plugin.contracts import Columns
from aegis_core.plugin.opinion import Finding


class Cause(NamedTuple):
    """One expert's finding, as the gate accepted it."""

    expert: str
    label: str
    finding: Finding


class Sighting(NamedTuple):
    """An incident's first accused packet."""

    row: int
    label: str
    capture: int
    packet: int
    flow: dict[str, Any]
    opinions: list[dict[str, Any]]


@dataclass
class Incident:
    first: Sighting | None = None
    packets: int = 0
    start: int = NO_TIME
    end: int = NO_TIME
    confidence: float = 0.0
    sources: Census = field(default_factory=Census)
    targets: Census = field(default_factory=Census)
    frames: dict[int, FrameList] = field(default_factory=lambda: defaultdict(FrameList))
    causes: Counter[int] = field(default_factory=Counter)  # packets, by cause
    # By cause, the first row that it accused and the facts about that row.
    evidence: dict[int, tuple[int, dict[str, Any]]] = field(default_factory=dict)
    ports: set[int] = field(default_factory=set)
    protocols: set[int] = field(default_factory=set)
    tunnels: set[tuple[int, int, int]] = field(default_factory=set)  # two are enough to say "many"
    subscriber: dict[str, Any] | None = None
    subscribers: set[tuple[int, int]] = field(default_factory=set)  # likewise
    disguised: bool = False  # some packet does not carry the attacker's address
    accused: int = 0  # the packets flagged on their own account, not as copies or fragments

    @classmethod
    def of(cls, parts: Sequence["Incident"]) -> "Incident":
        if len(parts) == 1:
            return parts[0]
        whole = cls(min((part.first for part in parts if part.first), key=lambda seen: seen.row))
        for part in parts:
            whole._absorb(part)
        return whole

    def count(self, frames: Records) -> None:
        """Take in packets that carry this incident's number."""
        self.packets += len(frames)
        if len(times := frames["time"][frames["time"] != NO_TIME]):
            self._span(int(times.min()), int(times.max()))
        for capture in _distinct(frames["capture"]):
            self.frames[capture].add(frames["number"][frames["capture"] == capture])

    def accuse(self, columns: Columns) -> None:
        """Take in what is known about the accused packets among them."""
        ends = columns["ends"]
        self.accused += len(ends)
        self.confidence = max(self.confidence, float(columns["confidence"].max()))
        self.disguised |= bool(columns["disguised"].any())
        self.sources.add(ends["source_high"], ends["source_low"])
        self.targets.add(ends["target_high"], ends["target_low"])
        for cause in _distinct(columns["cause"]):
            self.causes[cause] += int(np.count_nonzero(columns["cause"] == cause))
        self.protocols.update(_distinct(ends["protocol"]))
        self.ports.update(_distinct(ends["port"]))
        _note_two(
            self.tunnels, ends.compress(ends["tunnelled"]), "receiver_high", "receiver_low", "teid"
        )
        if "subscriber_low" in columns:
            known = np.flatnonzero(has_subscriber(columns))
            words = {word: columns[f"subscriber_{word}"][known] for word in ("high", "low")}
            _note_two(self.subscribers, words, "high", "low")
            if len(known) and self.subscriber is None:
                imsi, apn = str(columns["imsi_digits"][known[0]])[1:], columns["apn"][known[0]]
                self.subscriber = {
                    "address": spell_address(words["high"][0], words["low"][0]),
                    "imsi": imsi or None,
                    "apn": apn if isinstance(apn, str) else None,
                }

    def _span(self, start: int, end: int) -> None:
        self.start = start if self.start == NO_TIME else min(self.start, start)
        self.end = max(self.end, end)

    def _absorb(self, part: "Incident") -> None:
        self.packets += part.packets
        self.accused += part.accused
        self.confidence = max(self.confidence, part.confidence)
        self.disguised |= part.disguised
        self.subscriber = self.subscriber or part.subscriber
        self.causes += part.causes
        self.sources.absorb(part.sources)
        self.targets.absorb(part.targets)
        if part.start != NO_TIME:
            self._span(part.start, part.end)
        for name in ("ports", "protocols", "tunnels", "subscribers"):
            getattr(self, name).update(getattr(part, name))
        for capture, frames in part.frames.items():
            self.frames[capture].absorb(frames)
        for cause, shown in part.evidence.items():
            self.evidence[cause] = min(self.evidence.get(cause, shown), shown, key=lambda e: e[0])


def _distinct(numbers: NDArray[Any]) -> list[int]:
    """They are nearly always one, and then need no sorting."""
    return list(np.unique(numbers).tolist() if (numbers != numbers[0]).any() else [int(numbers[0])])


def _note_two(seen: set[Any], table: Any, *names: str) -> None:
    """Add the first row of these columns, and one that differs from it."""
    columns = [table[name] for name in names]
    if len(seen) < 2 and len(columns[0]):
        other = np.logical_or.reduce([column != column[0] for column in columns]).argmax()
        seen.update(tuple(int(column[row]) for column in columns) for row in (0, other))
