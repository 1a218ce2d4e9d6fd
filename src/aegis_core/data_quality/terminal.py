"""What a person reads of `quality` and `repair` in the terminal."""

import math
from itertools import groupby
from typing import Any

from rich.console import Console

from aegis_core.output.terminal import say, table

_COLOURS = {"high": "bold red", "medium": "yellow", "low": "dim"}
_MOST_OF_A_KIND = 6
_MOST_ROWS = 5


def show_assessment(summary: dict[str, Any], console: Console) -> None:
    label = f"label '{summary['label']}'" if summary["label"] else "no label"
    scope = f"Worst window, {summary['window']['window']}: " if "window" in summary else ""
    size = f"{summary['rows']:,} rows, {summary['columns']:,} columns, {label}"
    say(console, f"{scope}Score {_share(summary['score'])} ({size}).", "bold")
    rows = [
        (name, _share(value), f"{summary['weights'][name]:.3f}", _note(name, summary))
        for name, value in summary["indicators"].items()
    ]
    grid = table(("indicator", "value", "weight", ""), rows)
    for column in grid.columns[:-1]:
        column.no_wrap = True
    console.print(grid)

    findings = summary["findings"]
    say(console, f"\n{len(findings) or 'No'} finding{'s' * (len(findings) != 1)}.", "bold")
    for (severity, kind), group in groupby(findings, lambda each: (each["severity"], each["kind"])):
        alike = list(group)
        say(console, f"{kind} ({severity})", _COLOURS[severity])
        for each in alike[:_MOST_OF_A_KIND]:
            first = ", ".join(map(str, each["rows"][:_MOST_ROWS]))
            more = ", ..." * (each["count"] > _MOST_ROWS)
            say(console, f"  {each['message']}" + f" [rows {first}{more}]" * bool(first))
        if len(alike) > _MOST_OF_A_KIND:
            say(console, f"  and {len(alike) - _MOST_OF_A_KIND:,} more: see --json or -o")
        for advice in dict.fromkeys(each["advice"] for each in alike):
            say(console, f"  > {advice}", "dim")
    for name, why in summary["not_measured"].items():
        if name not in summary["indicators"]:
            say(console, f"Not checked: {name} ({why}).", "dim")


def show_window(line: dict[str, Any], console: Console) -> None:
    span = (
        f"{line['start']} to {line['end']}"
        if "end" in line
        else f"rows {line['first_row']:,} to {line['last_row']:,}"
    )
    told = f"{line['window']:>3} {span} ({line['trigger']}): {_share(line['score'])}"
    style = "" if line["trigger"] in ("cycle", "end") else "yellow"
    say(console, f"{told}  {', '.join(line['findings'])}", style)


def show_repair(summary: dict[str, Any], console: Console) -> None:
    (path, log), rows = summary["files"], summary["rows"]
    say(console, f"Wrote {rows['after']:,} rows, from {rows['before']:,}, to {path}.", "bold")
    for each in summary["changes"]:
        what = "rows" if each["action"] in ("added", "removed") else "cells"
        say(console, f"  {each['action']} {each['count']:,} {what}: {each['reason']}")
    if classes := summary["classes"]:
        sizes = [(name, f"{n['before']:,}", f"{n['after']:,}") for name, n in classes.items()]
        console.print(table(("class", "before", "after"), sizes))
    say(console, f"Each change is in {log}.")
    if any(each["action"] == "added" for each in summary["changes"]):
        say(
            console,
            "Train on it, but test on other rows: synthetic ones flatter a score.",
            "yellow",
        )


def _note(name: str, summary: dict[str, Any]) -> str:
    if name in summary["not_measured"]:
        return str(summary["not_measured"][name])
    details = summary["details"].get(name, {})
    return ", ".join(
        f"{key} {'not measured' if value is None else format(value, '.4g')}"
        for key, value in details.items()
        if value is None or isinstance(value, float)
    )


def _share(value: float | None) -> str:
    """Rounded down, so that 1.000 means no fault at all."""
    return "not measured" if value is None else f"{math.floor(value * 1000 + 1e-9) / 1000:.3f}"
