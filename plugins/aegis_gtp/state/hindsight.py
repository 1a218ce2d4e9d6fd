"""What later traffic has shown about each doubt. The checks read these columns."""

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import SECOND
from aegis_core.kernels import Peers, Record, Records, has_evicted, inline, kernel, peek
from aegis_gtp.signalling import message as m
from aegis_gtp.state import doubts
from aegis_gtp.state.company import Table, among_requests, among_tunnels
from aegis_gtp.state.control import link_key
from aegis_gtp.state.owners import holder_of
from aegis_gtp.state.sessions import is_live, is_peer
from aegis_gtp.state.tables import GRACE, State

_FLAGS = {
    "explained": "signalling that came late, or an eviction, accounts for it",
    "restarted": "a node that it concerns had just lost its state",
    "moved": "the subscriber was handed over about then, or since",
    "sender_genuine": "the sender carries traffic, serves sessions or answers requests",
    "sender_in_use": "the sender does so for some subscriber",
    "sender_transferred": "the sender took part in a context transfer",
    "receiver_in_use": "the receiver serves sessions that are in use",
    "receiver_receives": "G-PDUs are sent to it, in tunnels that are in use",
    "receiver_carries": "it feeds such tunnels",
    "receiver_answers": "the receiver is seen to answer requests",
    "link_answered": "it is seen to answer this sender",
    "tunnel_answered": "traffic in the other direction answers the tunnel's",
    "tunnel_replied_after": "it still did so after the doubt arose",
    "downlink": "the tunnel runs towards a subscriber",
    "regular_continued": "the tunnel's own sender, or owner, went on meanwhile",
    "regular_visible": "the tap would have shown a handover away from the regular sender",
    "source_held_elsewhere": "another live tunnel owns the inner source",
    "answered_elsewhere": "the answers to it went to another subscriber",
    "signalling_complete": "the tap missed no signalling, and was still showing it",
    "user_plane_seen": "the capture has G-PDUs",
    "half_heard": "many responses come with no request, as on a tap of one direction",
    "two_way": "some of them are seen to be answered",
    "session_used": "traffic or signalling followed the set-up",
    "subscriber_stayed": "the subscriber kept sending from where it was",
    "target_genuine": "the downlink's new end carries traffic of its own",
    "rival_live": "the IMSI's earlier session is still there, with another peer",
}
_HINDSIGHT = np.dtype(
    [*((name, "?") for name in _FLAGS), ("tunnel_packets", "i4"), ("tunnel_errors", "i4")],
    align=True,
)
_OWN = (
    *("kind", "action", "outcome", "packets", "unprompted", "owner_packets", "answered", "basis"),
    *("by_signalling", "same_owner", "stranger", "ended", "incomplete", "takes_over"),
    *("reuses_number", "needs_follow_up", "same_service", "protocol"),
)


def review(state: State, records: Records, due: NDArray[np.bool_]) -> Table:
    later = np.zeros(len(records), _HINDSIGHT)
    _look_back(state, records, later)
    d = {name: records[name] for name in records.dtype.names or ()}
    d |= {name: later[name] for name in _HINDSIGHT.names or ()}
    columns = {name: d[name] for name in (*_OWN, *(_HINDSIGHT.names or ()))}
    columns["seconds"] = (d["last"] - d["first"]) / SECOND
    columns["teid"] = np.where(d["kind"] == doubts.REQUEST, -1, d["value"])
    columns["redirects"] = (d["kind"] == doubts.REQUEST) & (d["other"] != 0)
    columns["claims"] = d["rival"] != 0
    columns["tunnels_seen"] = np.full(len(records), len(state.tunnels.filled))
    columns |= among_tunnels(d) | among_requests(d)
    return {name: column[due] for name, column in columns.items()}


def crowded(records: Records) -> NDArray[np.bool_]:
    return (
        Peers(records["kind"], records["receiver"], records["sender"]).total() >= len(records) / 16
    )


@kernel
def _look_back(state: State, records: Records, hindsight: Records) -> None:
    totals = state.totals[0]
    forgetful = has_evicted(state.nodes)  # then a node that we do not know may be one evicted
    for index in range(len(records)):
        doubt, later = records[index], hindsight[index]
        sender, receiver = peek(state.nodes, doubt.sender), peek(state.nodes, doubt.receiver)
        later.sender_in_use = sender.carries or sender.receives or sender.serves > 0 or forgetful
        later.sender_genuine = later.sender_in_use or sender.signalled or sender.answers
        later.user_plane_seen, later.two_way = totals.user_packets > 0, totals.answered_flows > 0
        later.receiver_receives, later.receiver_carries = receiver.receives, receiver.carries
        later.sender_transferred = sender.transferred_at != 0
        later.receiver_answers, later.receiver_in_use = receiver.answers, receiver.serves > 0
        later.half_heard = totals.orphan_responses >= 3 + totals.control_messages / 8
        later.signalling_complete = (
            not totals.orphan_responses and totals.signalled_at > doubt.first - 60 * SECOND
        )
        later.restarted = _restarted(sender if doubt.kind == doubts.ERROR else receiver, doubt)
        if doubt.kind == doubts.REQUEST:
            _look_at_session(state, doubt, later)
        else:
            _look_at_tunnel(state, doubt, later)


@inline
def _restarted(node: Record, doubt: Record) -> bool:
    """Its peers may not hear of a restart until their next heartbeat."""
    return bool(node.restarted_at and abs(doubt.first - node.restarted_at) < 300 * SECOND)


@inline
def _look_at_tunnel(state: State, doubt: Record, later: Record) -> None:
    tunnel = peek(state.tunnels, doubt.subject)
    session = peek(state.sessions, doubt.session or tunnel.session)
    signalled_late = doubt.first <= tunnel.signalled_at <= doubt.first + 2 * GRACE
    later.explained = not tunnel.key or (signalled_late and doubt.kind != doubts.ERROR)
    for node in (session.client, session.server):
        later.restarted |= peek(state.nodes, node).restarted_at > session.opened_at
    moved_at = max(tunnel.moved_at, tunnel.ended_at, session.moved_at)
    later.moved = moved_at > doubt.first - GRACE or tunnel.signalled_at > doubt.first
    later.tunnel_answered, later.downlink = tunnel.answered, tunnel.direction == m.DOWNLINK
    later.tunnel_replied_after = tunnel.replied_at > doubt.first + SECOND
    later.tunnel_packets, later.tunnel_errors = tunnel.packets, tunnel.errors
    if doubt.kind == doubts.FOREIGN_SENDER:
        regular = peek(state.nodes, doubt.other)
        later.regular_continued = tunnel.sender == doubt.other and tunnel.seen > doubt.first
        later.regular_visible = regular.carries and (regular.receives or regular.signalled)
        later.explained |= tunnel.sender == doubt.sender
    elif doubt.kind == doubts.FOREIGN_SOURCE:
        later.regular_continued = (
            doubt.other in (tunnel.ipv4, tunnel.ipv6) and tunnel.owner_seen > doubt.first
        )
        holder = peek(state.tunnels, holder_of(state, doubt.detail))
        later.source_held_elsewhere = (
            holder.key != tunnel.key
            and doubt.detail in (holder.ipv4, holder.ipv6)
            and holder.owner_packets > 1
            and holder.owned_since < doubt.first
            and (holder.owner_seen > doubt.first or is_live(peek(state.sessions, holder.session)))
        )
        answering = peek(state.tunnels, doubt.answered_in)
        later.answered_elsewhere = answering.session != 0 and answering.session != tunnel.session


@inline
def _look_at_session(state: State, doubt: Record, later: Record) -> None:
    session, rival = peek(state.sessions, doubt.subject), peek(state.sessions, doubt.rival)
    later.link_answered = peek(
        state.links, link_key(doubt.sender, doubt.receiver, doubt.protocol)
    ).answered
    later.session_used = session.used or (doubt.subject != 0 and not session.opened_at)
    # A real move ends the old session at once. A later release is the subscriber's own doing.
    outlived = is_live(rival) or rival.released_at > doubt.last + SECOND
    later.rival_live = outlived and not is_peer(rival, doubt.sender)
    later.target_genuine = peek(state.nodes, doubt.other).carries
    later.moved = doubt.outcome == m.ACCEPTED and session.radio != doubt.other
    concerned = rival if doubt.rival else session
    later.subscriber_stayed = (
        concerned.uplink_at > doubt.last + SECOND and concerned.uplink_sender != doubt.other
    )
