"""Read the drop counters that a pcapng file keeps in its interface statistics blocks."""

import struct
from contextlib import ExitStack

import numpy as np

from aegis_core.capture.containers import LARGEST_BLOCK
from aegis_core.capture.source import PCAPNG_MAGIC, Source
from aegis_core.kernels import Bytes, be32, inline, kernel, u8

_SECTION, _STATISTICS = 0x0A0D0D0A, 5
_BIG_ENDIAN = b"\x1a\x2b\x3c\x4d"
_DROP_OPTIONS = (5, 7)  # by the interface, and by the operating system
_NOT_KNOWN = (1 << 64) - 1


def dropped_packets(name: str) -> int:
    """The capture must be sound. Counters run on, so each interface's last one holds."""
    counters: dict[tuple[int, int, int], int] = {}
    section, order = 0, "<"
    with ExitStack() as stack:
        source = Source(name, stack)
        data = np.empty(2 * LARGEST_BLOCK, np.uint8)
        size = source.read_into(data[:4].data)
        if data[:size].tobytes() != PCAPNG_MAGIC:
            return 0
        while read := source.read_into(data[size:].data):
            size, at = size + read, 0
            while (at := _skip_packets(data[:size], at, order == ">")) + 12 <= size:
                if is_section := data[at : at + 4].tobytes() == PCAPNG_MAGIC:
                    order = ">" if data[at + 8 : at + 12].tobytes() == _BIG_ENDIAN else "<"
                length = struct.unpack_from(f"{order}I", data.data, at + 4)[0] + 3 & ~3
                if length < 12 or at + length > size:
                    break
                section += is_section
                if not is_section:
                    found = _counters(data[at + 8 : at + length - 4].tobytes(), order)
                    counters |= {(section, *key): count for key, count in found.items()}
                at += length
            data[: size - at] = data[at:size]
            size -= at
    return sum(counters.values())


@inline
def _u32(data: Bytes, at: int, big_endian: bool) -> int:
    if big_endian:
        return be32(data, at)
    return u8(data, at) | u8(data, at + 1) << 8 | u8(data, at + 2) << 16 | u8(data, at + 3) << 24


@kernel
def _skip_packets(data: Bytes, at: int, big_endian: bool) -> int:
    """Stops at a section header, at statistics, or at a block that is not all there."""
    while at + 12 <= len(data):
        kind, length = _u32(data, at, big_endian), _u32(data, at + 4, big_endian) + 3 & ~3
        if kind in (_SECTION, _STATISTICS) or length < 12 or at + length > len(data):
            break
        at += length
    return at


def _counters(body: bytes, order: str) -> dict[tuple[int, int], int]:
    """By interface and option."""
    found, at = {}, 12
    while at + 12 <= len(body):
        option, size, count = struct.unpack_from(f"{order}HHQ", body, at)
        if option in _DROP_OPTIONS and size == 8 and count != _NOT_KNOWN:
            found[struct.unpack_from(f"{order}I", body)[0], option] = count
        at += 4 + (size + 3 & ~3)
    return found
