"""The company that each doubt keeps: what else its sender did in the minutes around it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import SECOND
from aegis_core.kernels import Peers
from aegis_gtp.signalling import message as m
from aegis_gtp.state import doubts

Table = dict[str, NDArray[Any]]
Mask = NDArray[np.bool_]

_LONE = 3  # packets
_USUAL_BEARERS = 4


def among_tunnels(d: Table) -> Table:
    """`link` is one sender and one receiver. In `band`, all strangers count as one sender."""
    path = Peers(d["sender"], d["receiver"])
    link = Peers(path.keys, d["kind"])
    band = Peers(d["sender"] * d["sender_genuine"], d["receiver"])
    once = Peers(link.keys, d["subject"]).leads
    unknown = d["kind"] == doubts.UNKNOWN_TUNNEL
    doubtful = unknown & ~d["tunnel_answered"] & ~d["explained"]
    unproven = once & doubtful
    lone = unproven & (d["tunnel_packets"] <= _LONE)
    odd = ~_has_a_subscriber(d, band, unproven) & unknown
    subscriber = Peers(link.keys, d["other"])
    subscriber_tunnels = subscriber.total(unproven)
    tunnel = Peers(d["kind"], d["subject"])
    seconds = (d["first"] - d["first"].min()) / SECOND
    # One or two Error Indications are an ordinary race, during a handover.
    errors = ~(d["moved"] & (d["packets"] <= 2))
    newcomers = Peers(path.keys, lone).leads & lone & ~d["sender_genuine"]
    return {
        "odd": odd,
        "band_odd": band.total(lone & odd),
        "band_lone": band.total(lone),
        "link_packets": link.total(d["packets"]),
        "link_tunnels": path.total(once & unknown),
        "link_lone": path.total(lone),
        "link_refused": path.total(unproven & (d["tunnel_errors"] > 0)),
        "link_in_step": path.most(_in_step(d["value"], Peers(path.keys, lone).keys) * lone),
        "link_unprompted": link.total(d["unprompted"] * errors),
        "link_contradicted": link.total(d["packets"] * d["tunnel_replied_after"] * errors),
        "receiver_newcomers": Peers(d["receiver"]).total(newcomers),
        "watched_seconds": np.full(len(seconds), seconds.max()),
        "source_tunnels": Peers(path.keys, d["source"]).total(unproven & ~d["housekeeping"]),
        "subscriber_tunnels": subscriber_tunnels * (d["other"] != 0),
        "subscriber_seconds": subscriber.span(seconds, seconds),
        "subscriber_mean_packets": subscriber.total(d["tunnel_packets"] * unproven)
        / np.maximum(subscriber_tunnels, 1),
        "tunnel_sources": tunnel.total(Peers(tunnel.keys, d["detail"]).leads & ~d["answered"]),
        "tunnel_doubted": tunnel.total(d["packets"]),
    }


def _has_a_subscriber(d: Table, band: Peers, counted: Mask) -> Mask:
    """A real tunnel has, at one end, an address of its own from a pool that others share."""
    found, tunnels = d["housekeeping"].copy(), band.total(counted)
    for end, may_repeat in (("source", False), ("target", d["downlink"])):
        address = d[end]
        block = np.where(address >> 32 == 0xFFFF, address >> 24, address >> 40)
        pooled = Peers(band.keys, block).total(counted) >= np.maximum(3, tunnels / 20)
        own = Peers(band.keys, address).total(counted) <= _USUAL_BEARERS
        found |= (address != 0) & pooled & (own | may_repeat)
    return np.asarray(found)


def _in_step(teids: NDArray[np.int64], keys: NDArray[np.int64]) -> NDArray[np.float64]:
    """In a sweep, each TEID is the same step from the one before. Count those with each step."""
    order = np.argsort(keys, kind="stable")
    step = np.zeros(len(order), np.int64)
    step[order[1:]] = np.diff(teids[order]) * (np.diff(keys[order]) == 0)
    return Peers(keys, step).total(step != 0)


def among_requests(d: Table) -> Table:
    """A `strand` is one run of sequence numbers on a link, and `main` is the link's longest."""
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
    mob = Peers(d["receiver"], hasty, idle, d["sender_genuine"])
    strand_requests = strand.total()
    main = strand_requests == link.most(strand_requests)
    alike = Peers(link.keys, d["action"])
    return _by_sender(d, request, setup, changes) | {
        "hasty": hasty,
        "like_requests": suspects.total(np.where(echo, d["packets"], 1)),
        "like_seconds": suspects.span(first, last),
        "mob_senders": mob.total(suspects.leads),
        "mob_seconds": mob.span(first, last),
        "link_setups": link.total(setup),
        "link_changes": link.total(changes),
        "link_tolerated": alike.total(d["incomplete"] & (d["outcome"] == m.ACCEPTED)),
        "strand_requests": strand_requests,
        "strand_setups": strand.total(setup),
        "strand_used": strand.total(setup & d["session_used"]),
        "strand_changes": strand.total(changes),
        "main_requests": link.most(strand_requests),
        "main_alike": alike.total(main),
        "main_setups": link.total(main & setup),
        "main_continued": link.most(np.where(main, last, 0)) > -strand.most(-first),
    }


def _by_sender(d: Table, request: Mask, setup: Mask, changes: Mask) -> Table:
    sender = Peers(request, d["sender"])

    def different(chosen: Mask) -> NDArray[np.float64]:
        return sender.total(chosen & Peers(sender.keys, chosen, d["value"]).leads)

    accepted, query = d["outcome"] == m.ACCEPTED, d["action"] == m.QUERY
    refused = d["answered"] & ~accepted
    # A serving node also reports on sessions that are older than the capture, by their TEIDs.
    unfounded = d["stranger"] | (d["subject"] == 0) & (~d["addressed"] | refused)
    return {
        "sender_requests": sender.total(),
        "sender_accepted": sender.total(accepted),
        "sender_transfers": sender.total(d["action"] == m.TRANSFER),
        "sender_intrusions": different(changes & d["stranger"] & ~d["takes_over"]),
        "sender_takeovers": different(changes & d["stranger"] & d["takes_over"]),
        "sender_misses": sender.total(changes & (d["outcome"] == m.NO_SUCH_SESSION) & ~d["ended"]),
        "sender_blind_tries": different(changes & (d["subject"] == 0) & ~d["answered"]),
        "sender_too_late": sender.total(changes & d["ended"] & ~accepted),
        "sender_unknown_imsis": different(request & (d["outcome"] == m.NO_SUCH_SUBSCRIBER)),
        "sender_refused_imsis": different(setup & refused),
        "sender_unheard_imsis": different(setup & ~d["answered"]),
        "sender_queries": different(query & unfounded),
        "sender_pries": sender.total(query & d["rival_live"]),
        "sender_claims": different(setup & d["rival_live"]),
    }
