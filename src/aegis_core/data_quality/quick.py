"""The checks that `train` runs first."""

from collections.abc import Mapping

import pandas as pd

from aegis_core.data_quality.panel import Panel
from aegis_core.plugin.indicator import Dataset
from aegis_core.profile.loading import Draft
from aegis_core.tables import Reading, sample_rows

MOST_ROWS = 20_000
_MOST_LINES = 6


def quick_checks(
    table: pd.DataFrame,
    label: str,
    profile: Draft,
    strays: "Mapping[str, pd.Series[str]]",
    dropped: Mapping[str, str],
) -> list[str]:
    """What to know before training, a line each. The labels have been through `read_labels`."""
    used = table.drop(columns=list(dropped))
    strays = {name: found for name, found in strays.items() if name in used}
    sample = Reading("", used, strays).part(sample_rows(len(used), MOST_ROWS))
    data = Dataset(sample.table.astype({label: "category"}), label, strays=sample.strays)
    scope = f"in a sample of {len(data):,} rows, " * (len(data) < len(table))
    defects = Panel.of(profile).measure(data, quick=True).defects
    lines = [scope + each.message for _, each in defects if each.severity != "low"]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more: see `aegis quality`"]
    return lines
