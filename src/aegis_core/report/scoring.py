"""The report of `aegis score`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

from aegis_core.output import wording
from aegis_core.output.wording import Summary
from aegis_core.report.overview import Overview
from aegis_core.report.page import packed, write_page
from aegis_core.report.timeline import Chart

_MOST_MARKS = 60  # on one label's lane of the timeline
_MOST_LABELS = 12
_MOST_DETAILED = 1000  # incidents that keep their facts, and their filter however long
_LONG_FILTER = 500
_ALL_FILTERS = 4 << 20


def write_report(folder: Path, summary: Summary, overview: Overview) -> None:
    incidents = wording.worst_first(summary["incidents"])
    by_label: dict[str, list[Summary]] = defaultdict(list)
    involved: dict[Any, list[int]] = defaultdict(list)
    for incident in incidents:
        by_label[incident["label"]].append(incident)
        tunnel, subscriber = incident["tunnel"] or {}, incident["subscriber"] or {}
        parties = incident["source"], incident["target"], subscriber.get("address")
        for party in {*parties, (tunnel.get("receiver"), tunnel.get("teid"))} - {None}:
            involved[party].append(incident["id"])
    write_page(
        folder,
        "score.html",
        "incidents.js",
        run=summary,
        wording=wording,
        by_label=dict(list(by_label.items())[:_MOST_LABELS]),
        most_marks=_MOST_MARKS,
        involved=dict(involved),
        overview=overview,
        chart=Chart(overview.timeline) if len(overview.timeline.bins) else None,
        profile=yaml.safe_dump(summary["provenance"]["profile"], sort_keys=False),
        data=packed(_for_script(incidents)),
    )


def _for_script(incidents: list[Summary]) -> list[Summary]:
    """The worst in full. The rest leave their bulkiest parts to summary.json."""
    room, lean = _ALL_FILTERS, []
    for place, incident in enumerate(incidents):
        filters = incident.get("filters") or {incident["capture"]: incident["filter"]}
        if (length := sum(map(len, filters.values()))) > _LONG_FILTER:
            room -= length
            filters = filters if room > 0 and place < _MOST_DETAILED else {}
        findings = [
            {**finding, "facts": finding["facts"] if place < _MOST_DETAILED else {}}
            for finding in incident["findings"]
        ]
        names = {"by": wording.attacker(incident), "on": wording.victim(incident)}
        changes = {"filter": None, "filters": filters, "findings": findings, **names}
        lean.append(incident | changes)
    return lean
