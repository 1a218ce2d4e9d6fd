"""Checks on GTP-C and PFCP requests, on echoes, and on Error Indications."""

from functools import partial

import numpy as np

from aegis_core import Finding
from aegis_gtp.checks.base import Checked, Checks, Facts, Mask
from aegis_gtp.checks.protocol import MISSING_ELEMENT
from aegis_gtp.signalling import message as m
from aegis_gtp.state import doubts

_abuse = partial(Finding, "signalling_abuse", 0.95, severity="high", outer=True)

ECHO_FLOOD = _abuse("echo_flood", "far more heartbeats than path supervision needs", "FGT1498.501")
SETUP_FLOOD = _abuse(
    "setup_flood", "a flood of session set-ups that come to nothing", "FGT1498.501"
)
STRANGER = _abuse(
    "stranger_request",
    "sessions are deleted or modified by a node that is not their peer",
    "FGT1499.503",
)
UNKNOWN_SESSIONS = _abuse(
    "unknown_sessions", "requests try many sessions that do not exist", "FGT1499.503"
)
OUT_OF_STATE = _abuse("out_of_state", "requests name sessions that were already released")
OUT_OF_STEP = _abuse(
    "out_of_step",
    "deletions or modifications numbered apart from the peer's own requests, which carry on",
    "FGT1499.503",
    severity="medium",
)
REDIRECTED = _abuse(
    "redirected_forwarding",
    "a subscriber's downlink is turned to where the subscriber is not",
    "FGT5008",
)
FORGED_ERROR = _abuse(
    "forged_error_indication", "Error Indications deny tunnels that are alive", "FGT1499.504"
)
UNCALLED_ERROR = _abuse(
    "uncalled_error_indication",
    "Error Indications from a stranger that was sent no G-PDU",
    "FGT1499.504",
)
ENUMERATION = _abuse("imsi_enumeration", "requests try many IMSIs that the network does not know")
LOCATING = _abuse(
    "location_request", "a peer asks after subscribers that it does not serve", "FGT5012.004"
)
CLAIMED_IMSI = _abuse(
    "imsi_claim", "a session is opened for an IMSI that is live elsewhere, with no handover"
)


class SignallingChecks(Checks):
    """Abuse of GTP-C, PFCP, echoes and Error Indications. Ordinary roaming is benign."""

    unit = "doubt"
    classes = ("signalling_abuse", "malformed")
    genuine = "sender_in_use"
    shown = ("packets", "basis", "sender_requests", "strand_requests")

    def checks(self, row: Facts) -> Checked:
        yield from self._errors(row)
        request = row.kind == doubts.REQUEST
        if not request.any():
            return
        # Forged sources send one request each, faster than real nodes ever appear.
        mob = (row.mob_senders >= 300) & (row.mob_senders >= 100 * row.mob_seconds)
        mob &= ~row.sender_genuine
        # A flood is a flood, however carelessly its messages are made.
        lacking = row.incomplete & (row.link_tolerated == 0) & (row.like_requests < 300) & ~mob
        yield MISSING_ELEMENT, request & lacking
        rushed = (row.like_requests >= 40) & (row.like_requests >= 3 * row.like_seconds)
        yield ECHO_FLOOD, row.hasty & (rushed | mob)
        yield from self._subscribers(row, request)
        yield from self._setups(row, request & (row.action == m.SETUP), mob)
        yield from self._changes(row, request & m.changes_session(row.action))
        yield MISSING_ELEMENT, request & row.incomplete & (row.link_tolerated == 0)

    def _errors(self, row: Facts) -> Checked:
        error = (row.kind == doubts.ERROR) & ~row.explained
        # A tap may lose the G-PDU that prompted one, but not those of most.
        unprompted = (row.unprompted > 0) & (row.link_unprompted >= 3 + row.link_packets // 3)
        contradicted = row.tunnel_replied_after & (row.link_contradicted >= 3)
        doubted = (unprompted | contradicted) & ~row.restarted
        yield FORGED_ERROR, error & (row.stranger & ~row.sender_genuine | doubted)

        # An Error Indication answers a G-PDU, and the tap shows those that its receiver sends.
        stray = (row.kind == doubts.STRAY_ERROR) & ~row.sender_genuine & row.receiver_carries
        uncalled_for = (row.link_unprompted >= 5) & (row.link_unprompted >= 0.8 * row.link_packets)
        yield UNCALLED_ERROR, stray & uncalled_for

    def _subscribers(self, row: Facts, request: Mask) -> Checked:
        setup, query = request & (row.action == m.SETUP), request & (row.action == m.QUERY)
        unknown, refused = row.sender_unknown_imsis, row.sender_refused_imsis
        fishing = (unknown >= 10) & (unknown >= 0.3 * row.sender_requests)
        fishing |= (unknown >= 25) & (unknown >= 0.3 * row.link_setups)
        outsider = ~row.sender_in_use & row.receiver_answers & (row.link_changes == 0)
        ignored = ~row.sender_genuine & (row.sender_unheard_imsis >= 25)
        turned_away = (refused >= 20) & (refused >= 0.8 * row.link_setups) & row.receiver_in_use
        fishing |= outsider & (ignored | turned_away) & (row.like_requests < 100)
        fruitless = ~row.session_used | ~row.sender_in_use
        yield ENUMERATION, (setup | query) & fishing & fruitless

        # After a real context request, the asker acknowledges it and takes the subscriber over.
        pries = row.rival_live & (~row.sender_in_use | row.subscriber_stayed)
        persists = row.sender_queries >= np.where(row.sender_in_use, 25, 3)
        habitual = row.rival_live & (row.sender_pries >= 3 + 2 * row.sender_transfers)
        query &= row.link_answered | ~row.half_heard  # or else a transfer would not show
        yield LOCATING, query & ((pries | persists) & ~row.sender_transferred | habitual)

        # A subscriber who really moves falls silent in the old place, and uses the new session.
        claim = setup & row.claims & ~row.sender_transferred
        unreleased = row.rival_live & (
            (row.sender_claims >= 3) | row.same_service & row.signalling_complete
        )
        by_newcomer = ~row.sender_in_use & (row.subscriber_stayed | unreleased)
        twice = row.same_service & row.subscriber_stayed & row.rival_live
        yield CLAIMED_IMSI, claim & (by_newcomer | twice)

    def _setups(self, row: Facts, setup: Mask, mob: Mask) -> Checked:
        # After an outage, everyone attaches at once too. But those sessions are then used.
        idle = setup & ~row.session_used & (row.strand_used < 0.5 * row.strand_setups)
        many = (row.like_requests >= 100) & (row.like_requests >= 2 * row.like_seconds)
        many |= (row.like_requests >= 100) & ~row.sender_genuine & row.receiver_answers
        one_way_tap = ~row.link_answered & (row.link_changes >= 0.3 * row.link_setups)
        no_tunnels = (row.like_requests >= 200) & (row.tunnels_seen < row.like_requests / 4)
        refused = np.where(
            row.answered,
            row.outcome != m.ACCEPTED,
            row.receiver_answers | no_tunnels & ~row.link_answered,
        )
        silent = row.user_plane_seen & (row.strand_used < 0.1 * row.strand_setups)
        lifeless = (silent | row.needs_follow_up) & (row.strand_changes < 0.3 * row.strand_setups)
        use_would_show = row.receiver_in_use & (lifeless | ~row.sender_in_use)
        flood = many & ~one_way_tap & (refused | row.reuses_number | use_would_show)
        yield SETUP_FLOOD, idle & (flood | mob)

    def _changes(self, row: Facts, change: Mask) -> Checked:
        astray = row.redirects & row.subscriber_stayed & ~row.target_genuine
        yield REDIRECTED, change & astray & (row.stranger | ~row.moved)

        # A new MME or SGW does modify sessions that another set up, but names itself as it does,
        # and is accepted. An SMF is known to the UPF before it takes anything over.
        outsider = ~row.sender_in_use & ~row.sender_transferred
        outsider &= row.link_answered | ~row.half_heard
        habitual = outsider & (row.sender_intrusions + row.sender_takeovers >= 3)
        unheeded = row.answered | row.receiver_answers & row.signalling_complete
        unwelcome = outsider & (row.sender_accepted == 0) & unheeded
        unwelcome |= (row.protocol == m.PFCP) & ~row.sender_genuine
        # One that serves other sessions may have taken these over in messages that the tap lost.
        no_excuse = row.signalling_complete | (row.sender_intrusions >= 0.3 * row.link_changes)
        uninvited = ~row.takes_over & (outsider | (row.sender_intrusions >= 3) & no_excuse)
        yield STRANGER, change & (habitual | row.stranger & (uninvited | unwelcome))

        # Busy peers disagree about a few sessions all the time.
        usual = np.where(outsider, 0, row.link_changes / 50)
        forgotten = row.restarted & row.sender_genuine
        missed = (row.outcome == m.NO_SUCH_SESSION) & ~row.ended & ~forgotten
        ignored = ~row.answered & row.receiver_answers & (row.basis == 0)
        answers_would_show = row.link_answered | ~row.sender_genuine & (row.link_setups == 0)
        blind = (row.sender_blind_tries >= 20) & (row.sender_blind_tries >= 0.4 * row.link_changes)
        enough = np.where(~row.sender_genuine & row.receiver_in_use, 5, np.maximum(10, usual))
        guessing = (row.sender_misses >= enough) | blind & answers_would_show
        yield UNKNOWN_SESSIONS, change & (missed | ignored) & guessing

        late = row.ended & (row.outcome != m.ACCEPTED)
        late &= row.sender_too_late >= np.maximum(3, usual / 2)
        yield OUT_OF_STATE, change & late & (row.answered | row.signalling_complete | outsider)

        # A peer numbers its requests from one counter. A second counter that never sets up a
        # session, but ends or changes those of the first, is someone using the peer's address.
        apart = (row.strand_requests >= 3) & (row.strand_changes == row.strand_requests)
        one_counter = (row.main_setups >= 10) & (row.main_requests >= 4 * row.strand_requests)
        yield OUT_OF_STEP, change & apart & one_counter & row.main_continued & (row.main_alike >= 5)
