"""A doubt is something about a packet that only later traffic can clear or confirm.

The packets that raise the same doubt share one record in a ledger. Every request is such a doubt.
"""

from aegis_core.kernels import Record, claim, enter, inline, is_open, kernel, mix
from aegis_gtp.state.tables import State

UNKNOWN_TUNNEL, TEID_ZERO, RELEASED_TUNNEL, FOREIGN_SOURCE, FOREIGN_SENDER = range(1, 6)
# An Error Indication about a live tunnel; one about any other, from a node that has none.
ERROR, STRAY_ERROR, REQUEST = range(6, 9)

DOUBT = [
    *((name, "i8") for name in ("sender", "receiver", "first", "last")),
    ("subject", "i8"),  # the tunnel; for a request, the session
    ("detail", "i8"),  # the inner source; for a request, its strand
    ("other", "i8"),  # who is wronged, or what is named: see where each kind is raised
    ("value", "i8"),  # the TEID; for a request, the IMSI or else the header's id
    ("rival", "i8"),  # the live session of the IMSI that a request names
    ("session", "i8"),  # the tunnel's, when an Error Indication denied it
    ("source", "i8"),  # the inner addresses, as a subscriber would own them
    ("target", "i8"),
    ("answered_in", "i8"),  # the tunnel that carried the answer
    ("basis", "i8"),
    ("packets", "i4"),
    ("unprompted", "i4"),  # Error Indications that followed no G-PDU
    ("owner_packets", "i4"),
    ("kind", "u1"),
    ("protocol", "u1"),
    ("action", "u1"),
    ("outcome", "u1"),
    ("answered", "?"),
    ("by_signalling", "?"),  # what it contradicts was signalled, not learnt
    ("same_owner", "?"),
    ("stranger", "?"),
    ("ended", "?"),  # the session had been released
    ("incomplete", "?"),  # a mandatory element is missing
    ("takes_over", "?"),  # the request names its sender as the session's new peer
    ("reuses_number", "?"),
    ("addressed", "?"),  # the request's header names a session
    ("same_service", "?"),  # it goes to the rival's gateway, for the rival's APN
    ("housekeeping", "?"),  # the inner packet has an address that is anyone's to use
    ("needs_follow_up", "?"),  # the session cannot carry traffic until it is modified
]


@kernel
def new_doubt(state: State, kind: int, sender: int, receiver: int) -> int:
    now = state.totals[0]
    place = enter(state.doubts, now.row)
    doubt = state.doubts.records[place]
    doubt.kind, doubt.sender, doubt.receiver = kind, sender, receiver
    doubt.first = doubt.last = now.moment
    return place


@kernel
def raise_doubt(
    state: State, kind: int, sender: int, receiver: int, subject: int, detail: int
) -> Record:
    """Count the packet in hand towards this doubt."""
    key = mix(mix(mix(subject, kind), sender), detail)
    known = state.open_doubts.entries[claim(state.open_doubts, key)]
    if not is_open(state.doubts, known.place, known.row):
        known.place, known.row = new_doubt(state, kind, sender, receiver), state.totals[0].row
    doubt = state.doubts.records[known.place]
    doubt.subject, doubt.detail = subject, detail
    count(state, doubt)
    return doubt


@inline
def count(state: State, doubt: Record) -> None:
    doubt.packets += 1
    doubt.last = max(doubt.last, state.totals[0].moment)
