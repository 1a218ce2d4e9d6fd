"""What a person reads in the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from aegis_core.output import wording
from aegis_core.output.wording import inert

_MOST_INCIDENTS = 20
_MOST_NOTES = 8
_COLOURS = {"high": "bold red", "medium": "yellow", "low": "cyan"}


def say(console: Console, line: str, style: str = "") -> None:
    console.print(Text(inert(line), style), soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """The last column takes the width that the others leave."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(inert(cell)) for cell in row))
    return grid


def show_summary(summary: dict[str, Any], console: Console) -> None:
    packets, inspected, incidents = summary["rows"], summary["inspected"], summary["incidents"]
    unit = summary["unit"] + "s"
    if inspected:
        share = wording.share(inspected, packets)
        say(
            console, f"Inspected {share} of {packets:,} {unit} with profile '{summary['profile']}'."
        )
    if incidents:
        say(console, f"{wording.counted(len(incidents), 'incident')}:", "bold red")
        console.print(incident_table(incidents, with_captures=len(summary["captures"]) > 1))
        if len(incidents) > _MOST_INCIDENTS:
            say(console, f"... and {len(incidents) - _MOST_INCIDENTS:,} more: see --json or -o.")
    elif summary["status"] == "attacks found":  # a table's rows make no incidents
        counts = sorted(summary["labels"].items(), key=lambda pair: -pair[1])
        console.print(table(("label", unit), ((label, f"{n:,}") for label, n in counts)))
    elif inspected:
        say(
            console,
            "No attack found in what was inspected.",
            "yellow" if summary["failed"] else "green",
        )
    else:
        say(
            console,
            f"Nothing analysed: {'no packet could be read' if packets else 'no packets'}.",
            "yellow",
        )

    for gap in wording.gaps(summary):
        say(console, gap, "yellow")
    unchecked = wording.unchecked(summary)
    if (more := len(unchecked) - _MOST_NOTES) > 0:
        unchecked[_MOST_NOTES:] = [f"{more:,} more; see --json or -o"]
    for note in unchecked:
        say(console, f"Not checked: {note}.", "dim")
    for note in wording.notes(summary):
        say(console, note, "dim")


def incident_table(incidents: list[dict[str, Any]], with_captures: bool = False) -> Table:
    """Each reason goes under its parties, so that both fit in 80 columns."""
    grid = Table.grid(padding=(0, 1), pad_edge=True)
    for each in wording.worst_first(incidents)[:_MOST_INCIDENTS]:
        parties = f"{wording.attacker(each)} -> {wording.victim(each)}"
        about = Text(inert(f"{parties}, {wording.counted(each['packets'], 'packet')}"))
        if reason := each["findings"][0]["reason"]:
            about.append("\n" + inert(reason), "dim")
        subscriber = each["subscriber"] or {}
        if subscriber.get("imsi") and subscriber["address"] == each["source"]:
            about.append(f"\nIMSI {inert(subscriber['imsi'])}", "dim")
        if with_captures:
            about.append(f"\nin {inert(each['capture'])}", "dim")
        label = Text(inert(each["label"]), _COLOURS[each["severity"]])
        grid.add_row(f"#{each['id']}", label, about)
    for column in grid.columns:
        column.overflow = "fold"
    return grid
