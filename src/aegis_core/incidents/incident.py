"""Gather the facts of one incident, batch by batch, and tell it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import SECOND, to_address
from aegis_core.capture.records import NO_TIME
from aegis_core.incidents.census import Census
from aegis_core.incidents.filters import PROTOCOLS, FrameList, address_term, protocol_terms
from aegis_core.incidents.parties import has_subscriber
from aegis_core.kernels import Records
from aegis_core.plugin.contracts import Columns
from aegis_core.plugin.opinion import Finding
from aegis_core.profile.schema import Label

_SEVERITIES = ("low", "medium", "high")
_MOST_FINDINGS = 20


@dataclass
class Cause:
    """One expert's finding, as the gate accepted it."""

    expert: str
    finding: Finding


@dataclass
class Incident:
    number: int
    label: str
    packets: int = 0
    start: int = NO_TIME
    end: int = NO_TIME
    confidence: float = 0.0
    sources: Census = field(default_factory=Census)
    targets: Census = field(default_factory=Census)
    frames: dict[int, FrameList] = field(default_factory=lambda: defaultdict(FrameList))
    causes: Counter[int] = field(default_factory=Counter)  # packets, by cause
    evidence: dict[int, dict[str, Any]] = field(default_factory=dict)  # the first, by cause
    ports: set[int] = field(default_factory=set)
    protocols: set[int] = field(default_factory=set)
    tunnels: set[tuple[int, int, int]] = field(default_factory=set)  # two are enough to say "many"
    subscriber: dict[str, Any] | None = None
    subscribers: set[tuple[int, int]] = field(default_factory=set)  # likewise
    disguised: bool = False  # some packet does not carry the attacker's address
    accused: int = 0  # the packets flagged on their own account, not as copies or fragments

    def count(self, frames: Records) -> None:
        """Take in packets that carry this incident's number."""
        self.packets += len(frames)
        times = frames["time"][frames["time"] != NO_TIME]
        if len(times):
            self.start = int(
                times.min() if self.start == NO_TIME else times.min(initial=self.start)
            )
            self.end = int(times.max(initial=self.end))
        for capture in np.unique(frames["capture"]).tolist():
            self.frames[capture].add(frames["number"][frames["capture"] == capture])

    def accuse(self, columns: Columns) -> None:
        """Take in what is known about the accused packets among them."""
        ends = columns["ends"]
        self.accused += len(ends)
        self.confidence = max(self.confidence, float(columns["confidence"].max()))
        self.disguised |= bool(columns["disguised"].any())
        self.sources.add(ends["source_high"], ends["source_low"])
        self.targets.add(ends["target_high"], ends["target_low"])
        causes, counts = np.unique(columns["cause"], return_counts=True)
        self.causes.update(dict(zip(causes.tolist(), counts.tolist(), strict=True)))
        self.protocols.update(np.unique(ends["protocol"]).tolist())
        self.ports.update(np.unique(ends["port"]).tolist())
        _note_two(self.tunnels, ends[ends["tunnelled"]], "receiver_high", "receiver_low", "teid")
        if "subscriber_low" in columns:
            known = np.flatnonzero(has_subscriber(columns))
            words = {word: columns[f"subscriber_{word}"][known] for word in ("high", "low")}
            _note_two(self.subscribers, words, "high", "low")
            if len(known) and self.subscriber is None:
                imsi, apn = str(columns["imsi_digits"][known[0]])[1:], columns["apn"][known[0]]
                self.subscriber = {
                    "address": str(to_address(words["high"][0], words["low"][0])),
                    "imsi": imsi or None,
                    "apn": apn if isinstance(apn, str) else None,
                }

    def tell(
        self, captures: Sequence[str], causes: Sequence[Cause], style: Label
    ) -> dict[str, Any]:
        ranked = sorted(self.causes, key=lambda c: (-self.causes[c], repr(causes[c])))
        findings = [causes[cause].finding for cause in ranked]
        main = findings[0]
        source, target = self.sources.only, self.targets.only or self.targets.network()
        suffice = (
            not (self.disguised or main.outer or main.reverse) and self.accused == self.packets
        )
        suffice &= source is not None and len(self.protocols) == 1
        filters = {
            captures[capture]: frames.filter(self._terms(source, target), suffice)
            for capture, frames in sorted(self.frames.items())
        }
        tunnel = None
        if len(self.tunnels) == 1:
            ((high, low, teid),) = self.tunnels
            tunnel = {"receiver": str(to_address(high, low)), "teid": teid}
        return {
            "id": self.number,
            "label": self.label,
            "severity": max(
                (f.severity or style.severity for f in findings), key=_SEVERITIES.index
            ),
            "confidence": round(self.confidence, 4),
            "source": source,
            "claimed": main.claimed,
            "target": target,
            "start": timestamp(self.start),
            "end": timestamp(self.end),
            "packets": self.packets,
            "evidence": self._sentence(source, target, main, style),
            "fight": main.fight or style.fight,
            "capture": next(iter(filters)),
            "filter": next(iter(filters.values())),
            **({"filters": filters} if len(filters) > 1 else {}),
            "tunnel": tunnel,
            "subscriber": self.subscriber if len(self.subscribers) == 1 else None,
            "sources": self.sources.describe(),
            "targets": self.targets.describe(),
            "findings": [
                {
                    "expert": causes[cause].expert,
                    "check": causes[cause].finding.check or None,
                    "reason": causes[cause].finding.reason or style.reason or None,
                    "packets": self.causes[cause],
                    "facts": self.evidence.get(cause, {}),
                }
                for cause in ranked[:_MOST_FINDINGS]
            ],
        }

    def _terms(self, source: str | None, target: str | None) -> list[str]:
        terms = [address_term(source, "src")] if source and not self.disguised else []
        terms += [address_term(target, "dst")] if target else []
        if len(self.tunnels) == 1 and self.disguised:
            terms.append(f"gtp.teid == {next(iter(self.tunnels))[2]:#x}")
        if len(self.protocols) == 1:
            port = next(iter(self.ports)) if len(self.ports) == 1 else None
            terms += protocol_terms(next(iter(self.protocols)), port)
        return terms

    def _sentence(self, source: str | None, target: str | None, main: Finding, style: Label) -> str:
        name = PROTOCOLS.get(next(iter(self.protocols))) if len(self.protocols) == 1 else None
        kind = f"{name.upper()} " if name and not main.outer else ""
        sender = source or f"{'' if self.sources.exact else 'about '}{self.sources.count:,} sources"
        victim = self.targets.only or f"{self.targets.count:,} hosts" + (
            f" in {target}" * bool(target)
        )
        if name in ("tcp", "udp", "sctp") and (ports := self.ports - {0}):
            victim += f" on {len(ports):,} ports" if len(ports) > 1 else f" on port {min(ports)}"
        seconds = (self.end - self.start) / SECOND
        span = f" in {seconds:,.{1 if seconds >= 1 else 3}f} s" if self.packets > 1 else ""
        return (
            f"{self.packets:,} {kind}packet{'s' * (self.packets > 1)} "
            f"{'in the name of' if main.claimed else 'from'} {sender} to {victim}{span}: "
            f"{main.reason or style.reason or self.label}."
        )


def _note_two(seen: set[Any], table: Any, *names: str) -> None:
    """Add the first row of these columns, and one that differs from it."""
    columns = [table[name] for name in names]
    if len(seen) < 2 and len(columns[0]):
        other = np.logical_or.reduce([column != column[0] for column in columns]).argmax()
        seen.update(tuple(int(column[row]) for column in columns) for row in (0, other))


def timestamp(time: int) -> str | None:
    """As Suricata writes it."""
    if time == NO_TIME:
        return None
    return pd.Timestamp(time, tz="UTC").strftime("%Y-%m-%dT%H:%M:%S.%f%z")
