"""A classic pcap file, written a batch at a time."""

import struct
from typing import BinaryIO

import numpy as np

from simulator.dice import Array, Dice
from simulator.wire.frames import MOST_OVERHEAD, render

_BATCH = 4096  # small enough for the frames to stay in the processor's cache


class Capture:
    def __init__(self, file: BinaryIO, dice: Dice, stacks: Array, style: Array) -> None:
        self._file, self._stacks, self._style = file, stacks, style
        self._counters = dice.integers(1 << 16, size=1 << 16, dtype=np.uint16)
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1))

    def write(self, packets: Array, payloads: Array) -> Array:
        """Append packets in the order given; return how many frames each one became."""
        frames = np.zeros(len(packets), np.int64)
        for start in range(0, len(packets), _BATCH):
            batch = packets[start : start + _BATCH]
            out = np.empty(int(batch["size"].sum()) + MOST_OVERHEAD * len(batch), np.uint8)
            size = render(
                batch, payloads, self._stacks, self._style[0], self._counters, out, frames[start:]
            )
            self._file.write(out[:size].data)
        return frames


def in_time_order(packets: Array, keep: Array) -> Array:
    """Select packets by a mask and sort them."""
    kept = np.flatnonzero(keep)
    return packets.take(kept[np.argsort(packets["time"][kept], kind="stable")])
