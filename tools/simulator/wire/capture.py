"""A classic pcap file, written a batch at a time."""

import os
import struct
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Self

import numpy as np

from simulator.dice import Array, Dice
from simulator.wire.frames import MOST_OVERHEAD, render

_BATCH = 4096
_MOST_PENDING = 16


class Capture:
    """Writing costs about as much as building the frames, so it has a thread of its own."""

    def __init__(
        self, path: str | os.PathLike[str], dice: Dice, stacks: Array, style: Array
    ) -> None:
        self._stacks, self._style = stacks, style[0]
        self._counters = dice.integers(1 << 16, size=1 << 16, dtype=np.uint16)
        self._file = Path(path).open("wb")  # noqa: SIM115
        self._file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1))
        self._writer = ThreadPoolExecutor(1)
        self._pending: deque[Future[int]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._file, self._writer:
            self._drain(0)

    def write(self, packets: Array, payloads: Array) -> Array:
        """Append packets in the order given; return how many frames each one became."""
        frames = np.zeros(len(packets), np.int64)
        for start in range(0, len(packets), _BATCH):
            batch = packets[start : start + _BATCH]
            out = np.empty(int(batch["size"].sum()) + MOST_OVERHEAD * len(batch), np.uint8)
            size = render(
                batch, payloads, self._stacks, self._style, self._counters, out, frames[start:]
            )
            self._pending.append(self._writer.submit(self._file.write, out[:size].data))
            self._drain(_MOST_PENDING)
        return frames

    def _drain(self, down_to: int) -> None:
        while len(self._pending) > down_to:
            self._pending.popleft().result()


def in_time_order(packets: Array, keep: Array) -> Array:
    """Select packets by a mask and sort them."""
    kept = np.flatnonzero(keep)
    return packets.take(kept[np.argsort(packets["time"][kept], kind="stable")])
