"""Everything that is remembered about a network.

Entries refer to each other by key, never by slot, so an evicted entry reads as blank: unknown.
Times are moments on the frames' clock, and 0 means "never".
"""

from typing import NamedTuple

import numpy as np

from aegis_core.capture import SECOND
from aegis_core.kernels import Page, Records, Table, new_table, reserve
from aegis_gtp.signalling.message import APN_BYTES, MESSAGE

GRACE = 5 * SECOND  # packets in flight, and taps that disagree about the time
STRANDS = 4
_REQUESTS = 1 << 16


def _fields(kind: str, names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


# Keyed by (receiver, TEID).
TUNNEL = [
    ("session", "i8"),
    ("sender", "i8"),  # the node that feeds it
    ("ipv4", "i8"),  # the subscriber's address and prefix, as learnt from the traffic
    ("ipv6", "i8"),
    ("ipv6_low", "i8"),
    ("former", "i8"),  # the address, or prefix, of whoever had the tunnel before
    *_fields("i8", "first_source first_target"),
    *_fields("i8", "seen owned_since owner_seen signalled_at replied_at moved_at"),
    ("ended_at", "i8"),  # by a handover, or because the subscriber went idle
    ("basis", "i8"),  # the row of the message that set it up
    *_fields("i4", "packets owner_packets errors"),
    ("rule", "u2"),
    ("direction", "u1"),
    ("sure", "?"),  # of the direction
    ("answered", "?"),  # traffic in the other direction has answered its own
    ("carries_ip", "?"),
]

# Keyed by the row of its set-up.
SESSION = [
    *_fields("i8", "imsi ipv4 ipv6"),
    ("client", "i8"),  # the node that asked for it, by the address that it sent from
    ("client_named", "i8"),  # and by the address that it gave
    *_fields("i8", "server server_named"),
    ("claimant", "i8"),  # a node that asked to take it over, and was not seen to be refused
    ("sibling", "i8"),  # the subscriber's earlier session, under the same control TEID
    ("downlink", "i8"),  # its newest downlink tunnel
    ("radio", "i8"),  # the node of that tunnel
    ("uplink_sender", "i8"),
    *_fields("i8", "opened_at released_at dropped_at uplink_at moved_at"),
    ("basis", "i8"),
    ("apn", "i4"),
    *_fields("u2", "bearers default_bearer dropped"),  # a bit for each
    ("prefix_bits", "u1"),
    ("whole", "?"),  # both halves of its set-up were seen
    ("unsure", "?"),  # a request to end it has had no answer that we saw
    ("used", "?"),  # traffic or further signalling followed its set-up
    ("not_ip", "?"),
    ("routes", "?"),
]

# Keyed by address.
NODE = [
    *_fields("i8", "recovery restarted_at transferred_at"),
    ("serves", "i4"),  # the sessions that it took part in and that came to be used
    ("carries", "?"),  # it feeds a tunnel that is in real use
    ("receives", "?"),  # G-PDUs are sent to it, in such a tunnel
    ("signalled", "?"),  # an accepted message names it as a tunnel's end
    ("answers", "?"),  # it has answered a request
    ("speaks", "?"),  # it has sent or received sound GTP or PFCP
]

# Keyed by (sender, receiver, protocol). A strand is a run of requests with successive numbers.
LINK = [
    ("uplink_votes", "i8"),
    ("answered", "?"),  # the tap sees what comes back
    *((name, "i8", (STRANDS,)) for name in ("strand", "strand_sequence", "strand_count")),
]

# Keyed by (inner 5-tuple, network). Each pair has one value for each side of the flow.
FLOW = [
    *((name, "i8", (2,)) for name in ("tunnel", "session", "doubt")),
    *_fields("i8", "one_node other_node"),
    ("sequence", "u4", (2,)),
    ("waiting", "u1", (2,)),  # for an answer
]

# Keyed by what neither a further hop nor NAT changes in a packet.
SIGHTING = [
    *_fields("i8", "row moment source target tunnel sender receiver content"),
    ("network", "u1"),
    ("doubled", "?"),
]

TOTALS = np.dtype(
    _fields(
        "i8",
        "row moment first_moment signalled_at "  # the packet in hand; the first; the last message
        "session "  # the one that the last message was about
        "user_packets unsignalled_packets control_messages cut_messages orphan_responses "
        "radio_signalling answered_flows",
    )
)


class State(NamedTuple):
    tunnels: Table
    sessions: Table
    nodes: Table
    links: Table
    names: Table  # (protocol, node, TEID or SEID), or an IMSI, or an address: whose it is
    requests: Table  # those that await an answer
    asked: Records  # their messages, by slot
    flows: Table
    sightings: Table
    apns: Table
    open_doubts: Table
    doubts: Page
    messages: Records  # a blank one, and one to read into
    totals: Records


def new_state(subscribers: int, doubts: Page) -> State:
    return State(
        tunnels=new_table(5 * subscribers // 2, TUNNEL),
        sessions=new_table(5 * subscribers // 4, SESSION),
        nodes=new_table(1 << 18, NODE),
        links=new_table(1 << 18, LINK),
        names=new_table(4 * subscribers, [("whose", "i8")]),
        requests=new_table(
            _REQUESTS, [*_fields("i8", "moment digest doubt session"), ("settled", "?")]
        ),
        asked=reserve(_REQUESTS + 1, MESSAGE),
        flows=new_table(1 << 18, FLOW),
        sightings=new_table(1 << 13, SIGHTING),
        apns=new_table(1 << 12, [("size", "i4"), ("text", "u1", (APN_BYTES,))]),
        open_doubts=new_table(1 << 17, [("place", "i8"), ("row", "i8")]),
        doubts=doubts,
        messages=np.zeros(2, MESSAGE),
        totals=np.zeros(1, TOTALS),
    )
