"""Read a GTP-U header (TS 29.281, section 5) and the packet inside it."""

from aegis_core.capture.ip import read_ip
from aegis_core.capture.records import (
    BAD_EXTENSION,
    BAD_INNER,
    BAD_LENGTH,
    BAD_TYPE,
    BAD_VERSION,
    BROKEN_IP,
    CUT_SHORT,
    G_PDU,
    GTP_U_PORT,
    UDP,
)
from aegis_core.kernels import Bytes, Record, be16, be32, inline, kernel, u8

_TYPES = (1, 2, 26, 31, 253, 254, 255)
_EXTENDED, _NUMBERED, _ANY_OPTION = 4, 2, 7
_SESSION_CONTAINER = 0x85
_SERVICE_PORTS = 1024
_SMALLEST_PACKET = 20


@inline
def is_gtp_u(data: Bytes, layer: Record) -> bool:
    """Whether a datagram is meant as GTP-U, sound or not. Any client may draw port 2152."""
    to_port, from_port = layer.target_port == GTP_U_PORT, layer.source_port == GTP_U_PORT
    at = layer.payload
    if layer.protocol != UDP or not (to_port or from_port):
        return False
    if to_port and from_port:
        return bool(layer.payload_length > 0)
    if at + 8 > layer.payload_stop:
        return False
    kind, length = u8(data, at + 1), be16(data, at + 2)
    spare = layer.payload_length - 8 - length
    # A gateway takes a padded G-PDU from any port, so neither may hide one.
    fits = spare == 0 or (spare > 0 and to_port and kind == G_PDU and length >= _SMALLEST_PACKET)
    signs = int(u8(data, at) >> 4 == 3) + int(kind in _TYPES) + int(fits)
    return signs >= (2 if to_port and layer.source_port >= _SERVICE_PORTS else 3)


@kernel
def read_gtp_u(data: Bytes, outer: Record, gtp: Record, inner: Record) -> int:
    """Fill `gtp` and `inner` if the datagram is GTP-U. Return 0 or CUT_SHORT."""
    if not is_gtp_u(data, outer):
        return 0
    at, stop = outer.payload, outer.payload_stop
    end = at + outer.payload_length
    if stop < at + 8 <= end:
        return CUT_SHORT
    gtp.present = True
    gtp.sequence = gtp.pdu_type = -1
    gtp.payload = stop
    if at + 8 > end:
        gtp.fault = BAD_LENGTH
        return 0
    flags = u8(data, at)
    gtp.message_type = u8(data, at + 1)
    gtp.teid = be32(data, at + 4)
    if flags >> 4 != 3:
        gtp.fault = BAD_VERSION
        return 0
    # Some stacks pad the datagram, so only a length that is too great is wrong.
    if at + 8 + be16(data, at + 2) > end:
        gtp.fault = BAD_LENGTH
    elif gtp.message_type not in _TYPES:
        gtp.fault = BAD_TYPE

    at = _skip_options(data, at, stop, end, gtp) if flags & _ANY_OPTION else at + 8
    if at < 0:
        return 0 if gtp.fault else CUT_SHORT
    gtp.payload = at
    gtp.payload_length = end - at
    if gtp.message_type != G_PDU or at == end:
        return 0
    status = read_ip(data, at, stop, end, inner)
    if not gtp.fault and (status == BROKEN_IP or at + inner.length > end):
        gtp.fault = BAD_INNER  # or no IP at all; only the tunnel's state can tell
    return CUT_SHORT if status == CUT_SHORT else 0


@inline
def _skip_options(data: Bytes, at: int, stop: int, end: int, gtp: Record) -> int:
    """Where the payload starts, or -1 if it cannot be reached."""
    if at + 12 > stop:
        if at + 12 > end:
            gtp.fault = BAD_LENGTH
        return -1
    flags = u8(data, at)
    if flags & _NUMBERED:
        gtp.sequence = be16(data, at + 8)
    kind = u8(data, at + 11) if flags & _EXTENDED else 0
    at += 12
    while kind:
        size = 4 * u8(data, at) if at < stop else 4
        if size == 0 or at + size > end:
            gtp.fault = BAD_EXTENSION
            return -1
        if at + size > stop:
            return -1
        if kind == _SESSION_CONTAINER:
            gtp.pdu_type = u8(data, at + 1) >> 4
        at += size
        kind = u8(data, at - 1)
    return at
