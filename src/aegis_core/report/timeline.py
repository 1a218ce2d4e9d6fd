"""Count packets over time in bounded memory, and lay the counts out for drawing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate
from operator import mul

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture.records import NO_TIME, SECOND

MOST_BINS = 240
# From 1 ms through a second, a minute, an hour and a day. Each divides the next.
_STEPS = tuple(accumulate([10**6, *(2, 5) * 3, 2, 5, 2, 3, 2, 5, 2, 3, 2, 3, 2, 2, *[2] * 10], mul))
_BREAK = 3600 * SECOND  # a longer silence is cut out of the picture
_BREAK_COLUMNS = 2
_TICKS = 8

Numbers = NDArray[np.int64]


@dataclass
class Timeline:
    """Only bins with packets are kept, so one frame stamped 1970 does not flatten the rest."""

    level: int = 0
    bins: Numbers = field(default_factory=lambda: np.empty(0, np.int64))
    counts: Numbers = field(default_factory=lambda: np.empty((0, 3), np.int64))

    @property
    def step(self) -> int:
        return int(_STEPS[self.level])

    def add(self, times: Numbers, flagged: NDArray[np.bool_], unjudged: NDArray[np.bool_]) -> None:
        if not len(times):
            return
        bins = times // self.step
        starts = np.flatnonzero(np.r_[True, bins[1:] != bins[:-1]])
        counts = np.zeros((len(starts), 3), np.int64)
        counts[:, 0] = np.diff(starts, append=len(times))
        for column, marked in ((1, flagged), (2, unjudged)):
            if marked.any():
                counts[:, column] = np.add.reduceat(marked, starts, dtype=np.int64)
        timed = times[starts] != NO_TIME
        self.absorb(Timeline(self.level, bins[starts][timed], counts[timed]))

    def absorb(self, other: "Timeline") -> None:
        level = max(self.level, other.level)
        self.bins = np.concatenate([e.bins // (_STEPS[level] // e.step) for e in (self, other)])
        self.level, self.counts = level, np.concatenate([self.counts, other.counts])
        self._regroup(level)
        while len(self.bins) > MOST_BINS:
            self._regroup(self.level + 1)

    def _regroup(self, level: int) -> None:
        self.bins, places = np.unique(
            self.bins // (_STEPS[level] // self.step), return_inverse=True
        )
        counts = np.zeros((len(self.bins), 3), np.int64)
        np.add.at(counts, places, self.counts)
        self.level, self.counts = level, counts


class Chart:
    """A timeline's bins as columns. Places along it are percentages."""

    def __init__(self, timeline: Timeline) -> None:
        self._line = line = Timeline(timeline.level, timeline.bins, timeline.counts)
        while True:
            apart = np.diff(line.bins, prepend=line.bins[0])
            self._cut = (apart > _BREAK_COLUMNS) & (apart > _BREAK // line.step)
            self._columns = np.where(self._cut, _BREAK_COLUMNS + 1, apart).cumsum()
            if self._columns[-1] < MOST_BINS:
                break
            line._regroup(line.level + 1)
        self.width = 100 / (int(self._columns[-1]) + 1)
        self.seconds = line.step / SECOND
        self.peak = int(line.counts[:, 0].max())
        self.breaks = ((self._columns[self._cut] - _BREAK_COLUMNS / 2) * self.width).tolist()

    def bars(self) -> Iterator[tuple[float, str, list[int]]]:
        """Each column's place, time, and packets: all, flagged and unjudged."""
        for place, counts in enumerate(self._line.counts.tolist()):
            yield self._columns[place] * self.width, self._name(self._line.bins[place]), counts

    def place(self, timestamp: str) -> float:
        bin_ = datetime.fromisoformat(timestamp).timestamp() / self.seconds
        before = max(0, int(self._line.bins.searchsorted(bin_, "right")) - 1)
        column = self._columns[before] + min(max(bin_ - self._line.bins[before], 0), 1)
        return float(column * self.width)

    def ticks(self) -> Iterator[tuple[float, str]]:
        """Round times where the picture is unbroken; else the times of columns far enough apart."""
        bins, step = self._line.bins, self._line.step
        if not self.breaks:
            span = int(bins[-1] - bins[0]) + 1
            wide = (n * each // step for each in _STEPS[self._line.level :] for n in (1, 2, 3))
            every = min(n for n in wide if n * _TICKS >= span)
            for bin_ in range(-(-bins[0] // every) * every, bins[-1] + 1, every):
                yield (bin_ - bins[0]) * self.width, self._name(bin_, every * step)
            return
        free = 0.0
        for place, name, _ in self.bars():
            if place >= free:
                yield place, name
                free = place + 150 / _TICKS

    def _name(self, bin_: int, precision: int = 0) -> str:
        time = datetime.fromtimestamp(int(bin_) * self._line.step / SECOND, UTC)
        days = (self._line.bins[-1] - self._line.bins[0]) * self.seconds > 86400
        whole = (precision or self._line.step) % SECOND == 0
        return time.isoformat(" ", "seconds" if whole else "milliseconds")[0 if days else 11 : -6]
