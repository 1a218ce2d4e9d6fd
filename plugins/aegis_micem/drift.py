"""Do the rows still look like those that they are compared with?"""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from aegis_core import Dataset, Defect, Indicator, Measurement, Reference, Spread
from aegis_core.tables import column_key, sample_rows
from aegis_micem.shared import most_first, some

_SAMPLE = 50_000
_BY_CHANCE = 2.3  # Kolmogorov and Smirnov's critical value, for one column in 20,000


class Drift(Indicator):
    """Finds columns that moved: from a reference, a model's training data or the first table."""

    scored = False

    def __init__(self, threshold: Annotated[float, Field(gt=0, le=1)] = 0.2) -> None:
        self.threshold = threshold  # the share of the rows that would have to move

    def measure(self, data: Dataset) -> Measurement:
        table = data.table.drop(columns=list(data.dropped))
        reference, sources = data.reference, data.sources
        if reference is None and len(sources) > 1:
            (name, rows), *sources = sources
            reference = Reference.of(name, table.iloc[rows])
        if reference is None:
            return Measurement(lacks="there is no other table or model to compare with")
        found = (self._compare(name, table.iloc[rows], reference) for name, rows in sources)
        defects = [each for defects in found for each in defects]
        return Measurement(defects=defects, details={"reference": reference.name})

    def _compare(self, name: str, table: pd.DataFrame, reference: Reference) -> Iterator[Defect]:
        table = table.iloc[sample_rows(len(table), _SAMPLE)]
        own = {column_key(column): column for column in table.columns}
        if missing := [each for each in reference.columns if column_key(each) not in own]:
            message = f"{name} lacks {some(missing)}, which {reference.name} has"
            advice = "Export both with the same tool and columns. These were not compared."
            yield Defect("missing_columns", message, advice, missing, severity="high")
        moved = {}
        for column, spread in reference.columns.items():
            if (ours := own.get(column_key(column))) and (count := table[ours].count()):
                luck = _BY_CHANCE * np.sqrt(1 / count + 1 / (reference.rows or np.inf))
                if (gap := distance(table[ours].dropna(), spread)) >= max(self.threshold, luck):
                    moved[ours] = round(gap, 3)
        if moved := most_first(moved):
            yield Defect(
                "drift",
                f"{name} differs from {reference.name} in {some(moved)}",
                "A model trained on one may fail on the other. Retrain on recent rows, "
                "unless a change of exporter or units explains it.",
                list(moved),
                severity="high" if len(moved) > len(reference.columns) / 4 else "medium",
                details={"table": name, "reference": reference.name, "distances": moved},
            )


def distance(values: "pd.Series[Any]", spread: Spread) -> float:
    """From 0 to 1: Kolmogorov and Smirnov's for numbers, and total variation for text."""
    if (values.dtype.kind in "iuf") != bool(len(spread.quantiles)):
        return float(bool(len(spread.quantiles) or spread.shares or spread.values))
    if spread.shares:
        shares = values.astype("str").value_counts(normalize=True)
        return float(shares.sub(pd.Series(spread.shares), fill_value=0).abs().sum() / 2)
    if not len(spread.quantiles):
        return float(1 - values.astype("str").isin(spread.values).mean()) if spread.values else 0.0
    with np.errstate(over="ignore"):  # a model keeps its quantiles to single precision
        ordered, marks = (
            np.sort(values.to_numpy(np.float32)),
            np.array(spread.quantiles, np.float32),
        )
    levels = np.linspace(0, 1, len(marks))
    below = np.searchsorted(ordered, marks, "left") / len(ordered)
    up_to = np.searchsorted(ordered, marks, "right") / len(ordered)
    # The reference has at most `levels` of its rows below each mark, and at least that up to it.
    return float(np.maximum(below - levels, levels - up_to).max())
