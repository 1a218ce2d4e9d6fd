"""GTPv1-C (TS 29.060)."""

import numpy as np

from aegis_core.kernels import Bytes, Record, be16, be32, be64, inline, kernel, mix, u8
from aegis_gtp.signalling import message as m

# Elements below 128 have no length field (section 7.7).
_SIZES = {1: 1, 2: 8, 3: 6, 4: 4, 5: 4, 8: 1, 9: 28, 11: 1, 12: 3, 13: 1, 14: 1, 15: 1, 16: 4}
_SIZES |= {17: 4, 18: 5, 19: 1, 20: 1, 21: 1, 22: 9, 23: 1, 24: 1, 25: 2, 26: 2, 27: 2, 28: 2}
_SIZES |= {29: 1, 126: 1, 127: 4}
_FIXED_SIZE = np.array([_SIZES.get(kind, 0) for kind in range(128)])

_CAUSE, _IMSI, _RECOVERY, _DATA_TEID, _CONTROL_TEID, _NSAPI = 1, 2, 14, 16, 17, 20
_END_USER_ADDRESS, _APN, _GSN_ADDRESS, _QOS = 128, 131, 133, 135
_HAS_CAUSE, _HAS_TEID, _HAS_NSAPI, _HAS_ADDRESS, _HAS_QOS = 1, 2, 4, 8, 16
_QUERIES = (32, 48, 50)  # Send Routeing Information, Identification, SGSN Context
_RESPONSES = (2, 17, 19, 21, 33, 49, 51, 54)


@kernel
def read_gtpv1(data: Bytes, at: int, stop: int, end: int, salt: int, message: Record) -> None:
    """Also reads the elements of an Error Indication, which GTP-U codes the same way."""
    flags, kind = u8(data, at), u8(data, at + 1)
    message.protocol = m.GTP_V1
    message.id = be32(data, at + 4)
    message.is_response = kind in _RESPONSES
    message.action = _action(kind)
    if kind == 0 or 130 <= kind < 240:
        message.fault = m.BAD_TYPE
        return
    at += 8
    if flags & 7:
        if at + 4 > stop:
            m.overrun(message, at + 4, end)
            return
        message.sequence = be16(data, at)
        at += 4
        while flags & 4 and u8(data, at - 1):
            size = 4 * u8(data, at) if at < stop else 4
            if size == 0 or at + size > stop:
                m.overrun(message, at + size if size else end + 1, end)
                return
            at += size

    present = _read_elements(data, at, stop, end, salt, message)
    if kind == 16:
        m.require(message, present, _HAS_TEID | _HAS_NSAPI | _HAS_ADDRESS | _HAS_QOS)
    elif kind in (18, 20):
        m.require(message, present, _HAS_NSAPI)
    elif kind in (17, 19, 21):
        m.require(message, present, _HAS_CAUSE)
    elif kind == 26:
        m.require(message, present, _HAS_TEID)


@inline
def _action(kind: int) -> int:
    if kind in (1, 2):
        return m.ECHO
    if 16 <= kind <= 21:
        return m.SETUP + (kind - 16) // 2
    if kind in _QUERIES or kind - 1 in _QUERIES:
        return m.QUERY
    return m.TRANSFER if 52 <= kind <= 55 else m.OTHER


@inline
def _read_elements(data: Bytes, at: int, stop: int, end: int, salt: int, message: Record) -> int:
    present = teid = node = 0
    while at < end:
        kind = u8(data, at) if at < stop else _CAUSE
        body = at + (1 if kind < 128 else 2 if kind == 141 else 3)  # 141 has a one-byte length
        if body > stop:
            m.overrun(message, body, end)
            break
        size = (
            _FIXED_SIZE[kind]
            if kind < 128
            else u8(data, at + 1)
            if kind == 141
            else be16(data, at + 1)
        )
        at = body + size
        if (kind < 128 and not size) or at > stop:
            m.overrun(message, at if size else end + 1, end)
            break
        if kind == _CAUSE:
            present |= _HAS_CAUSE
            message.outcome = _outcome(u8(data, body))
        elif kind == _IMSI:
            message.imsi = m.read_imsi(data, body, at)
        elif kind == _RECOVERY:
            message.recovery = 1 + u8(data, body)
        elif kind == _DATA_TEID:
            present |= _HAS_TEID
            teid = be32(data, body)
        elif kind == _CONTROL_TEID:
            message.own_id = be32(data, body)
        elif kind == _NSAPI:
            present |= _HAS_NSAPI
            message.bearers |= 1 << (u8(data, body) & 15)
        elif kind == _APN:
            message.apn, message.apn_size = body, size
        elif kind == _END_USER_ADDRESS and size >= 2:
            _read_end_user(data, body, size, message)
        elif kind == _QOS:
            present |= _HAS_QOS
        elif kind == _GSN_ADDRESS:
            if size not in (4, 16):
                message.fault = m.BAD_ELEMENT
                break
            # The first address is for signalling and the second for data. Later ones are spares.
            if not present & _HAS_ADDRESS:
                message.own_node = m.node_at(data, body, size, salt)
            elif not node:
                node = m.node_at(data, body, size, salt)
            present |= _HAS_ADDRESS
    if present & _HAS_TEID and (node or message.own_node):
        node = node or message.own_node
        m.add_tunnel(
            message, node, mix(node, teid), m.UPLINK if message.is_response else m.DOWNLINK
        )
    return present


@inline
def _outcome(cause: int) -> int:
    if 128 <= cause <= 130:
        return m.ACCEPTED
    if cause in (192, 210):  # non-existent, context not found
        return m.NO_SUCH_SESSION
    return m.NO_SUCH_SUBSCRIBER if cause in (194, 208, 209) else m.REJECTED


@inline
def _read_end_user(data: Bytes, at: int, size: int, message: Record) -> None:
    message.not_ip = u8(data, at) & 15 != 1
    if size in (6, 22):
        m.note_ipv4(message, be32(data, at + 2))
    if size in (18, 22):
        m.note_ipv6(message, be64(data, at + size - 16), 64)
