"""Checks on what is sent into tunnels. A tunnel that is merely unknown is never accused."""

from functools import partial

from aegis_core import Finding
from aegis_gtp.checks.base import Checked, Checks, Facts, Mask
from aegis_gtp.state import doubts

_invalid = partial(Finding, "invalid_teid", 0.97, fight="FGT5031", severity="high", outer=True)
_spoofing = partial(Finding, "spoofing", 0.97, severity="high")

TEID_ZERO = _invalid("teid_zero", "G-PDUs on TEID 0, which no node had signalled")
RELEASED = _invalid(
    "released_tunnel", "G-PDUs long after their session was released", fight="FGT1499.504"
)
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
        open_ = ~row.explained
        yield TEID_ZERO, open_ & (row.kind == doubts.TEID_ZERO)

        # A TEID may be given out again in signalling that the tap missed.
        not_reused = row.same_owner | (row.tunnel_errors > 0) | row.signalling_complete
        yield RELEASED, open_ & (row.kind == doubts.RELEASED_TUNNEL) & ~row.answered & not_reused

        unknown = open_ & (row.kind == doubts.UNKNOWN_TUNNEL)
        yield from self._unknown_tunnels(row, unknown)

        foreign = open_ & (row.kind == doubts.FOREIGN_SOURCE)
        stolen = row.source_held_elsewhere & (
            row.by_signalling | row.regular_continued | (row.owner_packets > 2) & ~row.answered
        )
        yield STOLEN_SOURCE, foreign & stolen
        # An address that the network answers through this tunnel is routed behind the subscriber.
        unrouted = ~row.answered | row.answered_elsewhere
        owner_known = row.tunnel_answered | (row.owner_packets >= 20)
        not_reused = row.regular_continued | (row.tunnel_sources >= 3)
        yield FOREIGN_SOURCE, foreign & (row.by_signalling | unrouted & owner_known & not_reused)

        stranger = open_ & (row.kind == doubts.FOREIGN_SENDER) & ~row.sender_genuine
        no_handover = row.regular_continued | row.regular_visible & (row.tunnel_doubted >= 3)
        yield INJECTED, stranger & no_handover

    def _unknown_tunnels(self, row: Facts, unknown: Mask) -> Checked:
        lone = unknown & (row.tunnel_packets <= 3)
        unproven = unknown & ~row.tunnel_answered
        # A gateway goes on sending for a while to a base station that has let the subscriber go.
        refused = (unproven | lone) & (row.tunnel_errors > 0) & ~(row.downlink & row.sender_in_use)
        persists = (row.tunnel_errors >= 3) & (row.seconds > 2) | (row.tunnel_errors >= 20)
        yield REFUSED, refused & (persists | (row.link_refused >= 5))

        # A downlink gets a new TEID each time that the subscriber wakes, but not every second.
        too_many = (row.subscriber_tunnels >= _MOST_BEARERS) & (
            ~row.downlink | (row.subscriber_tunnels >= row.subscriber_seconds / 3)
        )
        yield GUESSED, (unproven | lone) & too_many

        nearly_all = row.link_lone >= 0.9 * row.link_tunnels
        swept = (row.link_in_step >= 20) & (row.link_in_step >= 0.8 * row.link_lone)
        guessed = (
            (row.link_lone >= 25) & nearly_all & (~row.sender_genuine | (row.watched_seconds >= 5))
        )
        yield GUESSED, lone & (swept & nearly_all | guessed | (row.link_refused >= 25) & nearly_all)
