"""Pair requests with their answers, and put every request on record."""

from aegis_core.capture import SECOND
from aegis_core.kernels import Bytes, Record, claim, digest, entry_of, inline, kernel, mix, peek
from aegis_gtp.signalling import message as m
from aegis_gtp.state import sessions
from aegis_gtp.state.doubts import REQUEST, count, new_doubt
from aegis_gtp.state.sessions import is_live, is_peer, node_of
from aegis_gtp.state.tables import GRACE, STRANDS, State

_ANSWER_WITHIN = 30 * SECOND
_LONGEST_STEP, _LONGEST_STEP_BACK = 512, 32  # one counter may serve many peers and threads


@inline
def link_of(state: State, sender: int, receiver: int, protocol: int) -> Record:
    return state.links.entries[claim(state.links, link_key(sender, receiver, protocol))]


@inline
def link_key(sender: int, receiver: int, protocol: int) -> int:
    return mix(mix(sender, protocol), receiver)


@kernel
def follow_message(
    state: State, data: Bytes, at: int, stop: int, message: Record, sender: int, receiver: int
) -> int:
    """Return the row of the doubt that the message belongs to, or 0."""
    now = state.totals[0]
    node_of(state, sender).speaks = node_of(state, receiver).speaks = True
    if message.protocol != m.GTP_U:
        now.control_messages += 1
        now.cut_messages += message.cut
        now.signalled_at = now.moment
        _notice_restart(state, message, sender)
        sessions.intern_apn(state, data, message)
    if message.is_response:
        _follow_response(state, message, receiver, sender)
        return 0
    if message.action == m.TRANSFER:
        node_of(state, sender).transferred_at = node_of(state, receiver).transferred_at = now.moment
    content = digest(state.requests.salt, data, at, stop)
    return _follow_request(state, message, content, sender, receiver)


@inline
def _exchange(message: Record, client: int, server: int) -> int:
    return mix(mix(link_key(client, server, message.protocol), message.action), message.sequence)


@inline
def _notice_restart(state: State, message: Record, sender: int) -> None:
    node = node_of(state, sender)
    # A time stamp only grows, while a counter may wrap.
    if message.recovery > node.recovery or (message.recovery and message.protocol != m.PFCP):
        if node.recovery and node.recovery != message.recovery:
            node.restarted_at = state.totals[0].moment
        node.recovery = message.recovery


@inline
def _follow_request(state: State, message: Record, content: int, sender: int, receiver: int) -> int:
    now = state.totals[0]
    slot = claim(state.requests, _exchange(message, sender, receiver))
    request = state.requests.entries[slot]
    recent = request.moment and now.moment - request.moment < _ANSWER_WITHIN
    if recent and request.digest == content:  # a retransmission
        earlier = state.doubts.records[entry_of(state.doubts, request.doubt)]
        if earlier.row and not earlier.reviewed:
            count(state, earlier)
            return int(earlier.row)
    reuses_number = recent and request.digest != content and now.moment - request.moment < SECOND
    key = sessions.session_named(state, message, receiver) if message.action != m.SETUP else 0
    state.asked[slot], now.session = message, key
    request.moment, request.digest, request.session, request.settled = (
        now.moment,
        content,
        key,
        False,
    )

    # A bundle's later messages still count as state, but a frame has only one doubt.
    if entry_of(state.doubts, now.row):
        request.doubt = 0
    else:
        request.doubt = now.row
        doubt = state.doubts.records[new_doubt(state, REQUEST, sender, receiver)]
        doubt.packets, doubt.reuses_number = 1, reuses_number
        _describe(state, message, key, doubt)
    sessions.unsettle(state, message, key, sender)
    return int(now.row)


@inline
def _describe(state: State, message: Record, key: int, doubt: Record) -> None:
    now, session = state.totals[0], peek(state.sessions, key)
    doubt.action, doubt.subject, doubt.basis = message.action, key, session.basis
    doubt.detail = _strand(
        link_of(state, doubt.sender, doubt.receiver, message.protocol), message, now.row
    )
    doubt.protocol = message.protocol
    doubt.value = message.imsi or message.id
    doubt.incomplete = message.fault == m.MISSING_ELEMENT
    doubt.takes_over, doubt.addressed = message.own_node != 0, message.id != 0
    doubt.stranger = (
        session.opened_at != 0 and not session.released_at and not is_peer(session, doubt.sender)
    )
    doubt.stranger &= message.own_node != 0 or doubt.sender != session.claimant
    doubt.ended = session.released_at != 0 and now.moment - session.released_at > SECOND
    doubt.needs_follow_up = message.action == m.SETUP and not message.cut
    for index in range(message.tunnels):
        if message.node[index] and message.direction[index] in (m.DOWNLINK, m.NO_DIRECTION):
            doubt.needs_follow_up = False
            if message.action == m.MODIFY and message.node[index] != session.radio:
                doubt.other = message.node[index]  # where the downlink is to go instead

    rival = sessions.session_of_imsi(state, message.imsi)
    if message.imsi and is_live(rival) and not (message.handover or is_peer(rival, doubt.sender)):
        same_gateway = is_peer(rival, doubt.receiver)
        # One attachment is set up hop by hop, within moments.
        if same_gateway or message.action != m.SETUP or now.moment - rival.opened_at > 2 * SECOND:
            doubt.rival, doubt.basis = rival.key, rival.basis
            doubt.same_service = same_gateway and (message.apn == rival.apn or not message.apn)


@inline
def _strand(link: Record, message: Record, row: int) -> int:
    """Name the run of sequence numbers that this request continues, by the row that began it."""
    modulus = 1 << (16 if message.protocol in (m.GTP_V1, m.GTP_U) else 23)
    chosen, nearest = -1, _LONGEST_STEP
    weakest = 0
    for index in range(STRANDS):
        step = (message.sequence - link.strand_sequence[index] + _LONGEST_STEP_BACK) % modulus
        distance = abs(step - _LONGEST_STEP_BACK)
        if link.strand[index] and distance < nearest:
            chosen, nearest = index, distance
        if link.strand_count[index] < link.strand_count[weakest]:
            weakest = index
    if chosen < 0:
        chosen = weakest
        link.strand[chosen], link.strand_count[chosen] = row, 0
    link.strand_sequence[chosen] = message.sequence
    link.strand_count[chosen] += 1
    return int(link.strand[chosen])


@inline
def _follow_response(state: State, message: Record, client: int, server: int) -> None:
    now = state.totals[0]
    node_of(state, server).answers = True
    link_of(state, client, server, message.protocol).answered = True
    slot = claim(state.requests, _exchange(message, client, server))
    request = state.requests.entries[slot]
    recent = request.moment and abs(now.moment - request.moment) < _ANSWER_WITHIN
    if recent and request.settled:
        return
    if not recent:
        now.orphan_responses += now.moment - now.first_moment > GRACE
        state.asked[slot] = state.messages[0]
        request.moment, request.digest, request.doubt = now.moment, 0, 0
        request.session = sessions.session_named(state, message, client)
    request.settled = True

    key = request.session
    if message.outcome == m.ACCEPTED and message.action not in (
        m.OTHER,
        m.ECHO,
        m.QUERY,
        m.TRANSFER,
    ):
        key = sessions.commit(state, state.asked[slot], message, key, client, server)
    elif peek(state.sessions, key).opened_at and message.outcome:
        session = peek(state.sessions, key)
        session.unsure, session.claimant = message.outcome == m.NO_SUCH_SESSION, 0
    now.session = key
    place = entry_of(state.doubts, request.doubt)
    if place:
        doubt = state.doubts.records[place]
        doubt.outcome, doubt.answered, doubt.subject = message.outcome, True, key
