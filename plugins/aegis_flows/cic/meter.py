"""Add packets to the sums from which CICFlowMeter's columns are made. Times are microseconds."""

from typing import NamedTuple

import numpy as np

from aegis_core.capture import Packets
from aegis_core.capture.records import FIN, PSH, TCP, UDP
from aegis_core.kernels import Record, Records, inline, kernel
from aegis_flows.packets import (
    flags_of,
    has_own_frame,
    header_size,
    is_tcp,
    metered,
    payload_size,
)
from aegis_flows.tracking import BACKWARD, FORWARD, Steps

# The series that a flow keeps. There is one of LENGTHS and one of SIDE_GAPS for each side.
LENGTHS, SIDE_GAPS, GAPS, ACTIVE, IDLE = 0, 2, 4, 5, 6
URG = 32
_PAUSE = 1_000_000  # ends a bulk or a subflow
_IDLE_AFTER = 5_000_000
_SMALLEST_BULK = 4  # packets
_SMALLEST_FRAME = 46  # bytes after the Ethernet header

RECORD = np.dtype(
    [
        *((name, "i8", (7,)) for name in ("total", "squares")),
        *((name, "u4", (7,)) for name in ("count", "least", "most")),
        *((name, "u4") for name in ("last", "active_from", "pauses", "data_packets")),
        *((name, "u4", (2,)) for name in ("side_last", "pushes", "urgents")),
        ("flags", "u4", (8,)),
        ("headers", "i8", (2,)),
        ("bulk_bytes", "i8", (2,)),
        ("run_bytes", "i8"),  # a run is payload going one way; a long enough one is a bulk
        *((name, "u4", (2,)) for name in ("bulks", "bulk_packets", "bulk_time")),
        *((name, "u4") for name in ("run_packets", "run_from", "run_last", "first_length")),
        *((name, "u2", (2,)) for name in ("first_window", "open_window", "last_window")),
        *((name, "u1") for name in ("run_side", "first_flags", "least_header", "windows")),
    ],
    align=True,
)


class Quirks(NamedTuple):
    """The part of a dialect that must be applied packet by packet."""

    first_side: int  # -1 for the side that sent it
    counts_padding: bool
    always_pads: bool
    only_tcp_and_udp: bool
    udp_header: int
    bulk_is_backward: bool
    closing_fin_is_active: bool


@kernel
def count(
    quirks: Quirks, start: int, stop: int, packets: Packets, steps: Steps, records: Records
) -> None:
    for index in range(start, stop):
        place, side = steps.place[index], int(steps.side[index])
        if not place:
            continue
        layer, record = metered(packets, index), records[place]
        flags = flags_of(layer)
        header, length = _sizes(quirks, packets, index, layer)
        if steps.flow[index] == packets.first_row + index:
            records[place] = records[0]
            record.first_flags, record.first_length = flags, length
            side = side if quirks.first_side < 0 else quirks.first_side
        else:
            _pass_time(record, steps.age[index], quirks.closing_fin_is_active and flags & FIN != 0)

        if record.count[LENGTHS + side]:
            _note(record, SIDE_GAPS + side, record.last - record.side_last[side])
        record.side_last[side] = record.last
        if side == FORWARD:
            record.least_header = (
                min(record.least_header, header) if record.count[LENGTHS] else header
            )
            record.data_packets += length > 0
        _note(record, LENGTHS + side, length)
        record.headers[side] += header
        if is_tcp(layer):
            _note_tcp(record, side, flags, layer.window)
        if length:
            _extend_run(record, BACKWARD if quirks.bulk_is_backward else side, length)


@inline
def _sizes(quirks: Quirks, packets: Packets, index: int, layer: Record) -> tuple[int, int]:
    if quirks.only_tcp_and_udp and layer.protocol not in (TCP, UDP):
        return 0, 0
    header = header_size(packets.data, layer)
    length = payload_size(layer, header)
    if quirks.always_pads:
        length += max(0, _SMALLEST_FRAME - layer.length)
    elif quirks.counts_padding and has_own_frame(packets, index):
        frame = packets.frames[index]
        length += min(max(0, frame.offset + frame.wire - layer.start - layer.length), 1 << 16)
    return quirks.udp_header if header and layer.protocol == UDP else header, length


@inline
def _note(record: Record, series: int, value: int) -> None:
    record.least[series] = min(record.least[series], value) if record.count[series] else value
    record.most[series] = max(record.most[series], value)
    record.count[series] += 1
    record.total[series] += value
    record.squares[series] += value * value


@inline
def _pass_time(record: Record, age: int, stays_active: bool) -> None:
    gap = max(0, age - record.last)  # a packet out of order comes with the one before it
    _note(record, GAPS, gap)
    record.pauses += gap > _PAUSE
    if gap > _IDLE_AFTER and not stays_active:
        if record.last > record.active_from:
            _note(record, ACTIVE, record.last - record.active_from)
        _note(record, IDLE, gap)
        record.active_from = age
    record.last += gap


@inline
def _note_tcp(record: Record, side: int, flags: int, window: int) -> None:
    for bit in range(8):
        record.flags[bit] += flags >> bit & 1
    record.pushes[side] += flags & PSH != 0
    record.urgents[side] += flags & URG != 0
    if not record.windows >> side & 1:
        record.windows |= 1 << side
        record.first_window[side] = window
    record.open_window[side] = record.open_window[side] or window
    record.last_window[side] = window


@inline
def _extend_run(record: Record, side: int, length: int) -> None:
    now = record.last
    if not record.run_packets or side != record.run_side or now - record.run_last > _PAUSE:
        record.run_side, record.run_from = side, now
        record.run_packets = record.run_bytes = 0
    record.run_packets += 1
    record.run_bytes += length
    record.run_last = now
    if record.run_packets >= _SMALLEST_BULK:  # book what the bulk has gained
        begins = record.run_packets == _SMALLEST_BULK
        record.bulks[side] += begins
        record.bulk_packets[side] += _SMALLEST_BULK if begins else 1
        record.bulk_bytes[side] += record.run_bytes
        record.bulk_time[side] += now - record.run_from
        record.run_bytes, record.run_from = 0, now
