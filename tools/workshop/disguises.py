"""Rewrite an Ethernet capture as other taps and tools would have recorded it."""

import gzip
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path

from workshop.packets import GTP_C, PFCP, SCTP, UDP, ethernet, ip
from workshop.pcapng import write_pcapng
from workshop.taps import Frame, read_frames, write_frames

_IPV4, _IPV6 = b"\x08\x00", b"\x86\xdd"
Writer = Callable[[Path, list[Frame]], Path]


def _reframed(change: Callable[[bytes], bytes], link: int, out: Path, frames: list[Frame]) -> Path:
    """Frames that `change` empties are left out."""
    changed = ((time, change(data), wire - len(data)) for time, data, wire in frames)
    return write_frames(out, ((t, data, len(data) + cut) for t, data, cut in changed if data), link)


def _raw_ip(data: bytes) -> bytes:
    return data[14:] if data[12:14] in (_IPV4, _IPV6) else b""


def _sll2(data: bytes) -> bytes:
    return data[12:14] + struct.pack("!HIHBB8s", 0, 2, 1, 0, 6, data[6:12]) + data[14:]


def _vlan_one_way(data: bytes) -> bytes:
    rising = data[22:38] < data[38:54] if data[12:14] == _IPV6 else data[26:30] < data[30:34]
    return data[:12] + b"\x81\x00\x00\x64" + data[12:] if rising else data


def _without_signalling(data: bytes) -> bytes:
    if data[12:14] not in (_IPV4, _IPV6) or len(data) < 34:
        return data
    protocol, at = (data[20], 54) if data[12:14] == _IPV6 else (data[23], 14 + data[14] % 16 * 4)
    ports = {int.from_bytes(data[at : at + 2]), int.from_bytes(data[at + 2 : at + 4])}
    return b"" if protocol == SCTP or (protocol == UDP and ports & {GTP_C, PFCP}) else data


def _erspan(out: Path, frames: list[Frame]) -> Path:
    mirrored = []
    for seq, (time, data, wire) in enumerate(frames):
        body = struct.pack("!HHIHHI", 0x1000, 0x88BE, seq, 0x1000, 1, 0) + data.ljust(wire, b"\0")
        whole = ethernet(ip("192.0.2.201", "192.0.2.202", 47, body))
        mirrored.append((time, whole[: len(whole) - wire + len(data)], len(whole)))
    return write_frames(out, mirrored)


def _gzip(out: Path, frames: list[Frame]) -> Path:
    out.write_bytes(gzip.compress(write_frames(out, frames).read_bytes(), 1, mtime=0))
    return out


# These keep all that a detector needs; the lossy ones do not.
FAITHFUL: dict[str, Writer] = {
    "pcapng": lambda out, frames: write_pcapng(out, frames, [1] * len(frames)),
    "gzip": _gzip,
    "raw_ip": partial(_reframed, _raw_ip, 101),
    "sll2": partial(_reframed, _sll2, 276),
    "vlan_one_way": partial(_reframed, _vlan_one_way, 1),
    "erspan": _erspan,
    "twice": lambda out, frames: write_frames(out, (f for f in frames for _ in range(2))),
}
LOSSY: dict[str, Writer] = {
    "no_signalling": partial(_reframed, _without_signalling, 1),
    "cut_to_128": lambda out, frames: write_frames(out, ((t, d[:128], w) for t, d, w in frames)),
}
DISGUISES = FAITHFUL | LOSSY


def disguise(capture: Path, name: str, out: Path) -> Path:
    return DISGUISES[name](out, read_frames(capture))
