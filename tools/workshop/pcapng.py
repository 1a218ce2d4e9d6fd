"""Write pcapng, in which each frame may have its own link type."""

import struct
from collections.abc import Sequence
from pathlib import Path

from workshop.taps import Frame


def _block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def write_pcapng(path: Path, frames: Sequence[Frame], links: Sequence[int]) -> Path:
    interfaces = sorted(set(links))
    nanoseconds = struct.pack("<HHB3xI", 9, 1, 9, 0)
    with path.open("wb") as file:
        file.write(_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)))
        for link in interfaces:
            file.write(_block(1, struct.pack("<HHI", link, 0, 0) + nanoseconds))
        for (time, data, wire), link in zip(frames, links, strict=True):
            head = interfaces.index(link), *divmod(time, 1 << 32), len(data), wire
            file.write(_block(6, struct.pack("<5I", *head) + data))
    return path
