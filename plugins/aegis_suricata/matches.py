"""From alerts that have found their frames to an opinion."""

from typing import Literal, NamedTuple

import pandas as pd

from aegis_core import Finding, Opinion, Run
from aegis_suricata.rules.meaning import INFORMATIONAL
from aegis_suricata.running.placing import Alert

ALERTS_AT_ONCE = 20_000
_SEVERITIES: dict[int, Literal["high", "medium"]] = {1: "high", 2: "medium"}


class Match(NamedTuple):
    row: int
    alert: Alert
    inner: bool
    reverse: bool  # the alert runs the other way than the frame
    label: str
    confidence: float
    fight: str | None
    pack: str | None = None


def report(matches: list[Match], run: Run) -> Opinion:
    """Every alert goes to eve.json. Informational ones accuse nothing."""
    # Suricata ends flows in no fixed order.
    matches.sort(key=lambda match: (match.row, match.alert["alert"]["signature_id"]))
    run.emit([(match.row, _event(match)) for match in matches])
    accusing = [match for match in matches if match.label != INFORMATIONAL]
    findings: dict[Finding, int] = {}
    choices = [findings.setdefault(_finding(match), len(findings)) for match in accusing]
    rows = pd.Index([match.row for match in accusing], dtype="int64")
    return Opinion.from_findings(rows, list(findings), choices)


def _event(match: Match) -> Alert:
    ours: dict[str, object] = {"view": "inner" if match.inner else "outer"}
    if match.pack:
        ours["pack"] = match.pack
    if match.label == INFORMATIONAL:
        ours[INFORMATIONAL] = True
    return {**match.alert, "aegis": ours}


def _finding(match: Match) -> Finding:
    details = match.alert["alert"]
    sender = match.alert.get("src_ip")
    # A rule's `target` keyword may say that the packet's sender is the victim.
    turned = details.get("source", {}).get("ip", sender) != sender
    return Finding(
        match.label,
        match.confidence,
        check=f"sid {details['signature_id']}",
        reason=f'rule {details["signature_id"]} matched, "{details.get("signature", "")}"',
        fight=match.fight,
        severity=_SEVERITIES.get(details.get("severity"), "low"),
        outer=not match.inner,
        reverse=match.reverse != turned,
    )
