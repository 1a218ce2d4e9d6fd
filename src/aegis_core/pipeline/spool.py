"""Keep batches on disk until the late opinions about them are in, so that memory stays flat."""

import os
import pickle
from array import array
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import compress
from tempfile import TemporaryFile
from typing import Any, Generic, TypeVar
from weakref import WeakSet, finalize

import numpy as np
import pyarrow as pa

Item = TypeVar("Item")

_IN_MEMORY = 8 << 20  # a small capture needs no file
_SMALLEST_REEL = 16 << 20
_MOST_WAITING = 4
_LZ4 = pa.Codec("lz4_raw")


class _Reel:
    """An unnamed file, which lasts as long as something on it can be fetched."""

    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        self.size = 0
        self.close = finalize(self, self._file.close)

    def write(self, pickled: bytes) -> Callable[[], Any]:
        packed, start, whole = _LZ4.compress(pickled), self.size, len(pickled)
        while (done := self.size - start) < len(packed):
            self.size += self._file.write(packed[done:])
        size = len(packed)
        return lambda: _LZ4.decompress(os.pread(self._file.fileno(), size, start), whole)


class Spool:
    """Holds objects in unnamed temporary files. Space comes back as fetchers are dropped.

    Nothing but this process can write the files, and nothing outlives it, so pickle is safe here.
    """

    def __init__(self) -> None:
        self._reels: WeakSet[_Reel] = WeakSet()
        self._reel: _Reel | None = None
        self._room = self._taken = 0
        self._writer = ThreadPoolExecutor(1, "aegis-spool")
        self._writing: deque[Future[Callable[[], Any]]] = deque()

    @property
    def size(self) -> int:
        return sum(reel.size for reel in self._reels)

    def put(self, item: Item) -> Callable[[], Item]:
        """Returns the function that fetches it back."""
        pickled = pickle.dumps(item, protocol=5)
        self._taken += len(pickled)
        if self._taken <= _IN_MEMORY:
            return lambda: pickle.loads(pickled)
        while self._writing and (self._writing[0].done() or len(self._writing) >= _MOST_WAITING):
            self._writing.popleft().result()  # a full disk is told now, not at the end
        if self._reel is None or self._reel.size >= self._room:
            self._reel, self._room = _Reel(), max(_SMALLEST_REEL, self.size // 8)
            self._reels.add(self._reel)
        self._writing.append(written := self._writer.submit(self._reel.write, pickled))
        return lambda: pickle.loads(written.result()())

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        for reel in list(self._reels):
            reel.close()


class Shelf(Generic[Item]):
    """Items that each concern a range of rows."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._firsts, self._lasts = array("q"), array("q")
        self._released, self._late = 0, list[Any]()
        self._fetchers: list[Callable[[], Item]] = []
        self._in_hand: dict[int, Any] = {}  # by place; the next rows will want most of them too

    def put(self, item: Item, first: int, last: int) -> None:
        self._firsts.append(first)
        self._lasts.append(last)
        self._fetchers.append(self._spool.put(item))

    def put_pairs(self, pairs: Any) -> None:
        """An item that is a list of rows, each with something about it."""
        self._late += [about for row, about in pairs if row < self._released]
        if rows := [row for row, _ in pairs]:
            self.put(pairs, min(rows), max(rows))

    def take_late(self) -> list[Any]:
        """What `put_pairs` was told about rows that had been released."""
        late, self._late = self._late, []
        return late

    def about(
        self, first: int, last: int, prepare: Callable[[Item], Any] = lambda item: item
    ) -> list[Any]:
        """The items that touch these rows, in the order in which they were put."""
        touching = (np.array(self._firsts) <= last) & (np.array(self._lasts) >= first)
        held = self._in_hand
        self._in_hand = {
            place: held[place] if place in held else prepare(self._fetchers[place]())
            for place in np.flatnonzero(touching).tolist()
        }
        return list(self._in_hand.values())

    def release(self, row: int) -> None:
        """Drop what concerns only earlier rows, and prepare the rest afresh when it is wanted."""
        kept, self._released = [last >= row for last in self._lasts], row
        self._firsts = array("q", compress(self._firsts, kept))
        self._lasts = array("q", compress(self._lasts, kept))
        self._fetchers, self._in_hand = list(compress(self._fetchers, kept)), {}
