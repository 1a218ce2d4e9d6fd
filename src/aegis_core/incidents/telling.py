"""Tell an incident as summary.json holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from aegis_core.capture import SECOND, spell_address
from aegis_core.capture.records import NO_TIME
from aegis_core.incidents.docket import Case
from aegis_core.incidents.filters import PROTOCOLS, address_term, protocol_terms
from aegis_core.incidents.incident import Cause, Incident
from aegis_core.output.wording import SEVERITIES, plain
from aegis_core.plugin.opinion import Finding
from aegis_core.profile.schema import Label

_MOST_FINDINGS = 20


@dataclass
class Teller:
    captures: Sequence[str]
    causes: Sequence[Cause]
    styles: Mapping[str, Label]
    anonymous: bool  # filters may name no address

    def tell(self, case: Case, number: int) -> dict[str, Any]:
        it = Incident.of(case.parts)
        assert it.first
        style = self.styles.get(it.first.label, Label())
        ranked = sorted(it.causes, key=lambda c: (-it.causes[c], repr(self.causes[c])))
        findings = [self.causes[cause].finding for cause in ranked]
        main = findings[0]
        source, target = it.sources.only, it.targets.only or it.targets.network()
        filters = self._filters(it, source, target, main)
        tunnel = None
        if len(it.tunnels) == 1:
            ((high, low, teid),) = it.tunnels
            tunnel = {"receiver": spell_address(high, low), "teid": teid}
        return {
            "id": number,
            "label": it.first.label,
            "severity": min((f.severity or style.severity for f in findings), key=SEVERITIES.index),
            "confidence": round(it.confidence, 4),
            "source": source,
            "claimed": main.claimed,
            "target": target,
            "start": timestamp(it.start),
            "end": timestamp(it.end),
            "packets": it.packets,
            "evidence": _sentence(it, source, target, main, style.reason or it.first.label),
            "fight": main.fight or style.fight,
            "capture": next(iter(filters)),
            "filter": next(iter(filters.values())),
            **({"filters": filters} if len(filters) > 1 else {}),
            "tunnel": tunnel,
            "subscriber": it.subscriber if len(it.subscribers) == 1 else None,
            "sources": it.sources.describe(),
            "targets": it.targets.describe(),
            "first": {
                "capture": self.captures[it.first.capture],
                "packet": it.first.packet,
                **it.first.flow,
            },
            "opinions": it.first.opinions,
            "findings": [
                {
                    "expert": self.causes[cause].expert,
                    "check": finding.check or None,
                    "reason": finding.reason or style.reason or None,
                    "packets": it.causes[cause],
                    "facts": plain(it.evidence[cause][1]) if cause in it.evidence else {},
                }
                for cause, finding in zip(ranked[:_MOST_FINDINGS], findings, strict=False)
            ],
        }

    def _filters(
        self, it: Incident, source: str | None, target: str | None, main: Finding
    ) -> dict[str, str]:
        if self.anonymous:
            source = target = None
        suffice = source is not None and len(it.protocols) == 1 and it.accused == it.packets
        suffice &= not (it.disguised or main.outer or main.reverse)
        terms = [address_term(source, "src")] if source and not it.disguised else []
        terms += [address_term(target, "dst")] if target else []
        if len(it.tunnels) == 1 and (it.disguised or self.anonymous):
            terms.append(f"gtp.teid == {next(iter(it.tunnels))[2]:#x}")
        if len(it.protocols) == 1:
            port = next(iter(it.ports)) if len(it.ports) == 1 else None
            terms += protocol_terms(next(iter(it.protocols)), port)
        return {
            self.captures[capture]: frames.filter(terms, suffice)
            for capture, frames in sorted(it.frames.items())
        }


def _sentence(it: Incident, source: str | None, target: str | None, main: Finding, why: str) -> str:
    name = PROTOCOLS.get(next(iter(it.protocols))) if len(it.protocols) == 1 else None
    kind = f"{name.upper()} " if name and not main.outer else ""
    sender = source or f"{'' if it.sources.exact else 'about '}{it.sources.count:,} sources"
    victim = it.targets.only or f"{it.targets.count:,} hosts" + f" in {target}" * bool(target)
    if name in ("tcp", "udp", "sctp") and (ports := it.ports - {0}):
        victim += f" on {len(ports):,} ports" if len(ports) > 1 else f" on port {min(ports)}"
    seconds = (it.end - it.start) / SECOND
    span = f" in {seconds:,.{1 if seconds >= 1 else 3}f} s" if it.packets > 1 else ""
    return (
        f"{it.packets:,} {kind}packet{'s' * (it.packets > 1)} "
        f"{'in the name of' if main.claimed else 'from'} {sender} to {victim}{span}: "
        f"{main.reason or why}."
    )


def overlap(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """In time, by their `start` and `end`, which are timestamps."""
    starts, ends = ([each[key] or "" for each in (one, other)] for key in ("start", "end"))
    return bool(max(starts) <= min(ends))


def timestamp(time: int) -> str | None:
    """As Suricata writes it."""
    if time == NO_TIME:
        return None
    return pd.Timestamp(time, tz="UTC").strftime("%Y-%m-%dT%H:%M:%S.%f%z")
