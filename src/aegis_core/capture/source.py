"""Find the user's captures and open them as streams of bytes."""

import re
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from io import BufferedIOBase, BufferedReader, RawIOBase
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import Any, cast

from isal import igzip, isal_zlib

from aegis_core.errors import AegisError, naming

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = "-"
PCAP_MAGICS = {
    b"\xd4\xc3\xb2\xa1": (False, 1000),  # (big-endian, nanoseconds in a tick)
    b"\xa1\xb2\xc3\xd4": (True, 1000),
    b"\x4d\x3c\xb2\xa1": (False, 1),
    b"\xa1\xb2\x3c\x4d": (True, 1),
}
PCAPNG_MAGIC = b"\x0a\x0d\x0d\x0a"
_GZIP = b"\x1f\x8b"
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # or a skippable frame
_DAMAGE: tuple[type[Exception], ...] = (isal_zlib.error, zstd.ZstdError)  # type: ignore[assignment]
_CAPTURE_NAME = re.compile(r"\.(cap|pcap|pcapng)\d*(\.gz|\.zst)?$", re.IGNORECASE)

Inputs = str | PathLike[str] | Iterable[str | PathLike[str]]


def find_captures(inputs: Inputs) -> list[str]:
    """The captures that the user named, with each folder replaced by the captures under it."""
    names = [str(inputs)] if isinstance(inputs, str | PathLike) else [str(name) for name in inputs]
    found: dict[object, str] = {}
    for name in names:
        with naming(name):
            is_folder = name != STANDARD_INPUT and Path(name).is_dir()
            for capture in _captures_under(Path(name)) if is_folder else [name]:
                identity = capture if capture == STANDARD_INPUT else realpath(capture, strict=True)
                found.setdefault(identity, capture)
    if not found:
        raise AegisError("no capture was given")
    return list(found.values())


def _captures_under(folder: Path) -> list[str]:
    captures = [str(path) for path in sorted(folder.rglob("*")) if _looks_like_capture(path)]
    if not captures:
        raise AegisError(f"{folder}: the folder holds no capture")
    return captures


def _looks_like_capture(path: Path) -> bool:
    """By name, so that a damaged capture is reported; by content, for rotated names."""
    if not path.is_file() or path.name.startswith("._"):  # macOS leaves these beside copies
        return False
    if _CAPTURE_NAME.search(path.name):
        return True
    magic = bytearray(4)
    with ExitStack() as stack:
        source = Source(str(path), stack)
        with suppress(AegisError):  # some other file, badly compressed
            source.read_into(memoryview(magic))
    return bytes(magic) in (*PCAP_MAGICS, PCAPNG_MAGIC)


class _Rewound(RawIOBase):
    """A stream, with what was already read from it put back."""

    def __init__(self, head: bytes, rest: BufferedReader) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._head:
            return self._rest.readinto1(buffer)
        part, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)


class Source:
    """The bytes of one capture, decompressed."""

    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name = name
        self.ended = False
        self.cut = False  # the compressed stream stops short
        with naming(name):
            self._file = (
                cast(BufferedReader, sys.stdin.buffer)
                if name == STANDARD_INPUT
                else stack.enter_context(Path(name).open("rb"))  # noqa: SIM115
            )
            magic = self._file.peek(4)
            if len(magic) < 4:  # a pipe may give less than was asked for
                magic = self._file.read(4)
                self._file = BufferedReader(_Rewound(magic, self._file))
        self._stream: BufferedIOBase = self._file
        if magic.startswith(_GZIP):
            self._stream = igzip.IGzipFile(fileobj=self._file)  # type: ignore[no-untyped-call]
        elif _ZSTD.match(magic):
            self._stream = zstd.ZstdFile(self._file)

    @property
    def position(self) -> int:
        """How much of the file on disk has been read."""
        return self._file.tell() if self._file.seekable() else 0

    def read_into(self, buffer: memoryview) -> int:
        filled = 0
        # A decompressor that meets a cut loses what the same call had read, so ask for little.
        step = len(buffer) if self._stream is self._file else 1 << 16
        with naming(self.name):
            while filled < len(buffer) and not self.ended:
                try:
                    count = self._stream.readinto1(buffer[filled : filled + step])
                except EOFError:
                    count, self.cut = 0, True
                except _DAMAGE as error:
                    raise AegisError(f"{self.name}: damaged compression: {error}") from error
                self.ended = count == 0
                filled += count
        return filled
