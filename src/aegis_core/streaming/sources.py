"""Read a pipe, or a file that is still growing, and hand over what has come about once a second."""

import os
import select
import sys
from collections.abc import Callable
from contextlib import ExitStack
from io import RawIOBase
from pathlib import Path
from threading import Event
from time import monotonic, sleep
from typing import Any, BinaryIO, cast

from aegis_core.capture.source import STANDARD_INPUT, Source

TICK = 1.0  # seconds
_POLL = 0.1
_LAST_WORDS = 1.0  # after Ctrl-C, tcpdump still writes out what it holds
_HEADER = 28
_HEAD = 4096


class _Pipe(RawIOBase):
    def __init__(self, stop: Event) -> None:
        self._stop, self._stopped_at = stop, 0.0

    def ready(self, seconds: float) -> bool:
        return bool(select.select([sys.stdin], [], [], seconds)[0])

    def readinto(self, buffer: Any) -> int:
        while True:
            if self._stop.is_set():
                self._stopped_at = self._stopped_at or monotonic()
                if monotonic() - self._stopped_at > _LAST_WORDS:
                    return 0
            if self.ready(_POLL):
                return os.readv(sys.stdin.fileno(), [buffer])


class _Growing(RawIOBase):
    """It ends when its writer has moved on, or has begun it again, as a ring does."""

    def __init__(self, file: BinaryIO, stop: Event, superseded: Callable[[], bool]) -> None:
        self._descriptor, self._stop, self._superseded = file.fileno(), stop, superseded
        self._head, self._position = os.pread(self._descriptor, _HEAD, 0), 0

    def ready(self, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while os.fstat(self._descriptor).st_size == self._position:
            if self._superseded():
                break
            if monotonic() >= deadline:
                return False
            sleep(_POLL)
        return True

    def readinto(self, buffer: Any) -> int:
        while not (self.ready(_POLL) or self._stop.is_set()):
            pass
        count = 0 if self._stop.is_set() else os.preadv(self._descriptor, [buffer], self._position)
        if os.pread(self._descriptor, len(self._head), 0) != self._head:
            return 0
        self._position += count
        return count


class LiveSource(Source):
    def __init__(
        self, name: str, stack: ExitStack, stop: Event, superseded: Callable[[], bool] = bool
    ) -> None:
        self._stop, self._superseded = stop, superseded
        self._due, self._fewest = monotonic() + TICK, _HEADER
        super().__init__(name, stack)
        self.size = None  # it may yet grow, and small batches are settled sooner

    def open(self, stack: ExitStack) -> BinaryIO:
        self._raw: _Pipe | _Growing
        if self.name == STANDARD_INPUT:
            self._raw = _Pipe(self._stop)
        else:
            file = stack.enter_context(Path(self.name).open("rb", buffering=0))  # noqa: SIM115
            self._raw = _Growing(file, self._stop, self._superseded)
        return cast(BinaryIO, self._raw)

    def has_enough(self, filled: int) -> bool:
        if filled < self._fewest:
            return False
        if (left := self._due - monotonic()) > 0 and self._raw.ready(left):
            return False
        self._due, self._fewest = monotonic() + TICK, 1
        return True
