"""What is kept of each batch until its verdicts are final."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from aegis_core.kernels import Records
from aegis_core.plugin.contracts import Columns

VERDICT = np.dtype(
    [
        ("label", "i2"),
        ("by", "i2"),
        ("confidence", "f4"),
        ("incident", "i4"),
        ("suppressed", "i4"),  # which of the profile's suppressions, from 1
    ]
)
Rows = NDArray[np.int64]


@dataclass
class Batch:
    """One batch on the spool. Each part is fetched only by whoever needs it."""

    first_row: int
    count: int
    began: int  # its first and last clocks
    ended: int
    frames: Callable[[], Records]
    keys: Callable[[], Columns]  # the group columns, `blind` and `repeat_of`
    parties: Callable[[], Columns]  # `ends`, and the context columns
    arrived: float = field(default_factory=monotonic)
    verdicts: Callable[[], Records] | None = None
    accused: Callable[[], Columns] | None = None

    @property
    def last_row(self) -> int:
        return self.first_row + self.count - 1


def home_of(batches: Sequence[Batch], row: int) -> Batch | None:
    place = bisect_right(batches, row, key=lambda batch: batch.first_row)
    return batches[place - 1] if place and row <= batches[place - 1].last_row else None


def inherit(
    batches: Sequence[Batch], batch: Batch, verdicts: Records, rows: Rows, leaders: Rows
) -> None:
    """Accusations pass from `leaders` to `rows`; so does any verdict, to an unjudged row."""
    theirs, own = look_up(batches, batch, verdicts, leaders), verdicts[rows]
    taken = (theirs["label"] > 0) | (own["label"] < 0)
    verdicts[rows[taken]] = theirs[taken]


def look_up(batches: Sequence[Batch], batch: Batch, verdicts: Records, rows: Rows) -> Records:
    """The verdicts on rows of this batch, or of any other that is gated and still held."""
    found = np.zeros(len(rows), VERDICT)
    found[["label", "by", "confidence"]] = -1, -1, np.nan
    left = np.arange(len(rows))
    while len(left):
        row = int(rows[left].max())
        if (home := home_of(batches, row)) is None:
            left = left[rows[left] < row] if row > batch.last_row else left[:0]
            continue
        here, left = left[rows[left] >= home.first_row], left[rows[left] < home.first_row]
        if (source := verdicts if home is batch else home.verdicts and home.verdicts()) is not None:
            found[here] = source[rows[here] - home.first_row]
    return found
