"""Sums and phrases that several indicators use."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import AegisError, Dataset

Mask = NDArray[np.bool_]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
NO_LABEL = "there is no label column"
_MOST_NAMES = 4


def part_weights(parts: Iterable[str], given: Mapping[Any, float] | None) -> dict[str, float]:
    """A part that is not named has the weight 1."""
    weights = {part: (given or {}).get(part, 1.0) for part in parts}
    if not any(weights.values()):
        raise AegisError("weights: at least one must be above 0")
    return weights


def weighted_mean(parts: Mapping[str, float | None], weights: Mapping[str, float]) -> float | None:
    """Of the parts that were measured."""
    known = [(value, weights[name]) for name, value in parts.items() if value is not None]
    total = sum(weight for _, weight in known)
    return sum(value * weight for value, weight in known) / total if total else None


def union(masks: Iterable[Mask | None], rows: int) -> Mask:
    joined = np.zeros(rows, bool)
    for mask in masks:
        if mask is not None:
            joined |= mask
    return joined


def stray_rows(data: Dataset, column: str) -> Mask:
    mask = np.zeros(len(data), bool)
    if column in data.strays:
        mask[data.strays[column].index] = True
    return mask


def class_sample(data: Dataset, rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Labelled ones of `rows`, shuffled. Large classes are thinned more than rare ones."""
    rows = rows[data.classes[rows] >= 0]
    classes = data.classes[rows]
    sizes = np.bincount(classes)
    share = most / max(1, int(np.count_nonzero(sizes)))
    chance = np.maximum(most / max(1, len(rows)), share / 4 / np.maximum(sizes, 1))
    random = np.random.default_rng(data.seed)
    return random.permutation(rows[random.random(len(rows)) < chance[classes]])


def sortable(values: "pd.Series[Any]") -> NDArray[Any]:
    """Text and times as numbers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return np.asarray(values.cat.codes)
    return np.asarray(values.array.view("i8") if values.dtype.kind == "M" else values)


def rows_of(mask: Mask) -> str:
    """Such as "12 rows (0.4%)"."""
    count = int(mask.sum())
    share = f"{100 * count / len(mask):.3g}%" if count * 1000 >= len(mask) else "under 0.1%"
    return f"{count:,} row{'s' * (count != 1)} ({share})"


def some(names: Iterable[object]) -> str:
    quoted = [f"'{str(name)[:60]}'" for name in names]
    more = len(quoted) - _MOST_NAMES
    return ", ".join(quoted[:_MOST_NAMES]) + f" and {more:,} more" * (more > 0)


def most_first(counts: Mapping[str, Any]) -> dict[str, Any]:
    return dict(sorted(counts.items(), key=lambda pair: -pair[1]))
