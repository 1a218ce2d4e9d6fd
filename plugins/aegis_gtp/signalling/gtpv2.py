"""GTPv2-C (TS 29.274)."""

from aegis_core.kernels import Bytes, Record, be16, be24, be32, be64, inline, kernel, mix, u8
from aegis_gtp.signalling import message as m

_IMSI, _CAUSE, _RECOVERY, _APN, _EBI, _INDICATION, _PAA = 1, 2, 3, 71, 73, 77, 79
_RAT, _F_TEID, _BEARER_CONTEXT = 82, 87, 93
_HAS_CAUSE, _HAS_SENDER, _HAS_BEARER, _HAS_APN, _HAS_RAT = 1, 2, 4, 8, 16

# F-TEID interface types (section 8.22), by the traffic that the endpoint receives.
_UPLINK = (1, 3, 5, 16, 33, 37, 39)
_DOWNLINK = (0, 2, 4, 15, 31, 34, 38)
_FORWARDING = (19, 20, 21, 22, 23, 28)
_RESPONSES = (2, 33, 35, 37, 39, 96, 98, 100, 129, 131, 134, 167, 171, 212)


@kernel
def read_gtpv2(data: Bytes, at: int, stop: int, end: int, salt: int, message: Record) -> None:
    kind, has_teid = u8(data, at + 1), u8(data, at) >> 3 & 1
    message.protocol = m.GTP_V2
    message.is_response = kind in _RESPONSES
    message.action = _action(kind - message.is_response)
    if kind == 0 or kind >= 248:
        message.fault = m.BAD_TYPE
        return
    body = at + 8 + 4 * has_teid
    if body > stop:
        m.overrun(message, body, end)
        return
    message.id = be32(data, at + 4) if has_teid else 0
    message.sequence = be24(data, body - 4)

    present = _read_elements(data, body, stop, end, salt, message)
    if kind == 32:
        m.require(message, present, _HAS_SENDER | _HAS_BEARER | _HAS_APN | _HAS_RAT)
    elif kind == 95:
        m.require(message, present, _HAS_BEARER)
    elif message.is_response and kind != 2:
        m.require(message, present, _HAS_CAUSE)


@inline
def _action(request: int) -> int:
    if request == 1:
        return m.ECHO
    if request in (32, 34, 36):
        return m.SETUP + (request - 32) // 2
    if request in (38, 128, 130):  # Change Notification, Identification, Context
        return m.QUERY
    if request in (95, 166):  # a bearer, or forwarding tunnels
        return m.ADD_BEARER
    if request in (132, 133):  # Context Acknowledge, Forward Relocation
        return m.TRANSFER
    return (
        m.DROP_BEARER
        if request == 99
        else m.IDLE
        if request == 170
        else m.MODIFY
        if request == 211
        else m.OTHER
    )


@inline
def _read_elements(data: Bytes, at: int, stop: int, end: int, salt: int, message: Record) -> int:
    present = context_end = bearer = first_tunnel = 0
    while at < end:
        inside = at < context_end
        limit, body = context_end if inside else end, at + 4
        after = body + (be16(data, at + 1) if body <= stop else 0)
        kind = u8(data, at) if at < stop else 0
        if kind == _BEARER_CONTEXT and not inside and body <= stop and after <= end:
            present |= _HAS_BEARER
            at, context_end, bearer, first_tunnel = body, after, 0, message.tunnels
            continue
        if after > min(stop, limit):
            m.overrun(message, after, limit)
            break
        instance, size = u8(data, at + 3) & 15, after - body
        at = after
        if kind == _F_TEID:
            # On S5 and S8, a PGW names itself in the second instance, and leaves out the first.
            gateway = message.is_response and instance == 1 and not message.own_id
            is_sender = not inside and (gateway or not instance)
            present |= _read_endpoint(data, body, size, is_sender, salt, message)
        elif not size:
            continue
        elif kind == _EBI:
            bearer = u8(data, body) & 15
            message.bearers |= 1 << bearer
        elif not inside:
            present |= _read_element(data, kind, body, size, message)
        for tunnel in range(first_tunnel if inside else m.MOST_TUNNELS, message.tunnels):
            message.rule[tunnel] = bearer
    return present


@inline
def _read_element(data: Bytes, kind: int, at: int, size: int, message: Record) -> int:
    first = u8(data, at)
    if kind == _CAUSE:
        accepted = m.ACCEPTED if 16 <= first <= 19 else m.REJECTED
        unknown = m.NO_SUCH_SUBSCRIBER if first in (92, 96) else accepted
        message.outcome = m.NO_SUCH_SESSION if first == 64 else unknown
        return _HAS_CAUSE
    if kind == _APN:
        message.apn, message.apn_size = at, size
        return _HAS_APN
    if kind == _IMSI:
        message.imsi = m.read_imsi(data, at, at + size)
    elif kind == _RECOVERY:
        message.recovery = 1 + first
    elif kind == _INDICATION:
        message.handover = first & 0x28 != 0  # the Handover or the Operation Indication
    elif kind == _PAA:
        family = first & 7
        message.not_ip = family >= 4
        if family in (2, 3) and size >= 18:
            m.note_ipv6(message, be64(data, at + 2), u8(data, at + 1))
        if (family == 1 and size >= 5) or (family == 3 and size >= 22):
            m.note_ipv4(message, be32(data, at + (1 if family == 1 else 18)))
    return _HAS_RAT if kind == _RAT else 0


@inline
def _read_endpoint(
    data: Bytes, at: int, size: int, is_sender: bool, salt: int, message: Record
) -> int:
    flags = u8(data, at) if size else 0
    ipv4, ipv6, interface = 4 * (flags >> 7), 16 * (flags >> 6 & 1), flags & 63
    if size < 5 + ipv4 + ipv6:
        message.fault = m.BAD_ELEMENT
        return 0
    teid = be32(data, at + 1)
    direction = m.UPLINK if interface in _UPLINK else m.DOWNLINK if interface in _DOWNLINK else 0
    direction = m.FORWARDING if interface in _FORWARDING else direction
    for start, length in ((at + 5 + ipv4, ipv6), (at + 5, ipv4)):
        if length:
            node = m.node_at(data, start, length, salt)
            if direction:
                m.add_tunnel(message, node, mix(node, teid), direction)
            elif is_sender:
                message.own_id, message.own_node = teid, node
    return _HAS_SENDER if is_sender else 0
