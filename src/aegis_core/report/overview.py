"""What the report shows beside the summary. It adds up over captures."""

from dataclasses import dataclass, field
from typing import Any

from aegis_core.report.timeline import Timeline

MOST_LISTED = 100  # subscribers, tunnels or peers

Listings = dict[str, tuple[int, list[dict[str, Any]]]]


@dataclass
class Overview:
    timeline: Timeline = field(default_factory=Timeline)
    listings: Listings = field(default_factory=dict)
    complete: bool = True  # whether the listings counted everyone

    def absorb(self, other: "Overview") -> None:
        self.timeline.absorb(other.timeline)
        self.complete &= other.complete
        for name, (count, rows) in other.listings.items():
            earlier, held = self.listings.get(name, (0, []))
            busiest = sorted(held + rows, key=lambda row: -row["packets"])[:MOST_LISTED]
            self.listings[name] = earlier + count, busiest
