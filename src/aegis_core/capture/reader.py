"""Cut one capture into batches of frames."""

import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa

from aegis_core.capture import containers
from aegis_core.capture.links import SUPPORTED_LINKS
from aegis_core.capture.records import FRAME, NOT_A_PACKET
from aegis_core.capture.source import PCAP_MAGICS, PCAPNG_MAGIC, Source
from aegis_core.errors import AegisError
from aegis_core.kernels import Bytes, Records, reserve

BATCH_BYTES = 24 << 20
_FIRST_READ = 1 << 18
_SMALLEST_RECORD = 12

Scanner = Callable[[Bytes, int, Records], tuple[int, int, int]]


def new_buffer(size: int) -> Bytes:
    """Arrow's pool hands the same pages out again, where numpy would fault in new ones."""
    return np.frombuffer(pa.allocate_buffer(size), np.uint8)


@dataclass
class Capture:
    """One input, and what reading it has shown so far."""

    name: str
    packets: int = 0
    position: int = 0  # bytes of the file read
    cut: bool = False  # it ends in the middle of a packet
    leaps: int = 0  # how often its time stamps go back by over a minute
    hashes: dict[str, str] = field(default_factory=dict)  # of the file, once it has all been read
    path: str | None = None  # if the name will not open it
    opener: Callable[[str, ExitStack], Source] = Source

    def read(
        self, batch_size: int, most_bytes: int = BATCH_BYTES
    ) -> Iterator[tuple[Bytes, Records]]:
        """Yield buffers, each with the frames whose offsets point into it."""
        links: set[int] = set()
        with ExitStack() as stack:
            source = self.opener(self.path or self.name, stack)
            # A small file is one batch. The byte to spare shows that it has ended.
            size = min(max((source.size or 0) + 1, _FIRST_READ), most_bytes)
            data = self._refill(source, np.empty(0, np.uint8), size)
            scan, at = self._choose_scanner(data)
            while True:
                room = min(batch_size, (len(data) - at) // _SMALLEST_RECORD)
                frames = np.zeros(room, FRAME)
                count, at, error = scan(data, at, frames)
                if error:
                    cause = containers.ERRORS[error]
                    raise AegisError(f"{self.name}: {cause} after frame {self.packets + count}")
                if count:
                    frames = frames[:count]
                    frames["number"] = np.arange(self.packets + 1, self.packets + count + 1)
                    self.packets += count
                    if links.isdisjoint(SUPPORTED_LINKS):
                        links.update(np.unique(frames["link"]).tolist())
                    yield data, frames
                if count == batch_size:
                    continue
                if source.ended:
                    break
                size = min(max(4 * len(data), _FIRST_READ), most_bytes)
                data, at = self._refill(source, data[at:], size), 0
            self.cut, self.hashes = source.cut or at < len(data), source.hashes()
        links.discard(NOT_A_PACKET)
        if links and links.isdisjoint(SUPPORTED_LINKS):
            raise AegisError(f"{self.name}: link type {min(links)} is not supported")

    def _refill(self, source: Source, rest: Bytes, size: int) -> Bytes:
        data = new_buffer(len(rest) + size)
        data[: len(rest)] = rest
        filled = len(rest) + source.read_into(data[len(rest) :].data)
        self.position = source.position
        return data[:filled]

    def _choose_scanner(self, data: Bytes) -> tuple[Scanner, int]:
        """The scanner for this kind of file, and where its first record starts."""
        magic = data[:4].tobytes()
        if not magic:
            raise AegisError(f"{self.name}: the file is empty")
        if magic not in (*PCAP_MAGICS, PCAPNG_MAGIC):
            raise AegisError(f"{self.name}: not a pcap or pcapng capture")
        if len(data) < (28 if magic == PCAPNG_MAGIC else 24):
            raise AegisError(f"{self.name}: the file ends inside its header")
        if magic == PCAPNG_MAGIC:
            section = np.zeros(1, containers.SECTION)
            interfaces = reserve(containers.MOST_INTERFACES, containers.INTERFACE)
            return partial(containers.scan_pcapng, sections=section, interfaces=interfaces), 0
        big_endian, tick = PCAP_MAGICS[magic]
        link = struct.unpack_from(">I" if big_endian else "<I", data.data, 20)[0] & 0xFFFF
        return partial(containers.scan_pcap, big_endian=big_endian, tick=tick, link=link), 24
