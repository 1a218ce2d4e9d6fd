"""An explanation, for a person."""

from typing import Any

from rich.console import Console

from aegis_core.output.terminal import incident_table, say, table
from aegis_core.output.wording import counted

_MOST_VALUES = 6
_LISTED = {  # what fits in 80 columns; --json has the rest
    "sessions": ("subscriber", "imsi", "apn", "tunnels", "packets", "start"),
    "tunnels": ("direction", "sender", "receiver", "teid", "packets", "start"),
}


def show_explanation(told: dict[str, Any], console: Console) -> None:
    if incident := told.get("incident"):
        say(
            console,
            f"Incident {incident['id']}, {incident['label']}: {incident['evidence']}",
            "bold",
        )
        say(console, f"Wireshark filter: {incident['filter']}\n")
    if "subscriber" in told:
        say(
            console,
            f"Subscriber {told['subscriber']}: {counted(told['packets'], 'packet')}",
            "bold",
        )
        for kind, keys in _LISTED.items():
            say(console, f"\n{counted(len(told[kind]), kind[:-1])}:")
            if told[kind]:
                console.print(
                    table(keys, ([_cell(row, key) for key in keys] for row in told[kind]))
                )
        say(console, f"\n{counted(len(told['incidents']), 'incident')}")
        if told["incidents"]:
            console.print(incident_table(told["incidents"]))
    else:
        gate, label = told["gate"], told["verdict"].get("label", told["gate"]["label"])
        place = f"Row {told['row']}" if "row" in told else f"Frame {told['packet']}"
        say(console, f"{place} of {told['capture']} is {label}.", "bold")
        rows = (
            (each["expert"], each["label"] or "no opinion", _value(each["confidence"]), _why(each))
            for each in told["opinions"]
        )
        console.print(table(("expert", "opinion", "sure", "why"), rows))
        say(console, f"\nThe gate '{gate['use']}' said {gate['label']}: {gate['reason']}.")
        if label != gate["label"]:
            say(console, f"That was overruled: {_OVERRULED.get(label, _INHERITED)}.")
        for unit, features in told["features"].items():
            say(console, f"\nFeatures of its {unit}: {_pairs(features)}", "dim")
    if exported := told.get("exported"):
        say(console, f"\nWrote {counted(exported['packets'], 'packet')} to {exported['file']}.")


_OVERRULED = {
    "benign": "the profile suppresses it, or too few like it were accused to make an incident",
    "unknown": "the frame could not be read in full",
}
_INHERITED = "it is a fragment or a copy of an accused packet, or its first accuser is suppressed"


def _why(opinion: dict[str, Any]) -> str:
    values = opinion["explanation"]
    if len(values) > _MOST_VALUES + 2:  # the weightiest; --json has them all
        ranked = sorted(
            values, key=lambda k: -abs(values[k]) if isinstance(values[k], float) else 0
        )
        values = {key: values[key] for key in ranked[:_MOST_VALUES]}
    named = ": ".join(filter(None, (opinion["check"], opinion["reason"])))
    return "; ".join(filter(None, (named, _pairs(opinion["facts"]), _pairs(values))))


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {_value(value)}" for name, value in values.items())


def _value(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _cell(row: dict[str, Any], key: str) -> str:
    if key == "teid":
        return f"{row[key]:#010x}"
    return (row[key] or "")[:19].replace("T", " ") if key == "start" else _value(row[key])
