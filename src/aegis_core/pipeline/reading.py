"""Decode captures while telling the caller how far the work has come."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self

from aegis_core.capture import Capture, Packets, decode
from aegis_core.capture.decoder import BATCH_SIZE
from aegis_core.capture.source import STANDARD_INPUT, Inputs, find_captures
from aegis_core.errors import AegisError
from aegis_core.output.wording import counted

Progress = Callable[[int, int], None]  # bytes read, and bytes in all (0 if that is not known)


class Reading:
    def __init__(
        self,
        captures: Sequence[Capture],
        batch_size: int = BATCH_SIZE,
        progress: Progress | None = None,
    ) -> None:
        if batch_size < 1:
            raise AegisError("the batch size must be at least 1")
        self.captures = captures
        self._batch_size = batch_size
        self._progress = progress
        self._size = sum(map(_size_of, captures)) if progress else 0

    @classmethod
    def of(cls, inputs: Inputs, batch_size: int, progress: Progress | None) -> Self:
        return cls([Capture(name) for name in find_captures(inputs)], batch_size, progress)

    def batches(self, captures: Sequence[Capture]) -> Generator[Packets, None, None]:
        with closing(decode(captures, self._batch_size)) as decoded:
            for packets in decoded:
                yield packets
                self._report()

    def report_done(self, capture: Capture) -> None:
        """It was read elsewhere."""
        capture.position = _size_of(capture)
        self._report()

    def _report(self) -> None:
        if self._progress:
            self._progress(sum(capture.position for capture in self.captures), self._size)


def warnings_about(captures: Sequence[Capture]) -> list[str]:
    """Once they have been read."""
    return [f"{each.name}: {warning}" for each in captures for warning in _oddities(each)]


def _oddities(capture: Capture) -> Iterator[str]:
    if capture.cut:
        yield f"the file is cut short; it was read up to frame {capture.packets}"
    if capture.leaps:
        times = counted(capture.leaps, "time")
        yield f"its time stamps leap back {times}; rates are judged as if time had run on"
    if not capture.packets:
        yield "no packets, nothing analysed"


def _size_of(capture: Capture) -> int:
    path = Path(capture.name)
    return path.stat().st_size if capture.name != STANDARD_INPUT and path.exists() else 0
