"""Read IP and transport headers, outside a tunnel or inside it.

`stop` ends the captured bytes and `end` the bytes that were on the wire. A header that crosses
`stop` is cut; only one that crosses `end` is broken.
"""

from aegis_core.capture.addresses import MAPPED
from aegis_core.capture.records import BROKEN_IP, CUT_SHORT, ICMP, ICMPV6, SCTP, TCP, UDP
from aegis_core.kernels import Bytes, Record, be16, be32, be64, inline, kernel, u8

_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _OPTIONS = 0, 43, 44, 51, 60


@kernel
def read_ip(data: Bytes, at: int, stop: int, end: int, layer: Record) -> int:
    """Fill `layer`, and return 0, CUT_SHORT or BROKEN_IP."""
    if at >= stop:
        return CUT_SHORT if at < end else BROKEN_IP
    version = u8(data, at) >> 4
    fixed = 20 if version == 4 else 40
    if version not in (4, 6) or at + fixed > end:
        return BROKEN_IP
    if at + fixed > stop:
        return CUT_SHORT
    # Segmentation offload leaves the length 0 in captures taken on the sender.
    if version == 4:
        header, length = 4 * (u8(data, at) & 15), be16(data, at + 2) or end - at
        if header < 20 or length < header or at + header > end:
            return BROKEN_IP
        _read_ipv4(data, at, layer)
    else:
        header, length = 40, 40 + be16(data, at + 4)
        _read_ipv6(data, at, layer)
    layer.version = version
    layer.start = at
    layer.length = min(length, 1 << 30)
    end = min(end, at + layer.length)
    layer.stop = stop = min(stop, end)
    layer.transport = at + header
    if version == 6:
        _skip_extensions(data, stop, layer)
    layer.fragment = layer.fragment_offset > 0 or layer.ip_flags & 1 != 0
    return read_transport(data, min(layer.transport, end), stop, end, layer)


@inline
def _read_ipv4(data: Bytes, at: int, layer: Record) -> None:
    layer.tos = u8(data, at + 1)
    layer.identification = be16(data, at + 4)
    layer.ip_flags = u8(data, at + 6) >> 5
    layer.fragment_offset = 8 * (be16(data, at + 6) & 0x1FFF)
    layer.ttl = u8(data, at + 8)
    layer.protocol = u8(data, at + 9)
    layer.source_high = layer.target_high = 0
    layer.source_low = MAPPED | be32(data, at + 12)
    layer.target_low = MAPPED | be32(data, at + 16)


@inline
def _read_ipv6(data: Bytes, at: int, layer: Record) -> None:
    layer.tos = be16(data, at) >> 4 & 0xFF
    layer.identification = layer.ip_flags = layer.fragment_offset = 0
    layer.protocol = u8(data, at + 6)
    layer.ttl = u8(data, at + 7)
    layer.source_high, layer.source_low = be64(data, at + 8), be64(data, at + 16)
    layer.target_high, layer.target_low = be64(data, at + 24), be64(data, at + 32)


@inline
def _skip_extensions(data: Bytes, stop: int, layer: Record) -> None:
    at = layer.transport
    while at + 8 <= stop and not layer.fragment_offset:
        if layer.protocol in (_HOP_BY_HOP, _ROUTING, _OPTIONS):
            size = 8 + 8 * u8(data, at + 1)
        elif layer.protocol == _AUTHENTICATION:
            size = 8 + 4 * u8(data, at + 1)
        elif layer.protocol == _FRAGMENT:
            size = 8
            layer.fragment_offset = be16(data, at + 2) & 0xFFF8
            layer.ip_flags = u8(data, at + 3) & 1
            layer.identification = be32(data, at + 4)
        else:
            break
        layer.protocol = u8(data, at)
        at += size
    layer.transport = at


@inline
def _header_size(protocol: int) -> int:
    if protocol == TCP:
        return 20
    if protocol in (UDP, ICMP, ICMPV6):
        return 8
    return 12 if protocol == SCTP else 0


@inline
def read_transport(data: Bytes, at: int, stop: int, end: int, layer: Record) -> int:
    """Fill the transport fields of `layer`, and return 0 or CUT_SHORT."""
    size = _header_size(layer.protocol)
    if layer.fragment_offset and not layer.completes:
        size = 0
    cut = size > 0 and stop < at + size <= end
    layer.has_transport = size > 0 and at + size <= stop
    layer.source_port = layer.target_port = layer.udp_length = layer.tcp_flags = 0
    if not layer.has_transport:
        size = 0
    elif layer.protocol in (ICMP, ICMPV6):
        layer.source_port, layer.target_port = u8(data, at), u8(data, at + 1)
        layer.sequence = be32(data, at + 4)
    else:
        layer.source_port, layer.target_port = be16(data, at), be16(data, at + 2)
        if layer.protocol == UDP:
            layer.udp_length = be16(data, at + 4)
            if layer.udp_length >= 8:
                end = min(end, at + layer.udp_length)
        elif layer.protocol == TCP:
            layer.sequence, layer.acknowledged = be32(data, at + 4), be32(data, at + 8)
            layer.tcp_flags = u8(data, at + 13)
            layer.window = be16(data, at + 14)
            size = max(20, 4 * (u8(data, at + 12) >> 4))
    layer.payload_stop = min(stop, end)
    layer.payload = min(at + size, layer.payload_stop)
    layer.payload_length = max(0, end - at - size)
    return CUT_SHORT if cut else 0
