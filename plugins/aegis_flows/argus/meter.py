"""Add packets to the records from which Argus's columns are made. Times are microseconds."""

import numpy as np

from aegis_core.capture import Packets, is_icmp
from aegis_core.capture.records import ACK, FIN, RST, SYN
from aegis_core.kernels import Bytes, Record, Records, be16, inline, kernel, u8
from aegis_flows.packets import (
    ETHERNET_HEADER,
    has_header,
    has_own_frame,
    header_size,
    is_tcp,
    metered,
    payload_size,
)
from aegis_flows.tracking import FORWARD, Steps

# What a TCP connection has shown, a bit for each. The highest is its state.
REQUESTED, ACCEPTED, CONNECTED, FINISHED, RESET = 1, 2, 4, 8, 16
_VLAN_TAGS = (0x8100, 0x88A8)
_WINDOW_SCALE = 3

# These count from 0 in each flow. The rest lasts as long as the connection.
_COUNTS = [
    *((name, "i8", (2,)) for name in ("bytes", "payload")),
    *((name, "u4", (2,)) for name in ("packets", "losses")),
    *((name, "i8") for name in ("first", "last")),
]
RECORD = np.dtype(
    [
        *_COUNTS,
        ("sent_at", "i8", (2,)),
        *((name, "i8") for name in ("syn_ack", "ack_data")),
        *((name, "u4", (2,)) for name in ("base", "reached", "counted_from", "data_end")),
        *((name, "u2", (2,)) for name in ("window", "vlan")),
        *((name, "u1", (2,)) for name in ("seen", "numbered", "tagged", "ttl", "tos", "scale")),
        *((name, "u1") for name in ("shown", "icmp_type", "icmp_code")),
        *((name, "?") for name in ("continued", "several")),
    ],
    align=True,
)


@kernel
def count(start: int, stop: int, packets: Packets, steps: Steps, records: Records) -> None:
    for index in range(start, stop):
        place, side = steps.place[index], int(steps.side[index])
        if not place:
            continue
        layer, frame, record = metered(packets, index), packets.frames[index], records[place]
        if steps.flow[index] == packets.first_row + index:
            records[place] = records[steps.former[index]]
            _begin(record, steps.former[index] != 0)
        record.several |= record.seen[0] or record.seen[1]
        record.last = max(record.last, steps.age[index])
        if side == FORWARD and not record.packets[FORWARD]:
            record.first = record.last  # Argus does not time the replies that come before it
        record.packets[side] += 1
        if has_own_frame(packets, index):
            record.bytes[side] += frame.wire
            if be16(packets.data, frame.offset + 12) in _VLAN_TAGS:
                record.tagged[side], record.vlan[side] = 1, be16(packets.data, frame.offset + 14)
        else:
            record.bytes[side] += ETHERNET_HEADER + layer.length
        record.ttl[side], record.tos[side] = layer.ttl, layer.tos
        if is_tcp(layer):
            _follow_tcp(record, side, packets.data, layer, frame.moment // 1000)
        elif is_icmp(layer) and has_header(layer) and not (side and record.seen[0]):
            record.icmp_type, record.icmp_code = layer.source_port, layer.target_port
        record.seen[side] = 1


@inline
def _begin(record: Record, continued: bool) -> None:
    record.continued, record.first, record.last = continued, 0, 0
    for side in range(2):
        record.bytes[side] = record.payload[side] = record.packets[side] = record.losses[side] = 0
        record.counted_from[side] = record.reached[side]
        record.base[side] = record.data_end[side] or record.base[side]


@inline
def _follow_tcp(record: Record, side: int, data: Bytes, layer: Record, now: int) -> None:
    flags, header = layer.tcp_flags, header_size(data, layer)
    size = payload_size(layer, header)
    if flags & SYN:
        record.scale[side] = _window_scale(data, layer, header)
    if not record.several or (layer.window and not flags & (FIN | RST)):
        record.window[side] = 0 if flags & RST else layer.window

    end = layer.sequence + size + (flags & (SYN | FIN) != 0) & 0xFFFFFFFF
    if size:
        record.data_end[side] = layer.sequence + size
    if not record.numbered[side]:
        if layer.sequence or not record.several:
            record.numbered[side], record.reached[side] = 1, end
            record.base[side] = layer.sequence - (not (record.several or flags & SYN))
            record.counted_from[side] = end - size
            record.payload[side] += size
    elif not flags & RST:
        if 0 < (end - record.reached[side]) & 0xFFFFFFFF < 1 << 31:
            record.reached[side] = end
            record.payload[side] += size + (flags & FIN != 0)
        elif size or flags & SYN:
            record.losses[side] += 1

    _shake_hands(record, flags, abs(now - record.sent_at[1 - side]))
    record.sent_at[side] = now


@inline
def _shake_hands(record: Record, flags: int, waited: int) -> None:
    if flags & RST:
        shows = RESET
    elif flags & SYN and not flags & FIN:
        shows = ACCEPTED if flags & ACK else REQUESTED
    else:
        shows = FINISHED if flags & FIN else CONNECTED
    if shows == ACCEPTED and record.shown == REQUESTED:
        record.syn_ack = waited
    elif shows == CONNECTED and record.shown == REQUESTED | ACCEPTED:
        record.ack_data = waited
    record.shown |= shows


@inline
def _window_scale(data: Bytes, layer: Record, header: int) -> int:
    at, stop = layer.transport + 20, min(layer.transport + header, layer.stop)
    while at + 3 <= stop and u8(data, at):
        if u8(data, at) == _WINDOW_SCALE:
            return min(u8(data, at + 2), 14)
        at += 1 if u8(data, at) == 1 else max(2, u8(data, at + 1))
    return 0
