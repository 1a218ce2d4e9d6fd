"""Find the user's captures and open them as streams of bytes."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from io import RawIOBase
from os import PathLike
from os.path import realpath
from pathlib import Path
from typing import Any, BinaryIO, cast

import xxhash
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
_LARGEST_FOR_SHA256 = 64 << 20  # it would take a third of a large run, where XXH3 is all but free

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
    captures = [str(path) for path in sorted(folder.rglob("*")) if looks_like_capture(path)]
    if not captures:
        raise AegisError(f"{folder}: the folder holds no capture")
    return captures


def looks_like_capture(path: Path) -> bool:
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


class _Hashed(RawIOBase):
    """Hashes what is read through it, while that is still in the processor's cache."""

    def __init__(self, file: BinaryIO, size: int | None) -> None:
        self.position = 0
        self.hashes: dict[str, Any] = {"xxh128": xxhash.xxh128()}
        if size is not None and size <= _LARGEST_FOR_SHA256:
            self.hashes["sha256"] = hashlib.sha256()
        self._read = getattr(file, "readinto1", None) or cast(RawIOBase, file).readinto
        self._head = b""

    def readable(self) -> bool:
        return True

    def magic(self) -> bytes:
        """The first four bytes, which stay to be read. A pipe may give them one at a time."""
        head, filled = memoryview(bytearray(4)), 0
        while filled < 4 and (count := self.readinto(head[filled:])):
            filled += count
        self._head = bytes(head[:filled])
        return self._head

    def readinto(self, buffer: Any) -> int:
        if self._head:
            part, self._head = self._head[: len(buffer)], self._head[len(buffer) :]
            buffer[: len(part)] = part
            return len(part)
        count: int = self._read(buffer)
        for each in self.hashes.values():
            each.update(buffer[:count])
        self.position += count
        return count


class Source:
    """The bytes of one capture, decompressed."""

    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name = name
        self.ended = False
        self.cut = False  # the compressed stream stops short
        with naming(name):
            self.size = None if name == STANDARD_INPUT else Path(name).stat().st_size
            self._file = _Hashed(self.open(stack), self.size)
            magic = self._file.magic()
        # A decompressor that meets a cut loses what the same call had read, so ask for little.
        self._read: Callable[[memoryview], int] = self._file.readinto
        self._step = 1 << 19
        if magic.startswith(_GZIP):
            stream: Any = igzip.IGzipFile(fileobj=self._file)  # type: ignore[no-untyped-call]
            self._read, self._step = stream.readinto1, 1 << 16
        elif _ZSTD.match(magic):
            self._read, self._step = zstd.ZstdFile(self._file).readinto1, 1 << 16

    @property
    def position(self) -> int:
        """How much of the file on disk has been read."""
        return self._file.position

    def hashes(self) -> dict[str, str]:
        """Of the file as it is on disk. Call when it has ended."""
        return {name: each.hexdigest() for name, each in self._file.hashes.items()}

    def open(self, stack: ExitStack) -> BinaryIO:
        if self.name == STANDARD_INPUT:
            return sys.stdin.buffer
        return stack.enter_context(Path(self.name).open("rb", buffering=0))

    def has_enough(self, filled: int) -> bool:
        """Whether to hand over a buffer that is not full. A live source does, when it must wait."""
        return False

    def read_into(self, buffer: memoryview) -> int:
        filled = 0
        with naming(self.name):
            while filled < len(buffer) and not (self.ended or self.has_enough(filled)):
                try:
                    count = self._read(buffer[filled : filled + self._step])
                except EOFError:
                    count, self.cut = 0, True
                except _DAMAGE as error:
                    raise AegisError(f"{self.name}: damaged compression: {error}") from error
                self.ended = count == 0
                filled += count
        return filled
