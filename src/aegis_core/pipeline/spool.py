"""Keep batches on disk until the late opinions about them are in, so that memory stays flat."""

import pickle
from collections.abc import Callable
from typing import IO, Any, Generic, TypeVar

Item = TypeVar("Item")


class Spool:
    """Holds objects in an unnamed temporary file.

    Nothing but this process can write that file, and nothing outlives it, so pickle is safe here.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, item: Item) -> Callable[[], Item]:
        """Returns the function that fetches it back."""
        start = self._file.seek(0, 2)
        pickle.dump(item, self._file, protocol=5)

        def fetch() -> Any:
            self._file.seek(start)
            return pickle.load(self._file)

        return fetch


class Shelf(Generic[Item]):
    """Items that each concern a range of rows. All are put first, then read in row order."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._waiting: list[tuple[int, int, int, Callable[[], Item]]] = []
        self._active: dict[int, tuple[int, Any]] = {}
        self._sorted = False

    def put(self, item: Item, first: int, last: int) -> None:
        self._waiting.append((first, len(self._waiting), last, self._spool.put(item)))

    def about(
        self, first: int, last: int, prepare: Callable[[Item], Any] = lambda item: item
    ) -> list[Any]:
        """The items that touch these rows, in the order in which they were put."""
        if not self._sorted:
            self._waiting.sort(reverse=True)
            self._sorted = True
        self._active = {order: held for order, held in self._active.items() if held[0] >= first}
        while self._waiting and self._waiting[-1][0] <= last:
            _, order, until, fetch = self._waiting.pop()
            if until >= first:
                self._active[order] = until, prepare(fetch())
        return [self._active[order][1] for order in sorted(self._active)]
