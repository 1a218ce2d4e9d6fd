"""Captures that are hard on an analyser, made by varying a few bytes of one frame."""

import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workshop.dialects import DIALECTS, Session
from workshop.packets import carried, fragment, gtpu, tcp, udp

_RADIO, _CORE, _PHONE, _SERVER = "192.0.2.1", "192.0.2.2", "10.45.0.2", "198.51.100.7"
_TEID, _INNER = 32, 36  # offsets in a G-PDU
_PER_SECOND = 20_000

Fields = dict[int, NDArray[np.int64]]  # by offset: a big-endian word for each round


def _write(
    path: Path,
    packets: int,
    frames: list[bytes],
    fields: Callable[[NDArray[np.int64]], list[Fields]],
) -> Path:
    """The frames in turn, again and again."""
    rounds = np.arange(packets // len(frames))
    blocks = []
    for place, (frame, own) in enumerate(zip(frames, fields(rounds), strict=True)):
        record = struct.pack("<4I", 0, 0, len(frame), len(frame)) + frame
        block = np.tile(np.frombuffer(record, np.uint8), (len(rounds), 1))
        time = np.divmod((rounds * len(frames) + place) * (10**6 // _PER_SECOND), 10**6)
        block[:, :8] = np.column_stack([time[0] + 1_700_000_000, time[1]]).astype("<u4").view("u1")
        for at, words in own.items():
            block[:, 16 + at : 20 + at] = words.astype(">u4")[:, None].view("u1")
        blocks.append(block)
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101))
        np.hstack(blocks).tofile(file)
    return path


def _exchanges(path: Path, packets: int, tunnels: int, flows: int) -> Path:
    """Tiny datagrams, each answered."""
    up = carried(_RADIO, _CORE, gtpu(1, udp(_PHONE, _SERVER, 1, 443, bytes(8))))
    down = carried(_CORE, _RADIO, gtpu(1, udp(_SERVER, _PHONE, 443, 1, bytes(8))))

    def fields(n: NDArray[np.int64]) -> list[Fields]:
        who, port = n % flows % tunnels, 1024 + n % flows // tunnels
        phone, server, payload = 0x0A000001 + who, 0x5DB80000 + n % flows % 4999, _INNER + 28
        return [
            {
                _TEID: 1 + who,
                _INNER + 12: phone,
                _INNER + 16: server,
                _INNER + 20: port << 16 | 443,
                payload: n,
            },
            {
                _TEID: 1 + who,
                _INNER + 12: server,
                _INNER + 16: phone,
                _INNER + 20: 443 << 16 | port,
                payload: n,
            },
        ]

    return _write(path, packets, [up, down], fields)


def _signalling(path: Path, packets: int) -> Path:
    """GTPv2-C sessions, set up and deleted."""
    dialect, mark = DIALECTS["gtpv2"], 0x51525354
    session = Session(
        _RADIO, _CORE, mark, mark, _RADIO, _CORE, mark, mark, _PHONE, "001010000000001"
    )
    steps = [
        (side, kind)
        for kind in (dialect.CREATE, dialect.DELETE)
        for side in (dialect.ask, dialect.accept)
    ]
    frames = [side(session, kind, 1) for side, kind in steps]

    def fields(n: NDArray[np.int64]) -> list[Fields]:
        return [
            {36: (2 * n + place // 2) % (1 << 23) << 8}
            | {at: n + 1 for at in range(len(frame)) if frame.startswith(mark.to_bytes(4), at)}
            for place, frame in enumerate(frames)
        ]

    return _write(path, packets, frames, fields)


def _fragments(path: Path, packets: int) -> Path:
    whole = carried(_RADIO, _CORE, gtpu(1, udp(_PHONE, _SERVER, 5000, 443, bytes(1460))))
    first, last = fragment(whole, 0, 1200), fragment(whole, 1200)

    def fields(n: NDArray[np.int64]) -> list[Fields]:
        return [{4: n % 65536 << 16 | 0x2000, _INNER + 28: n}, {4: n % 65536 << 16 | 150}]

    return _write(path, packets, [first, last], fields)


def flood(path: Path, packets: int) -> Path:
    """A SYN from each of as many forged sources."""
    frame = carried(_RADIO, _CORE, gtpu(1, tcp(_PHONE, _SERVER, 40_000, 80, 2, 0)))
    return _write(path, packets, [frame], lambda n: [{_INNER + 12: n * 2654435761, _INNER + 24: n}])


def _attackers(path: Path, packets: int) -> Path:
    """Broken GTP between many pairs of hosts, each of which is an incident."""
    frame = carried(_RADIO, _CORE, b"\x50" + bytes(20))

    def fields(n: NDArray[np.int64]) -> list[Fields]:
        return [{12: 0x0B000000 + n % 10_000, 16: 0x0C000000 + n % 10_000, _TEID: n}]

    return _write(path, packets, [frame], fields)


KINDS: dict[str, Callable[[Path, int], Path]] = {
    "tiny packets": lambda path, packets: _exchanges(path, packets, 1000, 5000),
    "a million flows": lambda path, packets: _exchanges(path, packets, 5000, 1_000_000),
    "100,000 tunnels": lambda path, packets: _exchanges(path, packets, 100_000, 100_000),
    "all signalling": _signalling,
    "all fragments": _fragments,
    "all attack": flood,
    "10,000 attacks at once": _attackers,
}
