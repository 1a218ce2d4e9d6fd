"""Cut flows into slices, one for each period in which the side that opened the flow sent anything.

Only that side's packets belong to a slice, so a victim that answers can never be accused.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_behaviour.probes import note
from aegis_core.capture import Packets, flow_key, flow_side, is_icmp, source_key, target_key
from aegis_core.capture.records import ACK, FIN, ICMP, RST, SYN, TCP, UDP
from aegis_core.kernels import (
    Page,
    Record,
    Table,
    claim,
    enter,
    entry_of,
    inline,
    is_open,
    kernel,
    mix,
    must_review,
)

# How a flow began, as far as the tap saw.
ASKING, MIDSTREAM, STRAY_FLAGS, ANSWERING = range(4)
PROBE_PACKETS = 4
_SMALL_WINDOW = 256
_SERVICE_PORTS = 1024

_LIFE = [
    ("began", "i8"),
    ("sent_bytes", "i8"),
    ("reply_bytes", "i8"),
    ("sent_packets", "i4"),
    ("replies", "i4"),
    ("messages", "i4"),  # packets with data
    ("answers", "i4"),  # replies with data
    ("opening", "u1"),
    ("established", "?"),  # the opener acknowledged something
    ("refused", "?"),
    ("closed", "?"),
]
FLOW = [*_LIFE, ("row", "i8"), ("place", "i4"), ("opener", "u1"), ("fruitful", "?")]
SLICE = [
    *_LIFE,
    *((name, "i8") for name in ("flow", "tunnel", "source", "target", "neighbourhood", "host")),
    *((name, "i8") for name in ("first", "last", "bytes")),
    *(
        (name, "i4")
        for name in ("packets", "data_packets", "syns", "small_windows", "longest", "shortest")
    ),
    ("port", "u2"),
    ("protocol", "u1"),
    ("from_service", "?"),
    ("forged", "?"),
]


class Context(NamedTuple):
    ignored: NDArray[np.bool_]
    forged: NDArray[np.bool_]
    network: NDArray[np.uint8]
    identity: NDArray[np.int64]  # tells apart subscribers who hold the same address


@kernel
def cut(
    start: int,
    packets: Packets,
    context: Context,
    flows: Table,
    probes: Table,
    page: Page,
    keys: NDArray[np.int64],
) -> int:
    """Return the frame at which the slices are due for review, or the number of frames."""
    first_row, _, frames, outers, gtps, inners, _ = packets
    for index in range(start, len(frames)):
        row, moment = first_row + index, frames[index].moment
        if must_review(page, row, frames[index].clock):
            return index
        tunnelled = gtps[index].present
        layer = inners[index] if tunnelled else outers[index]
        if (
            context.ignored[index]
            or not layer.version
            or (layer.fragment and not (tunnelled or layer.completes))
        ):
            continue
        key = mix(flow_key(flows.salt, layer), context.network[index] + 1 if tunnelled else 0)
        flow = flows.entries[claim(flows, key)]
        side, opening = flow_side(layer), _opening(layer)
        if not flow.began or (opening == ASKING and _starts_anew(flow, layer, side)):
            _begin(flow, layer, side, opening, moment)

        if side != flow.opener:
            _count_reply(flow, layer)
            if page.records[flow.place].row != flow.row:
                flow.place = entry_of(page, flow.row)
        else:
            if not is_open(page, flow.place, flow.row):
                flow.place, flow.row = enter(page, row), row
                piece = page.records[flow.place]
                _describe(piece, layer, key, context.identity[index], flows.salt, moment)
                piece.tunnel = tunnelled * mix(
                    target_key(flows.salt, outers[index]), gtps[index].teid
                )
                piece.forged = context.forged[index]
                if not flow.sent_packets and flow.opening in (ASKING, STRAY_FLAGS):
                    note(probes, piece, False)
            _count_sent(flow, page.records[flow.place], layer, moment)
            keys[index] = flow.row
        if flow.place:
            _carry_over(flow, page.records[flow.place])
            if not flow.fruitful and flow.opening == ASKING and _is_fruitful(flow, layer):
                flow.fruitful = True
                note(probes, page.records[flow.place], True)
    return len(frames)


@inline
def _is_fruitful(flow: Record, layer: Record) -> bool:
    if layer.protocol == TCP:
        return bool(flow.messages)
    return bool(flow.sent_packets > PROBE_PACKETS or (flow.answers and layer.protocol == UDP))


@inline
def _opening(layer: Record) -> int:
    if not layer.has_transport:
        return MIDSTREAM
    if is_icmp(layer):
        requests = (8, 13, 15, 17) if layer.protocol == ICMP else (128, 128, 128, 139)
        return ASKING if layer.source_port in requests else ANSWERING
    if layer.protocol != TCP:
        return ASKING
    flags = layer.tcp_flags
    if flags & RST or flags & (SYN | ACK) == SYN | ACK:
        return ANSWERING
    return MIDSTREAM if flags & ACK else ASKING if flags & SYN else STRAY_FLAGS


@inline
def _starts_anew(flow: Record, layer: Record, side: int) -> bool:
    """A request outranks whatever was seen before it, unless that was a request too."""
    if flow.opening != ASKING:
        return bool(layer.protocol == TCP or is_icmp(layer))
    return bool(layer.protocol == TCP and flow.established and flow.closed and side == flow.opener)


@inline
def _begin(flow: Record, layer: Record, side: int, opening: int, moment: int) -> None:
    # In the middle of a connection, the client is the end with the higher port.
    from_server = opening == MIDSTREAM and layer.source_port < min(
        layer.target_port, _SERVICE_PORTS
    )
    flow.opener, flow.opening, flow.began = side ^ int(from_server), opening, moment
    flow.sent_bytes = flow.reply_bytes = flow.sent_packets = flow.replies = 0
    flow.messages = flow.answers = flow.row = flow.place = 0
    flow.established = flow.refused = flow.closed = flow.fruitful = False


@inline
def _count_reply(flow: Record, layer: Record) -> None:
    flow.refused |= layer.tcp_flags & RST != 0 and not flow.replies
    flow.closed |= layer.tcp_flags & (FIN | RST) != 0
    flow.replies += flow.replies < 1 << 30
    flow.answers += layer.payload_length > 1 and flow.answers < 1 << 30  # one byte is a keep-alive
    flow.reply_bytes += layer.payload_length


@inline
def _count_sent(flow: Record, piece: Record, layer: Record, moment: int) -> None:
    size, flags = layer.payload_length, layer.tcp_flags
    flow.sent_packets += flow.sent_packets < 1 << 30
    flow.sent_bytes += size
    flow.established |= flags & (ACK | SYN | RST) == ACK
    flow.closed |= flags & (FIN | RST) != 0
    piece.last = max(piece.last, moment)
    piece.packets += 1
    piece.bytes += size
    piece.syns += flags & SYN != 0
    piece.small_windows += flags & (ACK | SYN | RST) == ACK and layer.window < _SMALL_WINDOW
    if size:
        piece.shortest = min(piece.shortest, size) if piece.data_packets else size
        piece.longest = max(piece.longest, size)
        piece.data_packets += 1
        flow.messages += flow.messages < 1 << 30


@inline
def _describe(
    piece: Record, layer: Record, flow: int, identity: int, salt: int, moment: int
) -> None:
    piece.flow, piece.first = flow, moment
    piece.source, piece.target = mix(source_key(salt, layer), identity), target_key(salt, layer)
    piece.neighbourhood = mix(layer.target_high, layer.target_low >> 8 if layer.version == 4 else 0)
    piece.host = layer.target_low
    piece.protocol = (
        ICMP if is_icmp(layer) else layer.protocol if layer.protocol in (TCP, UDP) else 0
    )
    piece.port = 0 if is_icmp(layer) else layer.target_port
    piece.from_service = not is_icmp(layer) and layer.source_port < _SERVICE_PORTS


@inline
def _carry_over(flow: Record, piece: Record) -> None:
    piece.began, piece.opening = flow.began, flow.opening
    piece.sent_bytes, piece.sent_packets = flow.sent_bytes, flow.sent_packets
    piece.reply_bytes, piece.replies = flow.reply_bytes, flow.replies
    piece.messages, piece.answers = flow.messages, flow.answers
    piece.established, piece.refused, piece.closed = flow.established, flow.refused, flow.closed
