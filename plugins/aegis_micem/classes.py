"""Are there enough kinds of traffic, and enough of each?"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aegis_core import Dataset, Defect, Indicator, Measurement
from aegis_micem.shared import NO_LABEL, some


def entropy(shares: ArrayLike) -> float:
    """Shannon's H, in nats."""
    shares = np.asarray(shares, float)
    return abs(float(shares @ np.log(shares)))


def evenness(shares: ArrayLike) -> float:
    """Pielou's index. A lone class has none."""
    classes = np.size(shares)
    return min(1.0, entropy(shares) / float(np.log(classes))) if classes > 1 else 0.0


def _sizes(data: Dataset) -> "pd.Series[int]":
    counts = data.table[data.label].value_counts() if data.label else pd.Series(dtype=int)
    return counts[counts > 0]


class Diversity(Indicator):
    """Shannon's H over the classes. It scores in full from H = 1, just under three even classes."""

    def measure(self, data: Dataset) -> Measurement:
        sizes = _sizes(data)
        if sizes.empty:
            return Measurement(lacks=NO_LABEL)
        defects = []
        if len(sizes) == 1:
            message = f"every row is labelled '{sizes.index[0]}'"
            advice = "A classifier needs two classes: add rows of another."
            defects.append(Defect("one_class", message, advice, [str(data.label)], None, "high"))
        value = entropy(sizes / sizes.sum())
        return Measurement(min(1.0, value), defects, {"entropy": value, "classes": len(sizes)})


class Balance(Indicator):
    """How evenly the rows are shared among the classes."""

    def __init__(self, fewest: int = 30) -> None:
        self.fewest = fewest

    def measure(self, data: Dataset) -> Measurement:
        sizes = _sizes(data)
        if sizes.empty:
            return Measurement(lacks=NO_LABEL)
        rare = sizes[(sizes < self.fewest) | (sizes < sizes.max() / 1000)].iloc[::-1]
        defects = []
        if len(rare):
            defects.append(
                Defect(
                    "rare_classes",
                    f"too few rows to learn or test on: {some(rare.index)}; as few as "
                    f"{rare.min():,}, against {sizes.max():,} of '{sizes.index[0]}'",
                    "Collect more, or merge them into a wider class. Judge by per-class recall.",
                    [str(data.label)],
                    data.table[str(data.label)].isin(rare.index).to_numpy(),
                    details={str(name): int(size) for name, size in rare.items()},
                )
            )
        return Measurement(evenness(sizes / sizes.sum()), defects)
