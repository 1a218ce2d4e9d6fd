"""Write chosen frames as a pcapng whose comments Wireshark shows."""

import struct
from pathlib import Path
from typing import BinaryIO

from aegis_core.capture.records import NO_TIME
from aegis_core.kernels import Bytes, Record

_SECTION, _INTERFACE, _PACKET = 0x0A0D0D0A, 1, 6
_COMMENT, _RESOLUTION = 1, 9
_LONGEST_COMMENT = 2000
_MARK = "Exported by aegis explain"


class PcapngWriter:
    def __init__(self, file: BinaryIO) -> None:
        self.packets = 0
        self._file = file
        self._interfaces: dict[int, int] = {}  # by link type
        self._block(_SECTION, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1) + _comment(_MARK))

    @staticmethod
    def wrote(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(28 + len(_MARK))[28:] == _MARK.encode()

    def write(self, data: Bytes, frame: Record, comment: str) -> None:
        link, start, size = int(frame["link"]), int(frame["offset"]), int(frame["captured"])
        if link not in self._interfaces:
            self._interfaces[link] = len(self._interfaces)
            self._block(_INTERFACE, struct.pack("<HHI", link, 0, 0) + _option(_RESOLUTION, b"\x09"))
        time = divmod(0 if frame["time"] == NO_TIME else int(frame["time"]), 1 << 32)
        head = struct.pack("<5I", self._interfaces[link], *time, size, frame["wire"])
        self._block(
            _PACKET, head + _padded(data[start : start + size].tobytes()) + _comment(comment)
        )
        self.packets += 1

    def _block(self, kind: int, body: bytes) -> None:
        size = len(body) + 16  # with the mark that ends the options
        self._file.write(struct.pack("<II", kind, size) + body + struct.pack("<II", 0, size))


def _comment(text: str) -> bytes:
    return _option(_COMMENT, text[:_LONGEST_COMMENT].encode(errors="replace"))


def _option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + _padded(value)


def _padded(value: bytes) -> bytes:
    return value + bytes(-len(value) % 4)
