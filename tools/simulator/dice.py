"""Seeded random draws, in the forms that the simulator needs."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Column: TypeAlias = float | Array
"""One value for all rows, or one for each."""

T = TypeVar("T")


class Dice(np.random.Generator):
    """A numpy generator with log-uniform draws and arrival times. Ranges include both ends."""

    def __init__(self, seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def whole(self, low: int, high: int) -> int:
        return low + int(self.random() * (high - low + 1))

    def scale(self, low: float, high: float) -> float:
        """Draw log-uniformly: every order of magnitude is as likely as another."""
        return low * math.exp(self.random() * math.log(high / low))

    def scales(self, low: float, high: float, shape: int | tuple[int, ...]) -> Array:
        return np.exp(self.uniform(math.log(low), math.log(high), shape))

    def count(self, low: int, high: int) -> int:
        """Draw a whole number log-uniformly."""
        return int(self.scale(low, high + 1))

    def arrivals(self, start: float, seconds: float, count: int) -> Array:
        """Spread sorted times over an interval: paced, Poisson or in bursts."""
        style = self.pick(("paced", "poisson", "bursts"))
        if style == "poisson":
            return start + np.sort(self.uniform(0, seconds, count))
        slots = np.arange(count) + self.uniform(0, self.scale(0.01, 1), count)
        if style == "bursts":
            within = slots % self.count(1, max(1, min(100, count // 4)))
            slots -= within * self.uniform(0.5, 0.99)
        return start + slots * seconds / count
