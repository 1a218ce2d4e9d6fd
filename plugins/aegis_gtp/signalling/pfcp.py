"""PFCP (TS 29.244)."""

from aegis_core.kernels import Bytes, Record, be16, be24, be32, be64, inline, kernel, mix, u8
from aegis_gtp.signalling import message as m

_CREATE_PDR, _CREATE_FAR, _CAUSE, _SOURCE, _F_TEID, _NETWORK, _DESTINATION = (
    1,
    3,
    19,
    20,
    21,
    22,
    42,
)
_PDR_ID, _F_SEID, _NODE_ID, _OUTER_HEADER, _UE_ADDRESS, _RECOVERY = 56, 57, 60, 84, 93, 96
_FAR_ID, _PDN_TYPE, _USER_ID, _DNN = 108, 113, 141, 159
_FRAMED_ROUTES = (153, 155)
# The groups that hold tunnels or addresses: PDRs, FARs and their parts, and Traffic Endpoints.
_GROUPS = (1, 2, 3, 4, 8, 9, 10, 11, 127, 128, 129, 256)
_HAS_CAUSE, _HAS_NODE, _HAS_SESSION, _HAS_PDR, _HAS_FAR, _HAS_RECOVERY = 1, 2, 4, 8, 16, 32
_ACCESS, _CORE = 0, 1


@kernel
def read_pfcp(data: Bytes, at: int, stop: int, end: int, salt: int, message: Record) -> None:
    kind, has_seid = u8(data, at + 1), u8(data, at) & 1
    message.protocol = m.PFCP
    if not (1 <= kind <= 17 or 50 <= kind <= 57):
        message.fault = m.BAD_TYPE
        return
    message.is_response = kind in (2, 4, 6, 8, 10, 11, 13, 15, 17, 51, 53, 55, 57)
    message.action = (
        m.ECHO if kind <= 2 else m.SETUP + (kind - 50) // 2 if 50 <= kind <= 55 else m.OTHER
    )
    body = at + 8 + 8 * has_seid
    if body > stop:
        m.overrun(message, body, end)
        return
    message.id = be64(data, at + 4) if has_seid else 0
    message.sequence = be24(data, body - 4)

    present = _read_elements(data, body, stop, end, salt, message)
    if kind <= 2:
        m.require(message, present, _HAS_RECOVERY)
    elif kind == 50:
        m.require(message, present, _HAS_NODE | _HAS_SESSION | _HAS_PDR | _HAS_FAR)
    elif message.is_response and kind != 11:
        m.require(message, present, _HAS_CAUSE)


@inline
def _read_elements(data: Bytes, at: int, stop: int, end: int, salt: int, message: Record) -> int:
    """Walks into groups without recursion: only the outermost one's end matters."""
    present = group_end = first_tunnel = rule = direction = 0
    while at < end:
        inside = at < group_end
        limit, body = group_end if inside else end, at + 4
        kind, size = (be16(data, at), be16(data, at + 2)) if body <= stop else (0, 0)
        if kind in _GROUPS and body + size <= limit:
            if not inside:
                group_end, first_tunnel, rule, direction = body + size, message.tunnels, 0, 0
            present |= _HAS_PDR if kind == _CREATE_PDR else _HAS_FAR if kind == _CREATE_FAR else 0
            at = body
            continue
        at = body + size
        if at > min(stop, limit):
            m.overrun(message, at, limit)
            break
        if not size:
            continue
        if kind in (_SOURCE, _DESTINATION):
            interface = u8(data, body) & 15
            outward = (interface == _ACCESS) == (kind == _SOURCE)
            direction = m.FORWARDING if interface > _CORE else m.UPLINK if outward else m.DOWNLINK
        elif kind == _PDR_ID and size >= 2:
            rule = be16(data, body) & 0x7FFF
        elif kind == _FAR_ID and size >= 4 and not rule:
            rule = 0x8000 | be32(data, body) & 0x7FFF
        elif kind in (_F_TEID, _OUTER_HEADER, _F_SEID):
            _read_endpoint(data, kind, body, size, salt, message)
            present |= _HAS_SESSION if kind == _F_SEID else 0
        else:
            present |= _read_element(data, kind, body, size, message)
        for tunnel in range(first_tunnel if inside else m.MOST_TUNNELS, message.tunnels):
            message.rule[tunnel], message.direction[tunnel] = rule, direction
    return present


@inline
def _read_endpoint(data: Bytes, kind: int, at: int, size: int, salt: int, message: Record) -> None:
    flags = u8(data, at)
    ipv4, ipv6 = 4 * (flags & 1), 16 * (flags >> 1 & 1)
    if kind == _F_TEID and flags & 4:  # CHOOSE: the response will say, under the same rule
        m.add_tunnel(message, 0, 0, m.NO_DIRECTION)
        return
    if kind == _F_SEID:
        ipv4, ipv6 = 4 * (flags >> 1 & 1), 16 * (flags & 1)
    elif not ipv4 + ipv6:
        return
    addresses = at + (9 if kind == _F_SEID else 5 if kind == _F_TEID else 6)
    if addresses + ipv4 + ipv6 > at + size:
        message.fault = m.BAD_ELEMENT
        return
    if kind == _F_SEID:
        message.own_id = be64(data, at + 1)
    for start, length in ((addresses + ipv4, ipv6), (addresses, ipv4)):
        if length:
            node = m.node_at(data, start, length, salt)
            if kind == _F_SEID:
                message.own_node = node
            else:
                m.add_tunnel(message, node, mix(node, be32(data, addresses - 4)), m.NO_DIRECTION)


@inline
def _read_element(data: Bytes, kind: int, at: int, size: int, message: Record) -> int:
    first = u8(data, at)
    if kind == _CAUSE:
        message.outcome = (
            m.ACCEPTED if first == 1 else m.NO_SUCH_SESSION if first == 65 else m.REJECTED
        )
        return _HAS_CAUSE
    if kind == _RECOVERY and size >= 4:
        message.recovery = 1 + be32(data, at)
        return _HAS_RECOVERY
    if kind == _UE_ADDRESS:
        _read_ue_address(data, at, at + size, message)
    elif kind == _DNN or (kind == _NETWORK and not message.apn_size):
        message.apn, message.apn_size = at, size
    elif kind == _USER_ID and first & 1 and size >= 2:
        message.imsi = m.read_imsi(data, at + 2, min(at + size, at + 2 + u8(data, at + 1)))
    elif kind == _PDN_TYPE:
        message.not_ip = first & 7 >= 4
    elif kind in _FRAMED_ROUTES:
        message.routes = True
    return _HAS_NODE if kind == _NODE_ID else 0


@inline
def _read_ue_address(data: Bytes, at: int, stop: int, message: Record) -> None:
    flags = u8(data, at)
    at += 1
    if flags & 2 and at + 4 <= stop:
        m.note_ipv4(message, be32(data, at))
        at += 4
    if flags & 1 and at + 16 <= stop:
        extra = u8(data, at + 16) if at + 17 <= stop else 0
        m.note_ipv6(
            message, be64(data, at), 64 - extra if flags & 8 else extra if flags & 64 else 64
        )
