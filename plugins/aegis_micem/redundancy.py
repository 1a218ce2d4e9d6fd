"""What adds nothing?"""

from collections.abc import Iterator

import numpy as np

from aegis_core import Dataset, Defect, Indicator, Measurement
from aegis_micem.shared import rows_of, some


class Redundancy(Indicator):
    """Finds repeated rows, within a table and across tables, and constant columns."""

    scored = False

    def measure(self, data: Dataset) -> Measurement:
        return Measurement(defects=[*_duplicates(data), *_constants(data)])


def _duplicates(data: Dataset) -> Iterator[Defect]:
    first_seen = np.flatnonzero(~data.repeats)[data.twins]
    within = data.repeats.copy()
    starts = [rows.start for _, rows in data.sources]
    for name, rows in data.sources[1:]:
        across = np.zeros(len(data), bool)
        across[rows] = first_seen[rows] < rows.start
        within &= ~across
        if across.any():
            owners = np.unique(np.searchsorted(starts, first_seen[across], "right") - 1)
            others = [data.sources[owner][0] for owner in owners]
            yield Defect(
                "duplicates_across_tables",
                f"{rows_of(across[rows])} of {name} are also in {', '.join(others)}",
                "Do not train on one of these tables and test on the other.",
                rows=across,
                severity="high" if across[rows].mean() >= 0.01 else "medium",
                details={"table": name, "others": others},
            )
    if within.any():
        yield Defect(
            "duplicates",
            f"an earlier row's features are repeated in {rows_of(within)}",
            "A random split puts copies on both sides and flatters the score: read the figure "
            "that `aegis evaluate` gives without them. Floods repeat by nature.",
            rows=within,
            severity="medium" if within.mean() >= 0.01 else "low",
        )


def _constants(data: Dataset) -> Iterator[Defect]:
    def is_constant(name: str) -> bool:
        column = data.features[name]
        return all(part.nunique(dropna=False) == 1 for part in (column.iloc[:100], column))

    if len(data) > 1 and (names := list(filter(is_constant, data.features.columns))):
        advice = "They teach nothing. If they should vary, the exporter is not filling them."
        yield Defect(
            "constant_columns", f"{some(names)}: the same in every row", advice, names, None, "low"
        )
