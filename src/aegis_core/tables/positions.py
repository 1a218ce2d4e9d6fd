"""Recognise a row's position in its file or capture by how the column behaves."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.tables.rows import row_keys

_MIN_ROWS = 50
_MIN_OTHER_COLUMNS = 8


def find_positions(rows: pd.DataFrame) -> list[str]:
    """`rows` are in the file's order."""
    found, suspects, measurements = [], [], []
    for name in rows.select_dtypes("number").columns:
        values = rows[name].to_numpy(float)
        values = values[np.isfinite(values)]
        if len(values) < max(_MIN_ROWS, 0.9 * len(rows)):
            continue
        variety = len(pd.unique(values)) / len(values)
        if (values != np.rint(values)).any():
            found += [name] * _counts_up(values)
            measurements += [name] * (variety > 0.1)
        elif _counts_up(values) or (variety == 1 and _is_too_dense_for_chance(values)):
            found.append(name)
        elif variety > 0.5 and _spans_few_magnitudes(values):
            suspects.append(name)
    others = rows.drop(columns=found + suspects)
    if suspects and set(measurements) - set(found) and others.shape[1] >= _MIN_OTHER_COLUMNS:
        found += _tell_twins_apart(rows[suspects], row_keys(others))
    return found


def _counts_up(values: NDArray[np.float64]) -> bool:
    """It rises from row to row, though it may start again with each capture."""
    steps = np.diff(values)
    if max((steps > 0).mean(), (steps < 0).mean()) <= 0.9:
        return False
    # A table may be sorted by a real feature, but sizes and durations crowd near zero.
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    return bool(middle - low > 0.15 * (high - low))


def _is_too_dense_for_chance(distinct: NDArray[np.float64]) -> bool:
    """Among whole numbers this close together, a measurement would have repeated."""
    return bool(len(distinct) ** 2 / (2 * (np.ptp(distinct) + 1)) >= 10)


def _spans_few_magnitudes(values: NDArray[np.float64]) -> bool:
    low, high = np.quantile(values, [0.05, 0.95])
    return bool(0 < high < 1000 * low)


def _tell_twins_apart(suspects: pd.DataFrame, keys: NDArray[np.uint64]) -> list[str]:
    """Many flows agree in every other measurement, fine ones too, yet never in these columns."""
    twins = pd.Series(keys).duplicated().sum()
    if twins < max(_MIN_ROWS, 0.1 * len(keys)):
        return []
    return [
        name
        for name in suspects.columns
        if pd.DataFrame({0: keys, 1: suspects[name].to_numpy()}).duplicated().sum() < 0.02 * twins
    ]
