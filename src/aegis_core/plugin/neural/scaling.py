"""Bring columns of any range, with gaps and wild values, to a scale that a network can learn on."""

from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Scaling = Literal["ranks", "min-max"]
Floats = NDArray[np.float32]
_Line = tuple[Floats, Floats]

KNOTS = 64
_LEAST_DEVIATION = 0.15  # or a rare flag would be scaled to hundreds
_LARGEST = np.finfo(np.float32).max


class Scaler(NamedTuple):
    """A broken line for each column, flat beyond the values that it was fitted on."""

    knots: Floats  # columns by KNOTS, rising
    heights: Floats  # what each knot becomes
    missing: Floats  # what NaN becomes in each column

    @classmethod
    def blank(cls, columns: int) -> Self:
        knots, heights = np.zeros((2, columns, KNOTS), np.float32)
        return cls(knots, heights, np.zeros(columns, np.float32))

    @classmethod
    def fit(cls, values: Floats, scaling: Scaling) -> Self:
        scaler = cls.blank(values.shape[1])
        for number, column in enumerate(values.T):
            known = np.clip(column[~np.isnan(column)], -_LARGEST, _LARGEST)
            if not len(known):
                continue
            knots, heights = _by_rank(known) if scaling == "ranks" else _by_range(known)
            scaler.knots[number] = np.pad(knots, (0, KNOTS - len(knots)), "edge")
            scaler.heights[number] = np.pad(heights, (0, KNOTS - len(knots)), "edge")
            if scaling == "min-max":
                scaler.missing[number] = np.interp(known.mean(dtype=np.float64), knots, heights)
            elif len(known) < len(column):  # a gap, such as "no reply", is a value of its own
                scaler.missing[number] = heights[0] - 1
        return scaler

    def __call__(self, values: Floats) -> Floats:
        scaled = np.empty(values.shape, np.float32)
        for number, column in enumerate(values.T):
            scaled[:, number] = np.interp(column, self.knots[number], self.heights[number])
        np.copyto(scaled, self.missing, where=np.isnan(values))
        return scaled


def _by_rank(known: Floats) -> _Line:
    """Standardised ranks, which no heavy tail can squash."""
    distinct, counts = np.unique(known, return_counts=True)
    ranks = (counts.cumsum() - counts / 2) / len(known)
    # Rare values share nearly one rank. A little of their logarithm keeps them apart.
    sizes = np.arcsinh(distinct, dtype=np.float64)
    ranks += 0.3 * (sizes - sizes[0]) / (np.ptp(sizes) or 1)
    ranks -= np.average(ranks, weights=counts)
    heights = ranks / max(np.sqrt(np.average(ranks**2, weights=counts)), _LEAST_DEVIATION)
    kept = np.arange(len(ranks))
    if len(kept) > KNOTS:
        kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], KNOTS)))
    return distinct[kept], heights[kept]


def _by_range(known: Floats) -> _Line:
    knots = np.unique([known.min(), known.max()])
    return knots, np.arange(len(knots), dtype=np.float32)
