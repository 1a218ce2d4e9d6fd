"""Statistics of a series of whole numbers, from its sums."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from aegis_core.kernels import Records
from aegis_flows.arithmetic import Numbers, ratio


@dataclass(frozen=True)
class Series:
    """One for each flow. Every statistic of an empty series is 0."""

    count: Numbers
    total: Numbers
    squares: Numbers
    least: Numbers
    most: Numbers

    @classmethod
    def kept_in(cls, records: Records, which: int) -> Self:
        return cls(*(records[name][:, which].astype(np.int64) for name in cls.__annotations__))

    @classmethod
    def single(cls, values: Numbers, present: NDArray[np.bool_]) -> Self:
        values = values.astype(np.int64) * present
        return cls(present.astype(np.int64), values, values * values, values, values)

    def __add__(self, other: "Series") -> "Series":
        both = (self.count > 0) & (other.count > 0)
        return Series(
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            np.where(both, np.minimum(self.least, other.least), self.least + other.least),
            np.maximum(self.most, other.most),
        )

    @property
    def mean(self) -> Numbers:
        return ratio(self.total, self.count)

    @property
    def variance(self) -> Numbers:
        """Of a sample. Taken about a whole number near the mean, so that nothing cancels."""
        near, rest = np.divmod(self.total, np.maximum(self.count, 1))
        # Unsigned, since the square of an hour in microseconds needs all 64 bits.
        spread = (self.squares - near * (self.total + rest)).astype(np.uint64)
        return ratio(spread - ratio(rest * rest, self.count), self.count - 1)

    def columns(self, prefix: str) -> dict[str, Numbers]:
        return {
            f"{prefix} Mean": self.mean,
            f"{prefix} Std": np.sqrt(self.variance),
            f"{prefix} Max": self.most,
            f"{prefix} Min": self.least,
        }
