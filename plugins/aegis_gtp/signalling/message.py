"""One control message, whichever protocol it came in."""

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import MAPPED, address_key
from aegis_core.kernels import Bytes, Record, be32, be64, inline, kernel, u8

GTP_V1, GTP_V2, PFCP, GTP_U = range(1, 5)
OTHER, SETUP, MODIFY, DELETE, ECHO, QUERY, IDLE, ADD_BEARER, DROP_BEARER, TRANSFER = range(10)
UNANSWERED, ACCEPTED, REJECTED, NO_SUCH_SESSION, NO_SUCH_SUBSCRIBER = range(5)
NO_DIRECTION, UPLINK, DOWNLINK, FORWARDING = range(4)  # of the traffic sent into a tunnel
SOUND, BAD_HEADER, BAD_TYPE, BAD_ELEMENT, MISSING_ELEMENT = range(5)

MOST_TUNNELS = 12
APN_BYTES = 64

MESSAGE = np.dtype(
    [
        ("id", "i8"),  # the header's TEID or SEID: the receiver's name for the session
        ("own_id", "i8"),  # the sender's name for it
        ("own_node", "i8"),  # the key of the address that it gives with that name
        ("sequence", "i8"),
        ("recovery", "i8"),  # 1 + the restart counter or time stamp
        ("imsi", "i8"),  # its digits, after a leading 1
        ("ipv4", "i8"),  # the subscriber's address, mapped
        ("ipv6", "i8"),  # the high word of its prefix
        ("apn", "i4"),  # where the name is in the batch
        ("apn_size", "i4"),
        ("bearers", "u2"),  # a bit for each bearer named
        ("prefix_bits", "u1"),
        ("protocol", "u1"),
        ("action", "u1"),
        ("outcome", "u1"),
        ("fault", "u1"),
        ("is_response", "?"),
        ("cut", "?"),  # by the snap length
        ("handover", "?"),
        ("not_ip", "?"),  # the session carries Ethernet or unstructured data
        ("routes", "?"),  # it may use more addresses than we keep
        ("tunnels", "u1"),
        ("tunnel", "i8", (MOST_TUNNELS,)),  # keys; 0 where the receiver is asked to choose
        ("node", "i8", (MOST_TUNNELS,)),
        ("rule", "u2", (MOST_TUNNELS,)),  # the bearer, or PFCP's rule
        ("direction", "u1", (MOST_TUNNELS,)),
    ],
    align=True,
)


@inline
def node_at(data: Bytes, at: int, size: int, salt: int) -> int:
    """The key of the IPv4 or IPv6 address of that size."""
    if size == 4:
        return address_key(salt, 0, MAPPED | be32(data, at))
    return address_key(salt, be64(data, at), be64(data, at + 8))


@kernel
def add_tunnel(message: Record, node: int, tunnel: int, direction: int) -> None:
    count = message.tunnels
    if count < MOST_TUNNELS:
        message.node[count], message.tunnel[count] = node, tunnel
        message.direction[count], message.rule[count] = direction, 0
        message.tunnels += 1


@kernel
def read_imsi(data: Bytes, at: int, stop: int) -> int:
    digits = 1
    for place in range(min(2 * (stop - at), 15)):
        digit = u8(data, at + place // 2) >> 4 * (place & 1) & 15
        if digit > 9:
            break
        digits = 10 * digits + digit
    return digits if digits > 1 else 0


@inline
def note_ipv4(message: Record, address: int) -> None:
    if address:
        message.routes |= message.ipv4 not in (0, MAPPED | address)
        message.ipv4 = MAPPED | address


@inline
def note_ipv6(message: Record, high: int, prefix_bits: int) -> None:
    if high:
        message.routes |= message.ipv6 not in (0, high)
        message.ipv6 = high
        # A /128 names the interface, but the subscriber still owns the /64 around it.
        message.prefix_bits = min(prefix_bits, 64) if prefix_bits > 0 else 64


@inline
def overrun(message: Record, end_of_element: int, end: int) -> None:
    """An element runs past the captured bytes: it is broken only if it also runs past `end`."""
    if end_of_element > end:
        message.fault = BAD_ELEMENT
    else:
        message.cut = True


@inline
def require(message: Record, present: int, mandatory: int) -> None:
    if present & mandatory != mandatory and not (message.fault or message.cut):
        message.fault = MISSING_ELEMENT


def changes_session(actions: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.isin(actions, (MODIFY, DELETE, IDLE, DROP_BEARER))
