"""Facts about a table's rows that both measuring and repairing need."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

OutlierMethod = Literal["sigma", "iqr", "forest"]

_SAMPLE = 10_000
_FEW_VALUES = 16
_MIN_CONTEXT = 20  # rows
_ALMOST_ALWAYS = 0.95
_ODD_PRIME = np.uint64(0x9E3779B97F4A7C15)


def sample_rows(rows: int, most: int, seed: int = 0) -> NDArray[np.intp]:
    """Positions, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def row_keys(table: pd.DataFrame) -> NDArray[np.uint64]:
    """A hash of each row. Equal rows of two tables with the same columns have the same key."""
    keys = np.zeros(len(table), np.uint64)
    for _, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.to_numpy(float) + 0.0  # -0.0 becomes 0.0
            values[np.isnan(values)] = np.nan  # it has many bit patterns
            hashes = pd.util.hash_array(values)
        else:
            hashes = np.asarray(pd.util.hash_pandas_object(column, index=False), np.uint64)
        keys *= _ODD_PRIME
        keys += hashes
    return keys


def outlyingness(
    numbers: pd.DataFrame, method: OutlierMethod, seed: int = 0
) -> tuple[NDArray[np.float64], dict[str, int]]:
    """How far out each row lies, an outlier being above 1; and the outliers in each column."""
    if method == "forest" and numbers.size:
        return _isolation(numbers, seed), {}
    farthest, counts = np.zeros(len(numbers)), {}
    for name, column in numbers.items():
        values = column.to_numpy(float)
        finite = values[np.isfinite(values)]
        if not len(finite):
            continue
        with np.errstate(all="ignore"):
            if method == "sigma":
                centre, reach = finite.mean(), 3 * finite.std()
            else:
                low, high = np.quantile(finite, [0.25, 0.75])
                centre, reach = (low + high) / 2, 2 * (high - low)  # Tukey's fences
            # Where most rows agree there is no scale to measure by, as in a column of flags.
            distance = np.abs(values - centre) / (reach or np.finfo(float).max)
        np.fmax(farthest, distance, out=farthest)
        if count := np.count_nonzero(distance > 1):
            counts[str(name)] = int(count)
    return farthest, counts


def _isolation(numbers: pd.DataFrame, seed: int) -> NDArray[np.float64]:
    from sklearn.ensemble import IsolationForest

    values = np.nan_to_num(numbers.clip(-1e30, 1e30).to_numpy(np.float32))
    scores = -IsolationForest(random_state=seed).fit(values).score_samples(values)
    return np.asarray(scores / 0.5)  # the threshold of the method's authors


class Contexts:
    """Simple kinds of row, such as "Proto is udp" or "DstPkts is 0".

    A flow table is blank where a field does not apply. Such blanks go with a context, and lost
    values do not.
    """

    def __init__(self, features: pd.DataFrame) -> None:
        self._features = features
        self.rows = sample_rows(len(features), _SAMPLE)
        sample = features.iloc[self.rows]
        self.tests = list(self._tests(sample))
        masks = [(sample[name] == value).to_numpy() for name, value in self.tests]
        self._masks = np.array(masks, np.float32).reshape(len(masks), len(sample))
        self._sizes = self._masks.sum(axis=1)

    @staticmethod
    def _tests(sample: pd.DataFrame) -> Iterator[tuple[str, Any]]:
        for name in sample.columns:
            counts = sample[name].value_counts()
            if len(counts) > _FEW_VALUES and pd.api.types.is_numeric_dtype(sample[name]):
                counts = counts[counts.index == 0]
            common = counts[counts >= _MIN_CONTEXT].index[:_FEW_VALUES]
            yield from ((name, value) for value in common)

    def expected(self, blank: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Those of a column's blanks that lie in a context where it is almost always blank."""
        hits = self._masks @ blank[self.rows].astype(np.float32)
        left = blank.copy()
        for at in np.flatnonzero(hits >= _ALMOST_ALWAYS * self._sizes):
            if left.any():
                name, value = self.tests[at]
                left &= (self._features[name] != value).to_numpy()
        return blank & ~left

    def fewest_errors(self, blank: NDArray[np.bool_], column: str) -> float:
        """The share of rows on which another column's best context, or its opposite, differs."""
        seen = blank[self.rows].astype(np.float32)
        differ = (self._sizes + seen.sum() - 2 * (self._masks @ seen)) / len(seen)
        differ = differ[[name != column for name, _ in self.tests]]
        return float(np.minimum(differ, 1 - differ).min(initial=1))
