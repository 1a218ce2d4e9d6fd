"""What later traffic has shown about each doubt. The checks read these columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import SECOND
from aegis_core.kernels import Peers, Record, Records, has_evicted, inline, kernel, peek
from aegis_gtp.signalling import message as m
from aegis_gtp.state import doubts
from aegis_gtp.state.control import link_key
from aegis_gtp.state.owners import holder_of
from aegis_gtp.state.sessions import is_live, is_peer
from aegis_gtp.state.tables import GRACE, State

Table = dict[str, NDArray[Any]]

_FLAGS = {
    "explained": "signalling that came late, or a restart, accounts for it",
    "sender_genuine": "the sender carries traffic, serves sessions or answers requests",
    "sender_in_use": "the sender does so for some subscriber",
    "sender_transferred": "the sender took part in a context transfer",
    "receiver_in_use": "the receiver serves sessions that are in use",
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
    *("reuses_number", "needs_follow_up"),
)
_LONE = 3  # packets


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
    columns |= _among_tunnels(d) | _among_requests(d)
    return {name: column[due] for name, column in columns.items()}


def crowded(records: Records) -> NDArray[np.bool_]:
    return (
        Peers(records["kind"], records["receiver"], records["sender"]).total() >= len(records) / 16
    )


def _among_tunnels(d: Table) -> Table:
    """What else the same sender did, in tunnels that raised the same kind of doubt."""
    link = Peers(d["kind"], d["sender"], d["receiver"])
    once = Peers(link.keys, d["subject"]).leads
    unproven = once & ~d["tunnel_answered"] & ~d["explained"]
    lone = unproven & (d["tunnel_packets"] <= _LONE)
    subscriber = Peers(link.keys, d["other"])
    tunnel = Peers(d["kind"], d["subject"])
    # In a sweep, each TEID is the same step from the one before.
    order = np.argsort(link.keys, kind="stable")
    step = np.zeros(len(order), np.int64)
    step[order[1:]] = np.diff(d["value"][order]) * (np.diff(link.keys[order]) == 0)
    evenly = Peers(link.keys, step)
    seconds = (d["first"] - d["first"].min()) / SECOND
    return {
        "link_tunnels": link.total(once),
        "link_lone": link.total(lone),
        "link_refused": link.total(unproven & (d["tunnel_errors"] > 0)),
        "link_in_step": link.most(evenly.total(lone & (step != 0))),
        "link_unprompted": link.total(d["unprompted"]),
        "link_contradicted": link.total(d["packets"] * d["tunnel_replied_after"]),
        "watched_seconds": np.full(len(order), seconds.max()),
        "subscriber_tunnels": subscriber.total(unproven) * (d["other"] != 0),
        "subscriber_seconds": subscriber.span(seconds, seconds),
        "tunnel_sources": tunnel.total(Peers(tunnel.keys, d["detail"]).leads & ~d["answered"]),
        "tunnel_doubted": tunnel.total(d["packets"]),
    }


def _among_requests(d: Table) -> Table:
    """What else the same sender asked for, on the link and within one run of sequence numbers."""
    request = d["kind"] == doubts.REQUEST
    link = Peers(request, d["sender"], d["receiver"], d["protocol"])
    strand = Peers(link.keys, d["detail"])
    first, last = ((d[end] - d["first"].min()) / SECOND for end in ("first", "last"))
    setup, echo = (request & (d["action"] == action) for action in (m.SETUP, m.ECHO))
    changes = request & m.changes_session(d["action"])
    strand_seconds, strand_echoes = strand.span(first, last), strand.total(d["packets"] * echo)
    calm = (strand_seconds >= 5) & (strand_echoes <= 1.5 * strand_seconds)
    hasty, idle = echo & ~calm, setup & ~d["session_used"]
    suspects = Peers(link.keys, hasty, idle)
    sender = Peers(request, d["sender"])

    def different(chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        return sender.total(chosen & Peers(sender.keys, chosen, d["value"]).leads)

    strand_requests = strand.total()
    main = strand_requests == link.most(strand_requests)
    return {
        "hasty": hasty,
        "like_requests": suspects.total(np.where(echo, d["packets"], 1)),
        "like_seconds": suspects.span(first, last),
        "link_setups": link.total(setup),
        "link_changes": link.total(changes),
        "strand_requests": strand_requests,
        "strand_setups": strand.total(setup),
        "strand_used": strand.total(setup & d["session_used"]),
        "strand_changes": strand.total(changes),
        "main_requests": link.most(strand_requests),
        "main_alike": Peers(link.keys, d["action"]).total(main),
        "main_setups": link.total(main & setup),
        "main_continued": link.most(np.where(main, last, 0)) > -strand.most(-first),
        "sender_requests": sender.total(),
        "sender_intrusions": different(changes & d["stranger"] & ~d["takes_over"]),
        "sender_takeovers": different(changes & d["stranger"] & d["takes_over"]),
        "sender_misses": different(changes & (d["outcome"] == m.NO_SUCH_SESSION) & ~d["ended"]),
        "sender_blind_tries": different(changes & (d["subject"] == 0) & ~d["answered"]),
        "sender_too_late": sender.total(changes & d["ended"] & (d["outcome"] != m.ACCEPTED)),
        "sender_unknown_imsis": different(request & (d["outcome"] == m.NO_SUCH_SUBSCRIBER)),
        "sender_queries": different(
            request & (d["action"] == m.QUERY) & (d["stranger"] | (d["subject"] == 0))
        ),
        "sender_pries": sender.total(
            (d["action"] == m.QUERY) & d["rival_live"] & d["subscriber_stayed"]
        ),
        "sender_unheard_imsis": different(setup & ~d["answered"]),
        "sender_claims": different(setup & (d["rival"] != 0) & d["rival_live"]),
    }


@kernel
def _look_back(state: State, records: Records, hindsight: Records) -> None:
    totals = state.totals[0]
    forgetful = has_evicted(state.nodes)  # then a node that we do not know may be one evicted
    for index in range(len(records)):
        doubt, later = records[index], hindsight[index]
        sender, receiver = peek(state.nodes, doubt.sender), peek(state.nodes, doubt.receiver)
        later.sender_in_use = sender.carries or sender.receives or sender.serves > 0 or forgetful
        later.sender_genuine = later.sender_in_use or sender.signalled or sender.answers
        later.user_plane_seen = totals.user_packets > 0
        later.sender_transferred = sender.transferred_at != 0
        later.receiver_answers, later.receiver_in_use = receiver.answers, receiver.serves > 0
        later.signalling_complete = (
            not totals.orphan_responses and totals.signalled_at > doubt.first - 60 * SECOND
        )
        later.explained = _restarted(receiver, doubt) and doubt.kind != doubts.TEID_ZERO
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
    session = peek(state.sessions, tunnel.session)
    signalled_late = doubt.first <= tunnel.signalled_at <= doubt.first + 2 * GRACE
    later.explained |= not tunnel.key or (signalled_late and doubt.kind != doubts.ERROR)
    later.explained |= peek(state.nodes, session.server).restarted_at > session.opened_at
    later.tunnel_answered, later.downlink = tunnel.answered, tunnel.direction == m.DOWNLINK
    later.tunnel_replied_after = tunnel.replied_at > doubt.first + SECOND
    later.tunnel_packets, later.tunnel_errors = tunnel.packets, tunnel.errors
    if doubt.kind == doubts.FOREIGN_SENDER:
        regular = peek(state.nodes, doubt.other)
        later.regular_continued = tunnel.sender == doubt.other and tunnel.seen > doubt.first
        later.regular_visible = regular.carries and (regular.receives or regular.signalled)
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
    later.rival_live = is_live(rival) and not is_peer(rival, doubt.sender)
    later.target_genuine = peek(state.nodes, doubt.other).carries
    concerned = rival if doubt.rival else session
    later.subscriber_stayed = (
        concerned.uplink_at > doubt.last + SECOND and concerned.uplink_sender != doubt.other
    )
