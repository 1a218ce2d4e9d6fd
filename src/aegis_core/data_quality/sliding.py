"""Cut rows, as they arrive, into windows of so many rows or so much time."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.errors import AegisError
from aegis_core.tables import Reading, find_column, join_tables, read_times

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True)
class Span:
    size: int  # rows, or nanoseconds
    timed: bool

    @classmethod
    def parse(cls, text: int | str, option: str) -> Self:
        spelled = re.sub(r"[\s_]|,(?=\d{3})", "", str(text)).lower()
        match = re.fullmatch(rf"(\d{{1,9}})({'|'.join(_SECONDS)})?", spelled)
        if not match or not 0 < int(match[1]) * _SECONDS.get(match[2], 1) < 10**9:
            raise AegisError(f"{option} {text}: give rows, as 5000, or time, as 30s, 15min or 2h")
        return cls(int(match[1]) * (_SECONDS[match[2]] * 10**9 if match[2] else 1), bool(match[2]))


@dataclass(frozen=True)
class Window:
    reading: Reading
    numbers: NDArray[np.int64]  # of its rows
    start: int
    end: int  # the place just after it: a row's, or a time
    last: bool = False


def slide(
    chunks: Iterable[tuple[Reading, NDArray[np.int64]]], size: int, step: int, time: str | None
) -> Iterator[Window]:
    """A window ends at each step, and with the last row. Only one window's rows are held."""
    held: Reading | None = None
    numbers = places = np.empty(0, np.int64)
    end = shown = 0
    for chunk, own in chunks:
        arrived = _places(chunk, time, places)
        if held is None:
            end = int(arrived[0]) + size
            shown = int(arrived[0])
        held = join_tables([held, chunk]) if held else chunk
        numbers, places = np.append(numbers, own), np.append(places, arrived)
        # Another row may yet come with the latest time, but not with the latest number.
        while end <= places[-1] + (time is None):
            start, stop = np.searchsorted(places, [end - size, end])
            if stop and places[stop - 1] >= shown and start < stop:
                yield Window(held.part(slice(start, stop)), numbers[start:stop], end - size, end)
            shown = end
            following = int(places[min(stop, len(places) - 1)])
            end += step * (1 + max(0, following - end) // step)  # over a quiet time, in one go
        kept = slice(int(np.searchsorted(places, places[-1] + 1 - size)), None)
        held, numbers, places = held.part(kept), numbers[kept], places[kept]
    if held is None:
        raise AegisError("the table has no rows")
    yield Window(held, numbers, int(places[0]), int(places[-1]) + 1, last=True)


def times_of(reading: Reading, time: str) -> NDArray[np.int64]:
    """A blank has the time of the row before."""
    column = reading.table[find_column(reading.table, time, reading.name)]
    times = read_times(column, reading.name).ffill().bfill()
    if times.isna().any():
        raise AegisError(f"{reading.name}: '{column.name}' holds no times")
    return np.asarray(pd.DatetimeIndex(times).as_unit("ns").view("i8"))


def _places(chunk: Reading, time: str | None, before: NDArray[np.int64]) -> NDArray[np.int64]:
    """A row that comes late joins the window that is open."""
    if time is None:
        return np.arange(len(chunk.table)) + (before[-1] + 1 if len(before) else 0)
    times = np.append(before[-1:], times_of(chunk, time))
    return np.maximum.accumulate(times)[len(before[-1:]) :]
