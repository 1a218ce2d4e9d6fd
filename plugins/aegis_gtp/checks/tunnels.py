"""Checks on what is sent into tunnels. A tunnel that is merely unknown is never accused."""

from dataclasses import replace
from functools import partial

import numpy as np

from aegis_core import Finding
from aegis_gtp.checks.base import Checked, Checks, Facts, Mask
from aegis_gtp.state import doubts

_invalid = partial(Finding, "invalid_teid", 0.97, fight="FGT5031", severity="high", outer=True)
_spoofing = partial(Finding, "spoofing", 0.97, severity="high")

TEID_ZERO = _invalid("teid_zero", "G-PDUs on TEID 0, which no node had signalled")
RELEASED = _invalid(
    "released_tunnel", "G-PDUs long after their session was released", fight="FGT1499.504"
)
RELEASED_BY_SUBSCRIBER = replace(RELEASED, outer=False)
REFUSED = _invalid(
    "refused_teid", "G-PDUs go on although Error Indications say that the TEID does not exist"
)
GUESSED = _invalid("teid_guessing", "many TEIDs are tried that nothing shows to exist")
FOREIGN_SOURCE = _spoofing("foreign_source", "the inner source is not the subscriber's address")
STOLEN_SOURCE = _spoofing("stolen_source", "the inner source is another subscriber's address")
INJECTED = _spoofing(
    "tunnel_injection",
    "a stranger to the network sends into a live tunnel",
    "FGT1572.501",
    outer=True,
)

_MOST_BEARERS = 16  # a subscriber has at most 15 sessions


class TunnelChecks(Checks):
    """Invalid TEIDs and spoofing, against signalled or learnt tunnel state."""

    unit = "doubt"
    classes = ("invalid_teid", "spoofing")
    genuine = "sender_genuine"
    shown = ("teid", "packets", "basis", "tunnel_errors", "link_tunnels")

    def checks(self, row: Facts) -> Checked:
        def open_(kind: int) -> Mask:
            return (row.kind == kind) & ~row.explained  # type: ignore[no-any-return]

        yield TEID_ZERO, open_(doubts.TEID_ZERO)
        yield from self._unknown_tunnels(row, open_(doubts.UNKNOWN_TUNNEL))

        released, foreign = open_(doubts.RELEASED_TUNNEL), open_(doubts.FOREIGN_SOURCE)
        stranger = open_(doubts.FOREIGN_SENDER) & ~row.sender_genuine
        # Some guesses hit. They belong to the search, and the tunnel's subscriber is innocent.
        searching = (row.band_odd >= _MOST_BEARERS) & (row.packets <= 3) & (row.tunnel_sources < 3)
        hit = (foreign | released) & (searching | (row.source_tunnels >= _MOST_BEARERS))
        yield GUESSED, hit | stranger & (row.link_lone + row.source_tunnels >= _MOST_BEARERS)

        # A TEID may be given out again in signalling that the tap missed.
        not_reused = row.same_owner | (row.tunnel_errors > 0) | row.signalling_complete
        unmistakable = row.signalling_complete | (row.tunnel_doubted >= 3) & ~row.half_heard
        released &= ~row.answered & not_reused & unmistakable & ~row.restarted
        yield RELEASED, released & row.downlink
        yield RELEASED_BY_SUBSCRIBER, released

        yield from self._foreign_sources(row, foreign & (row.regular_continued | ~row.restarted))

        no_handover = row.regular_continued | row.regular_visible & (row.tunnel_doubted >= 3)
        yield INJECTED, stranger & no_handover

    def _foreign_sources(self, row: Facts, foreign: Mask) -> Checked:
        stolen = row.source_held_elsewhere & (
            row.by_signalling | row.regular_continued | (row.owner_packets > 2) & ~row.answered
        )
        yield STOLEN_SOURCE, foreign & stolen
        # An address that the network answers through this tunnel is routed behind the subscriber,
        # or is that of the tunnel's next subscriber.
        unrouted = ~row.answered | row.answered_elsewhere
        signalled = row.by_signalling & (unrouted | row.regular_continued)
        owner_known = row.tunnel_answered | (row.owner_packets >= 10)
        not_reused = row.regular_continued | (row.tunnel_sources >= 3)
        yield FOREIGN_SOURCE, foreign & (signalled | unrouted & owner_known & not_reused)

    def _unknown_tunnels(self, row: Facts, unknown: Mask) -> Checked:
        lone = unknown & (row.tunnel_packets <= 3)
        unproven = unknown & ~row.tunnel_answered | lone
        # A gateway goes on sending for a while to a base station that has let the subscriber go.
        refused = unproven & (row.tunnel_errors > 0) & ~(row.downlink & row.sender_in_use)
        refused &= ~(row.restarted & row.sender_in_use)
        persists = (row.tunnel_errors >= 3) & (row.seconds > 2) | (row.tunnel_errors >= 20)
        # A busy node always has a few packets in flight to tunnels that have just gone.
        commonplace = row.sender_in_use & (row.band_odd < 5) & (row.link_refused < 25)
        many = (row.link_refused >= 5) & (row.link_refused >= row.link_tunnels / 50) & ~commonplace
        yield REFUSED, refused & (persists | many)

        # A downlink gets a new TEID each time that the subscriber wakes, but not every second.
        too_many = (row.subscriber_tunnels >= _MOST_BEARERS) & (
            ~row.downlink | (row.subscriber_tunnels >= row.subscriber_seconds / 3)
        )
        in_real_use = row.tunnel_packets > np.maximum(3, 3 * row.subscriber_mean_packets)
        yield GUESSED, unproven & too_many & ~in_real_use

        nobodys = (row.band_odd >= _MOST_BEARERS) & (row.band_odd >= 0.5 * row.band_lone)
        yield GUESSED, lone & nobodys & (row.odd | ~row.sender_genuine)

        # Quiet tunnels with likely subscribers are ordinary, unless a sender has nothing else.
        nearly_all = (row.link_lone >= 25) & (row.link_lone >= 0.9 * row.link_tunnels)
        alone = ~row.sender_genuine & row.receiver_receives & (row.receiver_newcomers <= 3)
        swept = row.link_in_step >= 0.8 * row.link_lone
        would_show = row.two_way | swept | (row.watched_seconds >= 5)
        denied = (row.link_refused >= 25) & ~row.restarted & ~row.downlink
        yield GUESSED, lone & nearly_all & (alone & would_show | denied)
