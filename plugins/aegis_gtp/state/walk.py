"""Take a batch's packets through the state, one by one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import Packets, source_key, target_key
from aegis_core.capture import records as r
from aegis_core.kernels import Bytes, Record, be16, inline, kernel, must_review, peek, u8
from aegis_gtp.signalling import message as m
from aegis_gtp.signalling.gtpv1 import read_gtpv1
from aegis_gtp.signalling.reader import control_port, frame_message, read_message
from aegis_gtp.state import pairing, user_plane
from aegis_gtp.state.control import follow_message
from aegis_gtp.state.owners import is_anyones, source_word, target_word
from aegis_gtp.state.tables import State

# A violation needs no later evidence. The first are the decoder's faults, under its own numbers.
NOT_GTP, NESTED = 6, 7
BAD_CONTROL = 7  # plus the message's fault
_RADIO_PORTS = (36412, 38412)  # S1AP and NGAP
_SERVICE_PORTS = 1024


class Output(NamedTuple):
    violation: NDArray[np.uint8]
    doubt: NDArray[np.int64]
    repeat_of: NDArray[np.int64]
    network: NDArray[np.uint8]
    uplink: NDArray[np.bool_]
    downlink: NDArray[np.bool_]
    signalled: NDArray[np.bool_]
    control: NDArray[np.bool_]  # a sound GTP-C or PFCP message
    from_node: NDArray[np.bool_]  # said only of violations and outer fragments
    intruder: NDArray[np.bool_]  # its sender is not the node that feeds the tunnel
    forged: NDArray[np.bool_]  # that, or its inner source is not the subscriber's
    subscriber_high: NDArray[np.int64]
    subscriber_low: NDArray[np.int64]
    imsi_digits: NDArray[np.int64]  # after a leading 1, which keeps their zeros
    apn: NDArray[np.int16]


@kernel
def walk(
    start: int,
    packets: Packets,
    state: State,
    out: Output,
) -> int:
    """Return the frame at which the doubts are due for review, or the number of frames."""
    now, salt = state.totals[0], state.nodes.salt
    first_row, data, frames, outers, gtps, inners, _ = packets
    for index in range(start, len(frames)):
        if must_review(state.doubts, first_row + index, frames[index].clock):
            return index
        outer, gtp, inner = outers[index], gtps[index], inners[index]
        now.row, now.moment = first_row + index, frames[index].moment
        now.first_moment = now.first_moment or now.moment
        sender, receiver = source_key(salt, outer), target_key(salt, outer)
        if outer.fragment:
            out.from_node[index] = _is_node(state, sender)
        if not outer.version or (outer.fragment and not outer.completes):
            continue
        if gtp.present and gtp.message_type == r.G_PDU and gtp.fault in (0, r.BAD_INNER):
            _g_pdu(state, data, outer, gtp, inner, sender, receiver, out, index)
        else:
            seen = pairing.sighting_of(state, data, outer)
            if gtp.present or control_port(outer):
                pairing.compare_content(state, seen, data, outer)
            if pairing.repeats(state, seen, outer, 0, 0, 0):
                out.repeat_of[index] = seen.row
            else:
                messages, now.session = now.control_messages, 0
                out.violation[index], out.doubt[index] = _other(
                    state, data, outer, gtp, sender, receiver
                )
                if now.control_messages > messages:
                    _note_control(state, out, index)
        if out.violation[index]:
            out.from_node[index] = _is_node(state, sender)
    return len(frames)


@inline
def _note_control(state: State, out: Output, index: int) -> None:
    """Say which subscriber a control message is about."""
    message, session = state.messages[1], peek(state.sessions, state.totals[0].session)
    out.control[index] = True
    out.imsi_digits[index], out.apn[index] = message.imsi or session.imsi, session.apn
    out.subscriber_low[index] = session.ipv4 or message.ipv4
    if not out.subscriber_low[index]:
        out.subscriber_high[index] = session.ipv6 or message.ipv6


@inline
def _is_node(state: State, key: int) -> bool:
    node = peek(state.nodes, key)
    return bool(node.carries or node.serves or node.signalled or node.answers)


@inline
def _g_pdu(
    state: State,
    data: Bytes,
    outer: Record,
    gtp: Record,
    inner: Record,
    sender: int,
    receiver: int,
    out: Output,
    index: int,
) -> None:
    tunnel = user_plane.tunnel_of(state, receiver, gtp.teid)
    if not inner.version:
        doubt, foreign, intruder = user_plane.follow_g_pdu(
            state, tunnel, gtp, inner, sender, receiver, False
        )
    else:
        seen = pairing.sighting_of(state, data, inner)
        relayed = seen.tunnel != 0 and seen.tunnel != tunnel.key
        repeat = pairing.repeats(state, seen, inner, tunnel.key, sender, receiver)
        if repeat and seen.doubled:
            doubt, foreign, intruder = 0, False, False
        else:
            relayed = relayed and repeat
            doubt, foreign, intruder = user_plane.follow_g_pdu(
                state, tunnel, gtp, inner, sender, receiver, relayed
            )
            if not relayed:
                seen.network = pairing.pair(state, inner, tunnel, sender, receiver, doubt)
        out.repeat_of[index], out.network[index] = seen.row if repeat else 0, seen.network

    session = peek(state.sessions, tunnel.session) if tunnel.session else state.sessions.entries[0]
    if gtp.fault and _should_be_ip(data, outer, gtp, tunnel, session):
        out.violation[index] = r.BAD_INNER
    elif inner.version and _is_nested(data, inner):
        out.violation[index] = NESTED
    tunnel.carries_ip |= inner.version != 0 and not gtp.fault
    out.doubt[index], out.intruder[index], out.forged[index] = doubt, intruder, foreign or intruder
    out.signalled[index] = tunnel.signalled_at != 0
    out.uplink[index], out.downlink[index] = (
        tunnel.direction == m.UPLINK,
        tunnel.direction == m.DOWNLINK,
    )
    if not session.released_at or state.totals[0].moment <= session.released_at:
        out.imsi_digits[index], out.apn[index] = session.imsi, session.apn
    out.subscriber_high[index], out.subscriber_low[index] = _subscriber(
        tunnel, session, inner, foreign
    )


@inline
def _subscriber(tunnel: Record, session: Record, inner: Record, foreign: bool) -> tuple[int, int]:
    """The packet's own address for the subscriber, unless that is forged or says nothing."""
    if (
        tunnel.direction == m.DOWNLINK
        and inner.version
        and not is_anyones(target_word(inner), inner.version)
    ):
        return inner.target_high, inner.target_low
    if (
        tunnel.direction == m.UPLINK
        and inner.version
        and not (foreign or is_anyones(source_word(inner), inner.version))
    ):
        return inner.source_high, inner.source_low
    ipv4 = session.ipv4 or tunnel.ipv4
    if ipv4 and (inner.version != 6 or not tunnel.ipv6):
        return 0, ipv4
    if tunnel.ipv6:
        return tunnel.ipv6, tunnel.ipv6_low
    return session.ipv6, 0


@inline
def _should_be_ip(data: Bytes, outer: Record, gtp: Record, tunnel: Record, session: Record) -> bool:
    """A tunnel may carry Ethernet or unstructured data, which can begin with any byte."""
    if session.not_ip:
        return False
    if session.ipv4 or session.ipv6 or tunnel.carries_ip:
        return True
    at = gtp.payload
    if gtp.payload_length < 20 or at + 10 > outer.payload_stop:
        return False
    fits = be16(data, at + 2) == gtp.payload_length and u8(data, at + 9) in (r.ICMP, r.TCP, r.UDP)
    return bool(fits or be16(data, at) == 0x4500)


@inline
def _is_nested(data: Bytes, inner: Record) -> bool:
    """The port is not enough: any application may use it. The header must hold together."""
    port = inner.target_port
    if port not in (r.GTP_U_PORT, r.GTP_C_PORT, r.PFCP_PORT) or inner.protocol != r.UDP:
        return False
    if not inner.has_transport or inner.payload + 4 > inner.payload_stop:
        return False
    protocol, end = frame_message(data, inner.payload, port)
    datagram_end = inner.payload + inner.udp_length - 8
    bundled = protocol != m.GTP_V1 and u8(data, inner.payload) & (16 if protocol == m.GTP_V2 else 4)
    miscounted = 4  # an optional field that the sender forgot, and that a gateway may forgive
    return bool(
        protocol
        and (
            abs(end - datagram_end) <= miscounted
            or (bundled and inner.payload + 8 <= end < datagram_end)
        )
    )


@kernel
def _other(
    state: State, data: Bytes, outer: Record, gtp: Record, sender: int, receiver: int
) -> tuple[int, int]:
    """Anything but a G-PDU. Return its violation and its doubt."""
    at, stop, end = outer.payload, outer.payload_stop, outer.payload + outer.payload_length
    message, salt = state.messages[1], state.nodes.salt
    if gtp.present:
        if gtp.fault or gtp.message_type == r.END_MARKER:
            if not gtp.fault:
                user_plane.follow_end_marker(state, receiver, gtp.teid)
            return gtp.fault, 0
        state.messages[1] = state.messages[0]
        if gtp.message_type == r.ERROR_INDICATION:
            message.own_node = sender  # unless it names another
            read_gtpv1(data, at, stop, min(end, at + 8 + be16(data, at + 2)), salt, message)
            if message.fault:
                return BAD_CONTROL + message.fault, 0
            return 0, user_plane.follow_error(
                state, message, sender, receiver
            ) if message.tunnels else 0
        if gtp.message_type in (r.ECHO_REQUEST, r.ECHO_RESPONSE):
            message.protocol, message.action, message.sequence = (
                m.GTP_U,
                m.ECHO,
                max(gtp.sequence, 0),
            )
            message.is_response = gtp.message_type == r.ECHO_RESPONSE
            return 0, follow_message(state, data, at, stop, message, sender, receiver)
        return 0, 0

    if outer.protocol == r.SCTP and (
        outer.source_port in _RADIO_PORTS or outer.target_port in _RADIO_PORTS
    ):
        state.totals[0].radio_signalling += 1
    if outer.protocol != r.UDP or at == end:
        return 0, 0
    # Any client may draw one of these ports, but a core node's port is not a client's.
    to_node = outer.source_port >= _SERVICE_PORTS and peek(state.nodes, receiver).speaks
    if outer.target_port == r.GTP_U_PORT and to_node and stop >= min(end, at + 8):
        return NOT_GTP, 0
    port, doubt = control_port(outer), 0
    meant = port == outer.target_port and (to_node or port == outer.source_port)
    while port and at < end:
        state.messages[1] = state.messages[0]
        following = read_message(data, at, stop, end, port, salt, message)
        if message.fault and (message.fault != m.MISSING_ELEMENT or message.is_response):
            framed = (
                message.fault != m.BAD_HEADER
                and following == end
                and frame_message(data, at, port)[1] == end
            )
            return BAD_CONTROL + message.fault if meant or framed else 0, 0
        if message.protocol:
            doubt = (
                follow_message(state, data, at, min(stop, following), message, sender, receiver)
                or doubt
            )
        at = following
    return 0, doubt
