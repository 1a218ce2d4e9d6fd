"""What a person reads in the terminal."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_MOST_INCIDENTS = 20
_MOST_NOTES = 8
_COLOURS = {"high": "bold red", "medium": "yellow", "low": "cyan"}


def inert(text: object) -> str:
    """Rules, packets and file names may hold escape sequences."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """The last column takes the width that the others leave."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(inert(cell)) for cell in row))
    return grid


def show_summary(summary: dict[str, Any], console: Console) -> None:
    def say(line: str, style: str = "") -> None:
        console.print(Text(inert(line), style), soft_wrap=True)

    packets, inspected, incidents = summary["rows"], summary["inspected"], summary["incidents"]
    unit = summary["unit"] + "s"
    if inspected:
        share = inspected * 1000 // packets / 10  # rounded down: 100% means all
        say(f"Inspected {share:g}% of {packets:,} {unit} with profile '{summary['profile']}'.")
    if incidents:
        say(f"{len(incidents):,} incident{'s' * (len(incidents) > 1)}:", "bold red")
        console.print(_incident_table(incidents))
        if len(incidents) > _MOST_INCIDENTS:
            say(f"... and {len(incidents) - _MOST_INCIDENTS:,} more: see --json or -o.")
    elif summary["status"] == "attacks found":  # a table's rows make no incidents
        counts = sorted(summary["labels"].items(), key=lambda pair: -pair[1])
        console.print(table(("label", unit), ((label, f"{n:,}") for label, n in counts)))
    elif inspected:
        say("No attack found in what was inspected.", "green")
    else:
        say(
            f"Nothing analysed: {'no packet could be read' if packets else 'no packets'}.", "yellow"
        )

    unjudged: Counter[str] = Counter()
    for gap in summary["could_not_judge"]:
        unjudged[gap["reason"]] += gap["packets"]
    for reason, count in unjudged.items():
        say(f"Could not judge {count:,} {unit}: {reason}.", "yellow")
    for name, expert in summary["experts"].items():
        if not expert["ran"]:
            say(f"Expert '{name}' did not run: {expert['reason']}", "yellow")
    notes = dict.fromkeys(f"{gap['check']} ({gap['reason']})" for gap in summary["not_checked"])
    for note in list(notes)[:_MOST_NOTES]:
        say(f"Not checked: {note}.", "dim")


def _incident_table(incidents: list[dict[str, Any]]) -> Table:
    worst = sorted(
        incidents, key=lambda each: (list(_COLOURS).index(each["severity"]), -each["packets"])
    )
    rows = [
        (
            each["id"],
            Text(inert(each["label"]), _COLOURS[each["severity"]]),
            (each["source"] or f"{each['sources']['count']:,} sources")
            + " (claimed)" * each["claimed"],
            each["target"] or f"{each['targets']['count']:,} hosts",
            f"{each['packets']:,}",
            each["findings"][0]["reason"] or "",
        )
        for each in worst[:_MOST_INCIDENTS]
    ]
    grid = table(("#", "label", "source", "target", "packets", "why"), rows)
    for column in grid.columns[:-1]:
        column.no_wrap = all(len(str(cell)) <= 26 for cell in column.cells)
    return grid
