"""Is anything lost, or suddenly different?"""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from aegis_core import Dataset, Defect, Indicator, Measurement
from aegis_core.tables import Contexts, column_key
from aegis_micem.shared import (
    Mask,
    Weight,
    most_first,
    part_weights,
    rows_of,
    some,
    stray_rows,
    weighted_mean,
)

_HISTORY = 10  # batches
_SUDDEN = 0.8


class Integrity(Indicator):
    """Rows without a blank, and how little the batch's root mean square has moved."""

    def __init__(
        self,
        every_blank: bool = False,  # count those where the field does not apply, as the paper does
        batches: Annotated[int, Field(ge=1, le=1000)] = 1,  # to cut a lone table into
        weights: dict[Literal["nulls", "mutation"], Weight] | None = None,
    ) -> None:
        self.every_blank, self.batches = every_blank, batches
        self.weights = part_weights(("nulls", "mutation"), weights)

    def measure(self, data: Dataset) -> Measurement:
        if not len(data):
            return Measurement(lacks="there are no rows")
        incomplete, defects = self._blanks(data)
        mutation, sudden = self._mutation(data)
        parts = {"nulls": 1 - float(incomplete.mean()), "mutation": mutation}
        return Measurement(
            weighted_mean(parts, self.weights),
            defects + sudden,
            parts,
            lacks="there are no earlier batches to compare with",
        )

    def _blanks(self, data: Dataset) -> tuple[Mask, list[Defect]]:
        contexts, defects, excused = None, [], {}
        incomplete = np.zeros(len(data), bool)
        for name in data.table.columns:
            blank = data.table[name].isna().to_numpy()
            if not blank.any():
                continue
            strays = stray_rows(data, name)
            lost = blank & ~strays
            if lost.any() and name != data.label and not self.every_blank:
                contexts = contexts or Contexts(data.features)
                expected = lost if blank.all() else contexts.expected(lost)
                lost = lost & ~expected
                if expected.any():
                    excused[name] = int(expected.sum())
            incomplete |= lost | strays
            if lost.any():
                defects.append(_nulls(name, lost, data))
        if excused:
            message = f"{some(excused)}: blank for whole kinds of row, where they may not apply"
            advice = (
                "Nothing, if so: these blanks do not lower the score. Never fill them by class."
            )
            defects.append(
                Defect("not_applicable", message, advice, list(excused), None, "low", excused)
            )
        return incomplete, defects

    def _mutation(self, data: Dataset) -> tuple[float | None, list[Defect]]:
        parts = [rows for _, rows in data.sources]
        if len(parts) < 2 and not data.earlier:
            edges = np.linspace(0, len(data), min(self.batches, len(data)) + 1, dtype=int)
            parts = list(map(slice, edges[:-1], edges[1:]))
        latest = parts[-1] if parts else slice(None)
        earlier = [*data.earlier, *(data.numbers.iloc[rows] for rows in parts[:-1])][-_HISTORY:]
        shared = set.intersection(
            *(set(map(column_key, each)) for each in [data.numbers, *earlier])
        )
        names = [name for name in data.numbers.columns if column_key(name) in shared]
        if not earlier or not names:
            return None, []
        now = _mean_squares(data.numbers.iloc[latest], names)
        before = np.array([_mean_squares(each, names) for each in earlier])
        current, usual = np.sqrt(now.mean()), np.sqrt(before.mean(axis=1)).mean()
        value = steadiness(float(current), float(usual))
        if value >= _SUDDEN:
            return value, []
        moved = most_first(dict(zip(names, np.abs(now - before.mean(axis=0)), strict=True)))
        columns = [name for name in moved if moved[name] >= 0.1 * max(moved.values())]
        rows = np.zeros(len(data), bool)
        rows[latest] = True
        message = (
            f"the latest batch's root mean square is {current:.4g}, against {usual:.4g} before; "
            f"mostly from {some(columns)}"
        )
        advice = (
            "Look for a change of units or exporter, or for injected rows. An attack does it too."
        )
        return value, [Defect("mutation", message, advice, columns, rows)]


def steadiness(current: float, usual: float) -> float:
    """The paper's mutation score, from two root mean squares."""
    return max(0.0, 1 - abs(current - usual) / usual) if usual else float(current == 0)


def _mean_squares(batch: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    by_key = {column_key(name): name for name in batch.columns}
    squares = []
    for name in names:
        values = pd.to_numeric(batch[by_key[column_key(name)]], errors="coerce").to_numpy(float)
        finite = values[np.isfinite(values)].clip(-1e100, 1e100)
        squares.append(finite @ finite / max(1, len(finite)))
    return np.array(squares)


def _nulls(name: str, lost: Mask, data: Dataset) -> Defect:
    advice = (
        "Label these rows, or remove them."
        if name == data.label
        else "Find why the values were lost. `aegis repair` fills them without reading the label."
    )
    matters = name == data.label or (lost.mean() >= 0.01 and name not in data.dropped)
    message = f"'{name}' is blank in {rows_of(lost)}"
    return Defect("nulls", message, advice, [name], lost, "medium" if matters else "low")
