"""Hold each GTP-U message against what is known of its tunnel."""

from aegis_core.capture import SECOND, is_private
from aegis_core.kernels import Record, claim, has_evicted, inline, kernel, mix, peek
from aegis_gtp.signalling.message import DOWNLINK, FORWARDING, UPLINK
from aegis_gtp.state import doubts, owners
from aegis_gtp.state.doubts import raise_doubt
from aegis_gtp.state.sessions import forget_owner, is_live, mark_used, node_of
from aegis_gtp.state.tables import GRACE, State

_ESTABLISHED = 8  # packets
_MOVED_AFTER = 2 * SECOND
_LEFT_AFTER = 30 * SECOND


@inline
def tunnel_of(state: State, receiver: int, teid: int) -> Record:
    return state.tunnels.entries[claim(state.tunnels, mix(receiver, teid))]


@inline
def released_at(tunnel: Record, session: Record) -> int:
    if tunnel.direction == FORWARDING:
        return 0
    return int(session.released_at or (session.dropped >> tunnel.rule & 1) * session.dropped_at)


@inline
def follow_g_pdu(
    state: State,
    tunnel: Record,
    gtp: Record,
    inner: Record,
    sender: int,
    receiver: int,
    relayed: bool,
) -> tuple[int, bool, bool]:
    """Return the packet's doubt (or 0), and whether its inner source or its sender is foreign."""
    now = state.totals[0]
    session = peek(state.sessions, tunnel.session) if tunnel.session else state.sessions.entries[0]
    released = released_at(tunnel, session)
    now.user_packets += 1
    now.unsignalled_packets += not tunnel.session
    tunnel.packets += tunnel.packets < 1 << 30
    tunnel.answered |= relayed
    if inner.version and not tunnel.sure:
        owners.find_direction(state, tunnel, gtp, inner, sender, receiver)

    if not gtp.teid and not tunnel.signalled_at:
        return (
            raise_doubt(state, doubts.TEID_ZERO, sender, receiver, tunnel.key, 0).row,
            False,
            False,
        )
    doubt = 0
    if released and now.moment - released > GRACE:
        doubt = _doubt_released(state, tunnel, session, gtp, inner, sender, receiver)
    elif sender != tunnel.sender and tunnel.direction != FORWARDING:
        doubt = _doubt_sender(state, tunnel, session, gtp, sender, receiver)
    if doubt:
        # Without signalling, a sender that outlasts the regular one has taken over from it.
        remembered = tunnel.session != 0 or now.moment - tunnel.seen < _LEFT_AFTER
        return doubt, False, remembered and sender != (tunnel.sender or session.radio)

    tunnel.seen = now.moment
    if tunnel.packets <= 2 * _ESTABLISHED or tunnel.packets % 256 == 0:
        _vouch(state, tunnel, session, sender, receiver)
    proven = tunnel.session or tunnel.answered
    if inner.version and tunnel.direction == UPLINK and gtp.pdu_type != 0:
        own = owners.is_own_source(state, tunnel, session, inner)
        if not own and (proven or (tunnel.owner_packets > 2 and not tunnel.errors)):
            doubt = _doubt_source(state, tunnel, session, gtp, inner, sender, receiver)
        elif session.opened_at and not released:
            session.uplink_at, session.uplink_sender = now.moment, sender
    foreign = doubt != 0
    if not (doubt or proven):
        unknown = raise_doubt(state, doubts.UNKNOWN_TUNNEL, sender, receiver, tunnel.key, 0)
        unknown.value, unknown.other = gtp.teid, _subscriber_side(tunnel, inner)
        _note_inner(unknown, inner)
        doubt = unknown.row
    return doubt, foreign, False


@inline
def _note_inner(doubt: Record, inner: Record) -> None:
    doubt.source, doubt.target = owners.source_word(inner), owners.target_word(inner)
    doubt.housekeeping = inner.version != 0 and (
        owners.is_anyones(doubt.source, inner.version)
        or owners.is_anyones(doubt.target, inner.version)
    )


@inline
def _subscriber_side(tunnel: Record, inner: Record) -> int:
    """Equal for two tunnels only if they seem to carry one subscriber."""
    source, target = owners.source_word(inner), owners.target_word(inner)
    if tunnel.direction == UPLINK:
        return 0 if owners.is_anyones(source, inner.version) else source
    if owners.is_anyones(target, inner.version):
        return 0
    return target if tunnel.direction == DOWNLINK else mix(source, target)


@kernel
def _vouch(state: State, tunnel: Record, session: Record, sender: int, receiver: int) -> None:
    """A tunnel in real use shows that both its ends are genuine nodes."""
    mark_used(state, session)
    node_of(state, sender).speaks = node_of(state, receiver).speaks = True
    if tunnel.session or tunnel.answered or (tunnel.packets >= _ESTABLISHED and not tunnel.errors):
        node_of(state, sender).carries = node_of(state, receiver).receives = True


@kernel
def _doubt_released(
    state: State,
    tunnel: Record,
    session: Record,
    gtp: Record,
    inner: Record,
    sender: int,
    receiver: int,
) -> int:
    if tunnel.replied_at > released_at(tunnel, session) + GRACE:  # set up again, unseen
        forget_owner(tunnel)
        return 0
    word = owners.target_word(inner) if tunnel.direction == DOWNLINK else owners.source_word(inner)
    same = owners.was_given(session, word, inner.version) or word in (tunnel.ipv4, tunnel.ipv6)
    same = same and inner.version != 0
    doubt = raise_doubt(state, doubts.RELEASED_TUNNEL, sender, receiver, tunnel.key, int(same))
    doubt.value, doubt.basis, doubt.same_owner, doubt.other = (
        gtp.teid,
        session.basis,
        same,
        session.key,
    )
    _note_inner(doubt, inner)
    return int(doubt.row)


@kernel
def _doubt_sender(
    state: State, tunnel: Record, session: Record, gtp: Record, sender: int, receiver: int
) -> int:
    """A new sender is a handover, unless it turns out to be no node of this network."""
    node = peek(state.nodes, sender)
    # If the session's uplink already flows elsewhere, this tunnel is a later hop of it.
    first_hop = tunnel.direction == UPLINK and is_live(session) and not session.uplink_at
    expected = tunnel.sender or (session.radio if first_hop else 0)
    if not expected or expected == sender or node.carries or node.receives or node.signalled:
        if tunnel.sender:
            tunnel.moved_at = state.totals[0].moment
            _vouch(state, tunnel, session, sender, receiver)
        tunnel.sender = sender
        return 0
    if not (tunnel.session or tunnel.answered or tunnel.packets > _ESTABLISHED) or (
        tunnel.errors and not tunnel.answered
    ):
        return 0
    doubt = raise_doubt(state, doubts.FOREIGN_SENDER, sender, receiver, tunnel.key, 0)
    doubt.value, doubt.other, doubt.basis = gtp.teid, expected, tunnel.basis
    doubt.by_signalling = is_live(session)
    return int(doubt.row)


@kernel
def _doubt_source(
    state: State,
    tunnel: Record,
    session: Record,
    gtp: Record,
    inner: Record,
    sender: int,
    receiver: int,
) -> int:
    now, word = state.totals[0], owners.source_word(inner)
    signalled = is_live(session) and owners.names_addresses(session)
    # Many sources and one target: unless they are private, this is likelier a downlink.
    unclear = not (signalled or tunnel.sure) and owners.target_word(inner) == tunnel.first_target
    settled = tunnel.answered and tunnel.owner_packets >= _ESTABLISHED and tunnel.ipv4 != 0
    settled = settled and is_private(0, tunnel.ipv4)
    if unclear and not (settled or is_private(inner.source_high, inner.source_low)):
        return 0
    doubt = raise_doubt(state, doubts.FOREIGN_SOURCE, sender, receiver, tunnel.key, word)
    doubt.value, doubt.basis, doubt.by_signalling = gtp.teid, tunnel.basis, signalled
    doubt.other = tunnel.ipv4 if inner.version == 4 else tunnel.ipv6
    doubt.owner_packets = tunnel.owner_packets
    _note_inner(doubt, inner)
    # The network routes answers to it, and the owner has fallen silent: the TEID was used again.
    silence = now.moment - max(tunnel.owner_seen, tunnel.signalled_at)
    if doubt.answered and silence > (_LEFT_AFTER if signalled else _MOVED_AFTER):
        holder = peek(state.tunnels, owners.holder_of(state, word))
        answering = peek(state.tunnels, doubt.answered_in)
        rightly_routed = not signalled or answering.session in (0, tunnel.session)
        if rightly_routed and holder.owner_seen <= doubt.first - GRACE:
            if signalled:
                session.unsure = True
                session.imsi = session.apn = session.ipv4 = session.ipv6 = 0
            owners.adopt(state, tunnel, inner)
    return int(doubt.row)


@kernel
def follow_error(state: State, message: Record, sender: int, receiver: int) -> int:
    """An Error Indication says that the tunnel in `message` does not exist."""
    now, tunnel = state.totals[0], peek(state.tunnels, message.tunnel[0])
    session = peek(state.sessions, tunnel.session)
    if tunnel.key:
        tunnel.errors += 1
    live = is_live(session) if tunnel.session else tunnel.answered
    if not live or tunnel.ended_at or released_at(tunnel, session):
        if peek(state.nodes, sender).receives or has_evicted(state.tunnels):
            return 0
        stray = raise_doubt(state, doubts.STRAY_ERROR, sender, receiver, 0, receiver)
        stray.unprompted += not tunnel.key or sender != message.node[0]
        return int(stray.row)
    doubt = raise_doubt(state, doubts.ERROR, sender, receiver, tunnel.key, 0)
    doubt.stranger, doubt.basis = sender != message.node[0], tunnel.basis
    doubt.session = tunnel.session
    prompted = abs(now.moment - tunnel.seen) <= SECOND
    doubt.unprompted += not prompted and peek(state.nodes, message.node[0]).receives
    return int(doubt.row)


@inline
def follow_end_marker(state: State, receiver: int, teid: int) -> None:
    tunnel = peek(state.tunnels, mix(receiver, teid))
    if tunnel.key:
        tunnel.ended_at = state.totals[0].moment
