"""Interleave several captures of one network by packet time."""

from collections.abc import Iterator, Sequence

import numpy as np

from aegis_core.capture.reader import BATCH_BYTES, Capture, new_buffer
from aegis_core.capture.records import FRAME, NO_TIME
from aegis_core.kernels import Bytes, Records, copy, kernel

_READ_BYTES = 2 << 20  # per capture; hundreds may be open


class _Cursor:
    """The unread frames of one capture. Their keys never fall, so a file keeps its own order."""

    data: Bytes
    frames: Records

    def __init__(self, index: int, capture: Capture) -> None:
        self.index = index
        self._batches = capture.read(1 << 16, _READ_BYTES)
        self._latest = NO_TIME
        self.load()

    def load(self) -> None:
        self.data, self.frames = next(self._batches, (np.empty(0, np.uint8), np.empty(0, FRAME)))
        self.frames["capture"] = self.index
        self.keys = np.maximum.accumulate(np.maximum(self.frames["time"], self._latest))
        self._latest = self.keys.max(initial=self._latest)

    def take(self, count: int) -> tuple[Bytes, Records, Records]:
        taken = self.data, self.frames[:count], self.keys[:count]
        self.frames, self.keys = self.frames[count:], self.keys[count:]
        if not len(self.frames):
            self.load()
        return taken


def interleave(captures: Sequence[Capture], batch_size: int) -> Iterator[tuple[Bytes, Records]]:
    cursors = [_Cursor(index, capture) for index, capture in enumerate(captures)]
    parts: list[tuple[Bytes, Records, Records]] = []
    size = 0
    while cursors := [cursor for cursor in cursors if len(cursor.frames)]:
        # No frame still unread can come before the earliest of the last frames in hand.
        horizon, owner = min((cursor.keys[-1], cursor.index) for cursor in cursors)
        for cursor in cursors:
            count = cursor.keys.searchsorted(horizon, "right" if cursor.index <= owner else "left")
            if count:
                parts.append(cursor.take(int(count)))
                size += int(parts[-1][1]["captured"].sum()) + int(count) * FRAME.itemsize
        if size >= BATCH_BYTES // 2 or not any(len(cursor.frames) for cursor in cursors):
            data, frames = _join(parts, size)
            for start in range(0, len(frames), batch_size):
                yield data, frames[start : start + batch_size]
            parts, size = [], 0


def _join(parts: list[tuple[Bytes, Records, Records]], size: int) -> tuple[Bytes, Records]:
    joined, at = new_buffer(size), 0
    for data, frames, _ in parts:
        at = _move(data, frames, joined, at)
    frames = np.concatenate([part[1] for part in parts], dtype=FRAME)
    order = np.lexsort((frames["capture"], np.concatenate([part[2] for part in parts])))
    return joined, frames.take(order)


@kernel
def _move(data: Bytes, frames: Records, joined: Bytes, at: int) -> int:
    for frame in frames:
        copy(data, frame.offset, frame.captured, joined, at)
        frame.offset = at
        at += frame.captured
    return at
