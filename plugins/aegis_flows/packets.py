"""What a meter reads from one packet."""

from aegis_core.capture import Packets, flow_side, is_icmp
from aegis_core.capture.records import ACK, G_PDU, ICMP, SCTP, SYN, TCP, UDP
from aegis_core.kernels import Bytes, Record, be16, inline, u8

ETHERNET_HEADER = 14
_ETHERNET, _DNS, _UNREACHABLE = 1, 53, 3
_MOST_TAG_BYTES = 19  # anything longer before the IP header is a mirror's wrapper


@inline
def is_tunnelled(packets: Packets, index: int) -> bool:
    return bool(packets.gtp[index].message_type == G_PDU and packets.inner[index].version)


@inline
def metered(packets: Packets, index: int) -> Record:
    """The subscriber's packet if the frame has one, or else the frame's own."""
    return packets.inner[index] if is_tunnelled(packets, index) else packets.outer[index]


@inline
def has_own_frame(packets: Packets, index: int) -> bool:
    """Whether the Ethernet frame is that of the metered packet, and not of a wrapper."""
    frame = packets.frames[index]
    tags = packets.outer[index].start - frame.offset - ETHERNET_HEADER
    plain = frame.link == _ETHERNET and tags <= _MOST_TAG_BYTES
    return bool(plain and not is_tunnelled(packets, index))


@inline
def has_header(layer: Record) -> bool:
    """The fragment that completes a datagram describes a header that it does not carry."""
    return bool(layer.has_transport and not layer.fragment_offset)


@inline
def is_tcp(layer: Record) -> bool:
    return bool(layer.protocol == TCP and has_header(layer))


@inline
def flags_of(layer: Record) -> int:
    return int(layer.tcp_flags) if is_tcp(layer) else 0


@inline
def header_size(data: Bytes, layer: Record) -> int:
    if not has_header(layer):
        return 0
    if layer.protocol != TCP:
        return 12 if layer.protocol == SCTP else 8
    return max(20, 4 * (u8(data, layer.transport + 12) >> 4)) if _shows_size(layer) else 20


@inline
def _shows_size(layer: Record) -> bool:
    return bool(layer.transport + 12 < layer.stop)


@inline
def payload_size(layer: Record, header: int) -> int:
    if layer.fragment:
        return int(max(0, layer.start + layer.length - layer.transport - header))
    return int(layer.payload_length)


@inline
def request_type(layer: Record) -> int:
    """For ICMP that comes in pairs, the type of the request. Otherwise -1."""
    kind = int(layer.source_port)
    if layer.protocol == ICMP:
        return 8 if kind in (0, 8) else kind - 1 | 1 if 13 <= kind <= 18 else -1
    return 128 if is_icmp(layer) and kind in (128, 129) else -1


@inline
def exchange_of(data: Bytes, layer: Record) -> int:
    """A number that an ICMP or DNS request shares with its reply alone. Otherwise 0."""
    if not has_header(layer):
        return 0
    if not is_icmp(layer):
        dns = layer.protocol == UDP and _DNS in (int(layer.source_port), int(layer.target_port))
        return be16(data, layer.payload) if dns and layer.payload + 2 <= layer.payload_stop else 0
    if request_type(layer) >= 0:
        return int(request_type(layer) << 32 | layer.sequence)
    # An error stands alone, by the port that it quotes.
    quotes = layer.protocol == ICMP and layer.source_port == _UNREACHABLE
    port = (
        be16(data, layer.payload + 22) if quotes and layer.payload + 24 <= layer.payload_stop else 0
    )
    return int(~(flow_side(layer) << 32 | layer.source_port << 24 | layer.target_port << 16 | port))


@inline
def is_answer(layer: Record) -> bool:
    if has_header(layer) and request_type(layer) >= 0:
        return bool(request_type(layer) != layer.source_port)
    return flags_of(layer) & (SYN | ACK) == SYN | ACK
