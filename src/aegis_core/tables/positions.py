"""Recognise a row's position in its file or capture by how the column behaves."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MIN_ROWS = 50


def find_positions(rows: pd.DataFrame, labels: "pd.Series[Any] | None") -> list[str]:
    """`rows` are in the file's order."""
    found = []
    for name, column in rows.select_dtypes("number").items():
        values = column.to_numpy(float)
        values = values[np.isfinite(values)]
        if len(values) < max(_MIN_ROWS, 0.9 * len(rows)):
            continue
        if _counts_up(values) or _is_shuffled_count(values):
            found.append(str(name))
    return found


def _counts_up(values: NDArray[np.float64]) -> bool:
    """It rises from row to row, though it may start again with each capture."""
    steps = np.diff(values)
    return bool(max((steps > 0).mean(), (steps < 0).mean()) > 0.9 and _is_spread(values))


def _is_shuffled_count(values: NDArray[np.float64]) -> bool:
    """Whole numbers so close together that a measurement would repeat, and yet none does."""
    span = np.ptp(values) + 1
    repeats_by_chance = len(values) ** 2 / (2 * span)
    if repeats_by_chance < 10 or (values % 1).any():
        return False
    return len(np.unique(values)) == len(values)


def _is_spread(values: NDArray[np.float64]) -> bool:
    """A table may be sorted by a real feature, but sizes and durations crowd near zero."""
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    return bool(middle - low > 0.15 * (high - low))
