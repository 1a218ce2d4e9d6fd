"""Hold groups of packets back until what came before and after them is known.

A kernel enters one record per group. Time is cut into periods, and a record is reviewed once the
period after its own has ended, beside the records of the periods on either side. So an attack is
judged whole, from its first packet, whatever the batch size.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.kernels.compiling import Records, inline
from aegis_core.kernels.memory import Fields, record_type, reserve

if TYPE_CHECKING:
    from aegis_core.capture import Packets

_FILLED, _OPEN_FROM, _PERIOD, _BEGAN, _FIRST_ROW = range(5)
_QUIET_PERIODS = 10
_FEWEST_ROWS = 128  # a period in a sparse capture lasts until it has this many

Mask = NDArray[np.bool_]
Reviewed = tuple[NDArray[np.int64], dict[str, NDArray[Any]]]  # first rows, and columns


class Page(NamedTuple):
    """The side of a ledger that kernels write on. Place 0 stays blank and stands for "absent"."""

    records: Records
    counters: NDArray[np.int64]
    period: int


@inline
def must_review(page: Page, row: int, clock: int) -> bool:
    """Ask before each packet. If true, return that packet's position to `Ledger.fill`."""
    counters = page.counters
    counters[_BEGAN] = counters[_BEGAN] or clock
    overdue = clock - counters[_BEGAN] >= page.period and row - counters[_FIRST_ROW] >= _FEWEST_ROWS
    return bool(overdue or counters[_FILLED] == len(page.records))


@inline
def enter(page: Page, row: int) -> int:
    """Add a blank record for the group that begins at `row`, and return its place."""
    place: int = page.counters[_FILLED]
    page.counters[_FILLED] += 1
    page.records[place] = page.records[0]
    page.records[place].row = row
    page.records[place].period = page.counters[_PERIOD]
    return place


@inline
def is_open(page: Page, place: int, row: int) -> bool:
    """Whether the group that began at `row` is still at `place` and may take more packets."""
    recent = page.counters[_OPEN_FROM] <= place < page.counters[_FILLED]
    return bool(recent and page.records[place].row == row)


@inline
def entry_of(page: Page, row: int) -> int:
    """The place of the group that began at `row`, or 0 if it is gone."""
    low, high = 1, page.counters[_FILLED]
    while low < high:
        middle = (low + high) // 2
        if page.records[middle].row < row:
            low = middle + 1
        else:
            high = middle
    return low if low < page.counters[_FILLED] and page.records[low].row == row else 0


class Ledger:
    """`review(records, due)` returns columns about the due records, in the light of them all.

    When the ledger fills early, the records that `crowded(records)` marks go first, so that a
    flood does not push a quiet attack out before it can be seen.
    """

    def __init__(
        self,
        fields: Fields,
        capacity: int,
        period: int,
        review: Callable[[Records, Mask], dict[str, NDArray[Any]]],
        crowded: Callable[[Records], Mask],
    ) -> None:
        layout = record_type([("row", "i8"), ("period", "i4"), ("reviewed", "?"), *fields])
        counters = np.array([1, 1, 0, 0, 0], np.int64)
        self.page = Page(reserve(capacity + 1, layout), counters, period)
        self.overflows = self._latest = 0
        self._review = review
        self._crowded = crowded
        self._closed: list[Reviewed] = []

    def fill(self, step: Callable[..., int], packets: "Packets", *arguments: object) -> None:
        """Take a batch through `step(start, packets, *arguments)`, which says where it stopped."""
        done = 0
        while (done := step(done, packets, *arguments)) < packets.size:
            self._turn(packets.first_row + done, int(packets.frames["clock"][done]))
        self._latest = int(packets.frames["clock"].max(initial=self._latest))

    def advance(self, next_row: int, clock: int) -> None:
        """Let time pass with no packets. After a long silence, nothing more is waited for."""
        if clock - self._latest >= _QUIET_PERIODS * self.page.period:
            self.finish()
            self._turn(next_row, self._latest)

    def _turn(self, row: int, clock: int) -> None:
        counters, records = self.page.counters, self._records()
        if counters[_FILLED] == len(self.page.records):
            self._make_room(records)
            return
        ended = counters[_PERIOD]
        self._close(records, records["period"] < ended)
        self._keep(records, records["period"] >= ended - 1)
        counters[_PERIOD:] = ended + 1, clock, row

    def finish(self) -> None:
        records = self._records()
        self._close(records, np.ones(len(records), bool))
        self._keep(records, np.zeros(len(records), bool))

    def closed(self) -> pd.DataFrame | None:
        """The groups reviewed since the last call, indexed by their first row."""
        parts, self._closed = self._closed, []
        return _as_table(parts) if parts else None

    def pending(self) -> pd.DataFrame | None:
        """The groups not yet reviewed, as they look so far. Nothing changes."""
        records = self._records()
        if not (due := ~records["reviewed"]).any():
            return None
        return _as_table([(records["row"][due], self._review(records, due))])

    def _records(self) -> Records:
        return self.page.records[1 : self.page.counters[_FILLED]]

    def _make_room(self, records: Records) -> None:
        self.overflows += 1
        leaving = self._crowded(records)
        staying = np.flatnonzero(~leaving)
        leaving[staying[: max(0, len(staying) - len(records) // 2)]] = True
        self._close(records, leaving)
        leaving[-(len(records) // 8) :] = False  # context for whatever follows
        self._keep(records, ~leaving)

    def _close(self, records: Records, due: Mask) -> None:
        due = due & ~records["reviewed"]
        if due.any():
            self._closed.append((records["row"][due], self._review(records, due)))
            records["reviewed"] |= due

    def _keep(self, records: Records, kept: Mask) -> None:
        end = 1 + np.count_nonzero(kept)
        self.page.records[1:end] = records.compress(kept)
        self.page.counters[[_FILLED, _OPEN_FROM]] = end


def _as_table(parts: list[Reviewed]) -> pd.DataFrame:
    firsts, tables = zip(*parts, strict=True)
    index, names = np.concatenate(firsts), list(tables[0])
    if len(kinds := {column.dtype for column in tables[0].values()}) > 1:
        columns = {name: np.concatenate([table[name] for table in tables]) for name in names}
        return pd.DataFrame(columns, index, copy=False)
    # One block, which models can read without a copy.
    block = np.empty((len(names), len(index)), *kinds)
    for name, column in zip(names, block, strict=True):
        np.concatenate([table[name] for table in tables], out=column)
    return pd.DataFrame(block.T, index, names, copy=False)
