"""The sentences that the terminal and the report share."""

import json
from collections import Counter, defaultdict
from functools import partial
from typing import Any

SEVERITIES = ("high", "medium", "low")

Summary = dict[str, Any]


def inert(text: object) -> str:
    """Rules, packets and file names may hold escape sequences."""
    if (plain := str(text)).isprintable():
        return plain
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in plain)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def share(part: int, whole: int) -> str:
    """Rounded down, so that 100% means all; and 0% means none."""
    tenths = part * 1000 // max(whole, 1)
    return "<0.1%" if part and not tenths else f"{tenths / 10:g}%"


def worst_first(incidents: list[Summary]) -> list[Summary]:
    return sorted(incidents, key=lambda i: (SEVERITIES.index(i["severity"]), -i["packets"]))


def attacker(incident: Summary) -> str:
    named: str = incident["source"] or counted(incident["sources"]["count"], "source")
    return named + " (claimed)" * bool(incident["claimed"])


def victim(incident: Summary) -> str:
    named: str = incident["target"] or counted(incident["targets"]["count"], "host")
    return named


def gaps(summary: Summary) -> list[str]:
    """Why finding nothing might not mean that there was nothing."""
    unjudged: Counter[str] = Counter()
    for gap in summary["could_not_judge"]:
        unjudged[gap["reason"]] += gap["packets"]
    return [
        *(f"Not scored: {failure['error']}" for failure in summary["failed"]),
        *(f"Could not judge {counted(n, summary['unit'])}: {why}." for why, n in unjudged.items()),
        *(
            f"Expert '{name}' did not run: {expert['reason']}"
            for name, expert in summary["experts"].items()
            if not expert["ran"]
        ),
    ]


def unchecked(summary: Summary) -> list[str]:
    """A line for each check. Of several captures, it names the first that it concerns."""
    by_check: dict[str, list[Summary]] = defaultdict(list)
    for gap in summary["not_checked"]:
        by_check[gap["check"]].append(gap)
    lines = []
    for check, (first, *others) in by_check.items():
        named = first["capture"] and len(summary["captures"]) > 1
        where = f" in {first['capture']}" * bool(named)
        more = f", and in {counted(len(others), 'more capture')}" * bool(others)
        lines.append(f"{check}{where} ({first['reason']}){more}")
    return lines


def notes(summary: Summary) -> list[str]:
    """What the rules did, and what the profile kept quiet."""
    packs = [pack for expert in summary["experts"].values() for pack in expert.get("packs", ())]
    return [
        *(
            f"Rules of {pack['name']}: {pack['loaded']:,} loaded, {pack['rejected']:,} rejected, "
            f"{len(pack['fired']):,} fired."
            for pack in packs
        ),
        *(
            f"Suppressed {counted(each['packets'], 'accused packet')}: {each['reason']}."
            for each in summary["suppressed"]
        ),
    ]


def plain(facts: Any) -> Any:
    """What plugins say, as values that JSON can hold."""
    from pydantic_core import to_jsonable_python

    fallback = lambda value: value.tolist() if hasattr(value, "tolist") else str(value)  # noqa: E731
    default = partial(to_jsonable_python, bytes_mode="hex", fallback=fallback)
    # Python's own writer, because a file's name need not be valid text.
    return json.loads(json.dumps(facts, default=default), parse_constant=lambda _: None)
