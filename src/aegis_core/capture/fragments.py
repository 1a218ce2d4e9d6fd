"""Follow IP fragments: note what is wrong with them, and put outer datagrams together again."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import links
from aegis_core.capture.addresses import source_key, target_key
from aegis_core.capture.frames import descend, open_datagram
from aegis_core.capture.ip import read_transport
from aegis_core.capture.reader import new_buffer
from aegis_core.capture.records import OVERLAPPING, SECOND, TINY, Packets
from aegis_core.kernels import (
    Bytes,
    Record,
    Records,
    Table,
    claim,
    copy,
    digest,
    inline,
    kernel,
    mix,
    new_table,
    reserve,
)

LARGEST_DATAGRAM = 65535
MOST_PIECES = 256
_TIMEOUT = 30 * SECOND  # as long as Linux waits
_COPY_WITHIN = SECOND // 20
_SMALLEST_SLICE = 128  # no link's MTU forces a fragment before the last one to be smaller
_HEAD = 64
_PIECES, _BYTES, _PAIRS, _END = range(4)

_DATAGRAM = [
    ("row", "i8"),
    ("clock", "i8"),
    ("latest", "i8"),
    ("newest", "i8"),  # its pieces are a list, from this one back
    ("completed_by", "i8"),  # the row
    ("oldest", "i8"),  # where the two rings stood when it began
    ("kept_at", "i8"),
    ("pieces", "i4"),
    ("reach", "i4"),  # how far its pieces run without a hole
    ("size", "i4"),  # known once the last fragment has come
    ("source_port", "u2"),
    ("target_port", "u2"),
    ("fault", "u1"),
]
_PIECE = np.dtype(
    [
        (name, "i8")
        for name in ("row", "earlier", "start", "stop", "kept_at", "kept", "head", "whole")
    ]
)


class _Store(NamedTuple):
    """`pieces` and `kept` are rings; `counters` holds how much has ever been put in each."""

    datagrams: Table
    pieces: Records
    kept: Bytes
    counters: NDArray[np.int64]


class Reassembler:
    def __init__(self) -> None:
        self._store = _Store(
            new_table(1 << 17, _DATAGRAM),
            reserve(1 << 18, _PIECE),
            reserve(32 << 20, np.uint8),
            np.array([1, 0, 0, 0], np.int64),
        )

    def follow(self, packets: Packets) -> Packets:
        """Update the batch's records. Whole datagrams go after its own bytes."""
        count = np.count_nonzero(packets.outer["fragment"])
        if not count and not packets.inner["fragment"].any():
            return packets
        counters = self._store.counters
        size = len(packets.data)
        counters[[_PAIRS, _END]] = 0, size
        pairs = np.empty((2 * packets.size + len(self._store.pieces), 2), np.int64)
        spare = 2 * LARGEST_DATAGRAM + 2 * int(
            packets.outer["length"][packets.outer["fragment"]].sum()
        )
        done = 0
        while done < packets.size:
            if count:
                grown = new_buffer(counters[_END] + min(spare, 2 * size + 2 * LARGEST_DATAGRAM))
                grown[: counters[_END]] = packets.data[: counters[_END]]
                packets = packets._replace(data=grown)
            done = _follow(done, packets, self._store, pairs)
        return packets._replace(pieces=pairs[: counters[_PAIRS]].copy())


@kernel
def _follow(start: int, packets: Packets, store: _Store, pairs: NDArray[np.int64]) -> int:
    """Return the frame at which `data` ran out of room, or the number of frames."""
    salt = store.datagrams.salt
    first_row, data, frames, outers, gtps, inners, _ = packets
    for index in range(start, len(frames)):
        frame, outer, gtp, inner = frames[index], outers[index], gtps[index], inners[index]
        row = first_row + index
        # A mirror's own fragments may hold a fragment, which is then booked in its turn.
        while outer.fragment and not outer.datagram:
            if store.counters[_END] + LARGEST_DATAGRAM > len(data):
                return index
            datagram = _add(store, salt, data, outer, row, frame.clock, pairs)
            if outer.completes:
                frame.blind = _assemble(store, datagram, data, outer, gtp, inner)
        if inner.fragment:
            tunnel = mix(target_key(salt, outer), gtp.teid)
            _add(store, tunnel, data, inner, row, frame.clock, pairs[:0])
    return len(frames)


@kernel
def _add(
    store: _Store,
    scope: int,
    data: Bytes,
    layer: Record,
    row: int,
    clock: int,
    pairs: NDArray[np.int64],
) -> Record:
    """Book one fragment. Its bytes are kept, and `pairs` written, only if there are `pairs`."""
    key = mix(
        mix(target_key(source_key(scope, layer), layer), layer.identification), layer.protocol
    )
    datagram = store.datagrams.entries[claim(store.datagrams, key)]
    at = min(layer.transport, layer.stop)
    start = layer.fragment_offset
    stop = start + max(0, layer.start + layer.length - layer.transport)
    # Two taps may cut one fragment differently, so only whole ones are compared past the head.
    head = digest(key, data, at, min(layer.stop, at + _HEAD))
    whole = digest(key, data, at, layer.stop) if layer.stop - at == stop - start else 0
    awaited = datagram.row and clock - datagram.clock <= _TIMEOUT
    alive = awaited and _is_intact(store, datagram)
    layer.forgotten = awaited and not (alive or datagram.completed_by)
    repeats, replaces, overlaps = False, False, False
    number = datagram.newest if alive else 0
    while number:
        piece = store.pieces[number % len(store.pieces)]
        if piece.start == start and piece.stop == stop:
            same = piece.head == head and (piece.whole == whole or not (piece.whole and whole))
            repeats |= same
            replaces |= not same
        elif piece.start < stop and start < piece.stop:
            overlaps = True
        number = piece.earlier
    # A tap shows a fragment twice within moments. Any later, the identification was used again.
    recent = clock - datagram.clock <= SECOND
    finished = datagram.completed_by != 0
    copied = repeats and clock - datagram.latest <= _COPY_WITHIN
    reused = ((finished or repeats) and not copied) or ((replaces or overlaps) and not recent)
    datagram.latest = clock
    if reused or not alive:
        _restart(store, datagram, row, clock)
        repeats = replaces = overlaps = False

    layer.datagram = datagram.row
    if start == 0 and layer.has_transport:
        datagram.source_port, datagram.target_port = layer.source_port, layer.target_port
    elif start:
        layer.source_port, layer.target_port = datagram.source_port, datagram.target_port
    more = layer.ip_flags & 1
    if replaces or overlaps or stop > LARGEST_DATAGRAM:
        datagram.fault = OVERLAPPING
    elif more and (stop - start < _SMALLEST_SLICE if start == 0 else datagram.pieces >= 64):
        datagram.fault = datagram.fault or TINY
    layer.fragment_fault = datagram.fault

    if datagram.completed_by:
        layer.spare = True
        _pair(store, pairs, row, datagram.completed_by)
    elif datagram.pieces < MOST_PIECES and stop <= LARGEST_DATAGRAM:
        piece = _keep(store, datagram, data, at, layer.stop - at if len(pairs) else 0)
        piece.row, piece.start, piece.stop, piece.head, piece.whole = row, start, stop, head, whole
        if not more:
            datagram.size = stop
        if start <= datagram.reach < stop:
            datagram.reach = _reach(store, datagram, stop, False)
        if 0 < datagram.size <= datagram.reach:
            layer.completes = True
            datagram.completed_by = row
            number = piece.earlier
            while number:
                _pair(store, pairs, store.pieces[number % len(store.pieces)].row, row)
                number = store.pieces[number % len(store.pieces)].earlier
    return datagram


@inline
def _restart(store: _Store, datagram: Record, row: int, clock: int) -> None:
    datagram.oldest, datagram.kept_at = store.counters[_PIECES], store.counters[_BYTES]
    datagram.row, datagram.clock = row, clock
    datagram.newest = datagram.completed_by = datagram.pieces = datagram.size = datagram.reach = 0
    datagram.source_port = datagram.target_port = datagram.fault = 0


@inline
def _is_intact(store: _Store, datagram: Record) -> bool:
    """Whether the rings will still hold all its pieces after one more is added."""
    newer_pieces = store.counters[_PIECES] - datagram.oldest
    newer_bytes = store.counters[_BYTES] - datagram.kept_at
    room = len(store.kept) - 2 * (1 << 20)
    return bool(newer_pieces < len(store.pieces) and newer_bytes < room)


@inline
def _keep(store: _Store, datagram: Record, data: Bytes, at: int, size: int) -> Record:
    counters = store.counters
    room = len(store.kept) - counters[_BYTES] % len(store.kept)
    if size > room:
        counters[_BYTES] += room
    piece = store.pieces[counters[_PIECES] % len(store.pieces)]
    piece.earlier, piece.kept_at, piece.kept = (
        datagram.newest,
        counters[_BYTES] % len(store.kept),
        size,
    )
    copy(data, at, size, store.kept, piece.kept_at)
    datagram.newest = counters[_PIECES]
    datagram.pieces += 1
    counters[_PIECES] += 1
    counters[_BYTES] += size
    return piece


@inline
def _pair(store: _Store, pairs: NDArray[np.int64], row: int, leader: int) -> None:
    if store.counters[_PAIRS] < len(pairs):
        pairs[store.counters[_PAIRS], 0] = row
        pairs[store.counters[_PAIRS], 1] = leader
        store.counters[_PAIRS] += 1


@inline
def _reach(store: _Store, datagram: Record, reach: int, captured: bool) -> int:
    """How far the pieces run on from `reach` without a hole: on the wire, or as captured."""
    grew = True
    while grew:
        grew, number = False, datagram.newest
        while number:
            piece = store.pieces[number % len(store.pieces)]
            stop = piece.start + piece.kept if captured else piece.stop
            if piece.start <= reach < stop:
                reach, grew = stop, True
            number = piece.earlier
    return reach


@inline
def _assemble(
    store: _Store, datagram: Record, data: Bytes, outer: Record, gtp: Record, inner: Record
) -> int:
    at = store.counters[_END]
    number = datagram.newest
    while number:  # newest first, so the first copy of a byte wins
        piece = store.pieces[number % len(store.pieces)]
        size = max(0, min(piece.kept, datagram.size - piece.start))
        copy(store.kept, piece.kept_at, size, data, at + piece.start)
        number = piece.earlier
    stop = at + min(datagram.size, _reach(store, datagram, 0, True))
    store.counters[_END] += datagram.size
    end = at + datagram.size
    status = read_transport(data, at, stop, end, outer)
    if status:
        return status
    mirrored, kind = links.enter_mirror(data, outer)
    if kind == links.OTHER:
        return open_datagram(data, outer, gtp, inner)
    outer.completes, outer.datagram, outer.fragment_fault = False, 0, 0
    return descend(data, mirrored, stop, end, kind, outer, gtp, inner)
