"""Score with Suricata alone, and read its alerts back."""

import json
from pathlib import Path
from typing import Any

import aegis_core


def alerts_in(folder: Path) -> list[dict[str, Any]]:
    """Suricata's own alerts in a result's eve.json, without Aegis's incidents."""
    events = map(json.loads, (folder / "eve.json").read_text().splitlines())
    return [event for event in events if "view" in event["aegis"]]


def run_rules(
    captures: Any, rules: Path | str, output: Path, **options: Any
) -> tuple[list[dict[str, Any]], aegis_core.Result]:
    overrides = {f"experts.signatures.{key}": value for key, value in options.items()}
    overrides["experts.signatures.rules"] = [str(rules)]
    result = aegis_core.score(captures, "suricata", overrides=overrides, output=output)
    return alerts_in(output), result
