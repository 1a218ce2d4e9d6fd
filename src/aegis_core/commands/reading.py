"""Decode captures while telling the caller how far the work has come."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

from aegis_core.capture import Capture, Packets, decode
from aegis_core.capture.source import STANDARD_INPUT, Inputs, find_captures
from aegis_core.errors import AegisError

Progress = Callable[[int, int], None]  # bytes read, and bytes in all (0 if that is not known)


class Reading:
    def __init__(self, inputs: Inputs, batch_size: int, progress: Progress | None) -> None:
        if batch_size < 1:
            raise AegisError("the batch size must be at least 1")
        self.captures = [Capture(name) for name in find_captures(inputs)]
        self._batch_size = batch_size
        self._progress = progress
        self._size = sum(
            Path(c.name).stat().st_size for c in self.captures if c.name != STANDARD_INPUT
        )

    def batches(self, captures: Sequence[Capture]) -> Generator[Packets, None, None]:
        with closing(decode(captures, self._batch_size)) as decoded:
            for packets in decoded:
                yield packets
                if self._progress:
                    self._progress(sum(capture.position for capture in self.captures), self._size)

    def warnings(self) -> list[str]:
        cut = [
            f"{capture.name}: the file is cut short; it was read up to frame {capture.packets}"
            for capture in self.captures
            if capture.cut
        ]
        empty = [f"{c.name}: no packets, nothing analysed" for c in self.captures if not c.packets]
        return cut + empty
