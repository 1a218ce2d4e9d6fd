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
        error = (row.kind == doubts.ERROR) & ~row.explained
        # One on a live tunnel is an ordinary race, during a handover.
        unprompted = (row.unprompted > 0) & (row.link_unprompted >= 3)
        contradicted = row.tunnel_replied_after & (row.link_contradicted >= 3)
        yield FORGED_ERROR, error & (row.stranger & ~row.sender_genuine | unprompted | contradicted)

        request = row.kind == doubts.REQUEST
        if not request.any():
            return
        yield MISSING_ELEMENT, request & row.incomplete & (row.outcome != m.ACCEPTED)
        yield (
            ECHO_FLOOD,
            row.hasty & (row.like_requests >= 40) & (row.like_requests >= 3 * row.like_seconds),
        )
        yield from self._subscribers(row, request)
        yield from self._setups(row, request & (row.action == m.SETUP))
        yield from self._changes(row, request & m.changes_session(row.action))

    def _subscribers(self, row: Facts, request: Mask) -> Checked:
        setup, query = request & (row.action == m.SETUP), request & (row.action == m.QUERY)
        unknown = row.sender_unknown_imsis
        fishing = (unknown >= 10) & (unknown >= 0.3 * row.sender_requests)
        fishing |= (unknown >= 25) & (unknown >= 0.3 * row.link_setups)
        ignored = ~row.sender_genuine & row.receiver_answers & (row.link_changes == 0)
        fishing |= ignored & (row.sender_unheard_imsis >= 25)
        fruitless = ~row.session_used | ~row.sender_in_use
        yield ENUMERATION, (setup | query) & fishing & fruitless

        # After a real context request, the asker acknowledges it and takes the subscriber over.
        idle_query = query & ~row.sender_transferred
        pries = row.claims & row.rival_live | (row.sender_queries >= 3)
        persists = (row.sender_queries >= 25) | (row.sender_pries >= 3)
        yield LOCATING, idle_query & (pries & ~row.sender_in_use | persists)

        claims = setup & row.claims & ~row.sender_transferred & ~row.sender_in_use
        yield (
            CLAIMED_IMSI,
            claims & (row.subscriber_stayed | row.rival_live & (row.sender_claims >= 3)),
        )

    def _setups(self, row: Facts, setup: Mask) -> Checked:
        # After an outage, everyone attaches at once too. But those sessions are then used.
        idle = setup & ~row.session_used & (row.strand_used < 0.5 * row.strand_setups)
        many = (row.like_requests >= 100) & (row.like_requests >= 2 * row.like_seconds)
        one_way_tap = ~row.link_answered & (row.link_changes >= 0.3 * row.link_setups)
        refused = np.where(row.answered, row.outcome != m.ACCEPTED, row.receiver_answers)
        silent = row.user_plane_seen & (row.strand_used < 0.1 * row.strand_setups)
        use_would_show = row.receiver_in_use & (row.needs_follow_up | ~row.sender_in_use | silent)
        yield (
            SETUP_FLOOD,
            idle & many & ~one_way_tap & (refused | row.reuses_number | use_would_show),
        )

    def _changes(self, row: Facts, change: Mask) -> Checked:
        yield REDIRECTED, change & row.redirects & row.subscriber_stayed & ~row.target_genuine

        # A new MME or SGW does modify sessions that another set up, but names itself as it does.
        outsider = ~row.sender_in_use & ~row.sender_transferred
        habitual = outsider & (row.sender_intrusions + row.sender_takeovers >= 3)
        # One that serves other sessions may have taken these over in messages that the tap lost.
        no_excuse = row.signalling_complete | (row.sender_intrusions >= 0.3 * row.link_changes)
        uninvited = ~row.takes_over & (outsider | (row.sender_intrusions >= 3) & no_excuse)
        yield STRANGER, change & (habitual | row.stranger & uninvited)

        missed = (row.outcome == m.NO_SUCH_SESSION) & ~row.ended & ~row.explained
        ignored = ~row.answered & row.receiver_answers & (row.basis == 0)
        answers_would_show = row.link_answered | ~row.sender_genuine & (row.link_setups == 0)
        blind = (row.sender_blind_tries >= 20) & (row.sender_blind_tries >= 0.4 * row.link_changes)
        guessing = (row.sender_misses >= 10) | blind & answers_would_show
        yield UNKNOWN_SESSIONS, change & (missed | ignored) & guessing

        late = row.ended & (row.outcome != m.ACCEPTED) & (row.sender_too_late >= 3)
        yield OUT_OF_STATE, change & late & (row.answered | row.signalling_complete | outsider)

        # A peer numbers its requests from one counter. A second counter that never sets up a
        # session, but ends or changes those of the first, is someone using the peer's address.
        apart = (row.strand_requests >= 3) & (row.strand_changes == row.strand_requests)
        one_counter = (row.main_setups >= 10) & (row.main_requests >= 4 * row.strand_requests)
        yield OUT_OF_STEP, change & apart & one_counter & row.main_continued & (row.main_alike >= 5)
