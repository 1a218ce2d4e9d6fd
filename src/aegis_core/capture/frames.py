"""Decode frames that need no memory of other frames, so any share can run on any core."""

from aegis_core.capture import links
from aegis_core.capture.gtpu import read_gtp_u
from aegis_core.capture.ip import read_ip
from aegis_core.capture.records import (
    CUT_SHORT,
    ENCRYPTED,
    ESP,
    NESTED,
    NO_PACKET,
    NOT_A_PACKET,
    UDP,
    UNSUPPORTED_LINK,
)
from aegis_core.kernels import Bytes, Record, Records, be32, inline, kernel

MOST_LAYERS = 32
_NAT_TRAVERSAL_PORT = 4500


@kernel
def decode_frames(
    start: int,
    stop: int,
    data: Bytes,
    frames: Records,
    outer: Records,
    gtp: Records,
    inner: Records,
) -> None:
    for row in range(start, stop):
        frame = frames[row]
        if frame.link == NOT_A_PACKET:
            frame.blind = NO_PACKET
            continue
        captured = frame.offset + frame.captured
        at, kind = links.enter_link(data, frame.offset, captured, frame.link)
        frame.blind = descend(
            data, at, captured, frame.offset + frame.wire, kind, outer[row], gtp[row], inner[row]
        )


@kernel
def descend(
    data: Bytes, at: int, stop: int, end: int, kind: int, outer: Record, gtp: Record, inner: Record
) -> int:
    """Decode from something of type `kind` down to the subscriber's packet.

    Return why the frame cannot be judged, or 0.
    """
    for _ in range(MOST_LAYERS):
        if kind == links.OTHER:
            return 0
        if kind == links.CUT:
            return CUT_SHORT
        if kind == links.UNSUPPORTED:
            return UNSUPPORTED_LINK
        if kind not in (links.IPV4, links.IPV6):
            at, kind = links.step(data, at, stop, kind)
            continue
        status = read_ip(data, at, stop, end, outer)
        if status or outer.fragment:
            return status
        at, kind = links.enter_mirror(data, outer)
        if kind == links.OTHER:
            return open_datagram(data, outer, gtp, inner)
        stop, end = outer.payload_stop, outer.payload + outer.payload_length
    return NESTED


@inline
def open_datagram(data: Bytes, outer: Record, gtp: Record, inner: Record) -> int:
    if outer.protocol == ESP or _is_esp_in_udp(data, outer):
        return ENCRYPTED
    return read_gtp_u(data, outer, gtp, inner)


@inline
def _is_esp_in_udp(data: Bytes, layer: Record) -> bool:
    """Key exchange shares the port, and starts with four zero bytes (RFC 3948)."""
    on_port = layer.source_port == _NAT_TRAVERSAL_PORT or layer.target_port == _NAT_TRAVERSAL_PORT
    readable = layer.payload + 8 <= layer.payload_stop
    return bool(layer.protocol == UDP and on_port and readable and be32(data, layer.payload))
