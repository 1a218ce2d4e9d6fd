"""Which way a tunnel runs, and whose it is, from signalling or else from its traffic."""

from aegis_core.capture import MAPPED, SECOND, is_private
from aegis_core.capture.records import ACK, SYN
from aegis_core.kernels import Record, inline, kernel, peek
from aegis_gtp.signalling.message import DOWNLINK, GTP_U, UPLINK
from aegis_gtp.state.control import link_key, link_of
from aegis_gtp.state.sessions import ADDRESS, give_name, is_live, name_key
from aegis_gtp.state.tables import GRACE, State

_ABANDONED = 60 * SECOND


@inline
def source_word(layer: Record) -> int:
    """What a subscriber owns: one IPv4 address, or an IPv6 /64."""
    return int(layer.source_low if layer.version == 4 else layer.source_high)


@inline
def target_word(layer: Record) -> int:
    return int(layer.target_low if layer.version == 4 else layer.target_high)


@inline
def is_anyones(word: int, version: int) -> bool:
    """Unspecified, link-local, multicast and broadcast addresses."""
    if version == 4:
        return word == MAPPED or word >> 16 & 0xFFFF == 0xA9FE or word >> 28 & 15 >= 14
    return word == 0 or word >> 54 & 0x3FF == 0x3FA or word >> 56 & 0xFF == 0xFF


@inline
def names_addresses(session: Record) -> bool:
    return bool(session.whole and (session.ipv4 or session.ipv6))


@inline
def was_given(session: Record, word: int, version: int) -> bool:
    if version == 4:
        return bool(word == session.ipv4)
    return bool(session.ipv6 and (word ^ session.ipv6) >> 64 - session.prefix_bits == 0)


@kernel
def find_direction(
    state: State, tunnel: Record, gtp: Record, inner: Record, sender: int, receiver: int
) -> None:
    source, target = source_word(inner), target_word(inner)
    if is_anyones(source, inner.version) or is_anyones(target, inner.version):
        return
    private = int(is_private(inner.source_high, inner.source_low))
    private -= int(is_private(inner.target_high, inner.target_low))
    same_family = (tunnel.first_target >> 32 == 0xFFFF) == (inner.version == 4)
    fans_out = same_family and source == tunnel.first_source and target != tunnel.first_target
    if gtp.pdu_type in (0, 1):
        _settle(state, tunnel, UPLINK if gtp.pdu_type else DOWNLINK, sender, receiver)
    elif not tunnel.first_target or state.totals[0].moment - tunnel.seen > GRACE:
        # After a silence, the TEID may be another subscriber's. Guess afresh.
        tunnel.first_source, tunnel.first_target = source, target
        votes = peek(state.links, link_key(sender, receiver, GTP_U)).uplink_votes
        votes -= peek(state.links, link_key(receiver, sender, GTP_U)).uplink_votes
        votes = votes or private
        if not votes and not tunnel.direction and inner.tcp_flags & SYN:
            votes = -1 if inner.tcp_flags & ACK else 1
        if votes and not (tunnel.direction == UPLINK and tunnel.owner_packets):
            tunnel.direction = UPLINK if votes > 0 else DOWNLINK
    elif fans_out and private >= 0:  # a downlink leads to one address only
        _settle(state, tunnel, UPLINK, sender, receiver)


@inline
def _settle(state: State, tunnel: Record, direction: int, sender: int, receiver: int) -> None:
    if tunnel.direction != direction:
        tunnel.ipv4 = tunnel.ipv6 = tunnel.owner_packets = 0
    tunnel.direction, tunnel.sure = direction, True
    link_of(state, sender, receiver, GTP_U).uplink_votes += 1 if direction == UPLINK else -1


@inline
def is_own_source(state: State, tunnel: Record, session: Record, inner: Record) -> bool:
    """Whether this uplink's subscriber may use the packet's source. Learns as it goes."""
    now, word = state.totals[0].moment, source_word(inner)
    learnt = tunnel.ipv4 if inner.version == 4 else tunnel.ipv6
    if word != learnt:
        if is_anyones(word, inner.version) or session.routes:
            return True
        if is_live(session) and names_addresses(session):
            if not was_given(session, word, inner.version):
                forwarded = was_given(session, target_word(inner), inner.version)
                late = now < tunnel.signalled_at + (GRACE if word == tunnel.former else 0)
                return forwarded or late
        elif learnt and word != tunnel.former:
            # A TEID that lay idle may be another's now, whose address is from a like pool.
            alike = inner.version == 6 or is_private(0, word) or not is_private(0, learnt)
            if not (alike and now - tunnel.owner_seen > _ABANDONED):
                return False
        adopt(state, tunnel, inner)
    tunnel.owner_seen = now
    tunnel.owner_packets += 1
    return True


@kernel
def adopt(state: State, tunnel: Record, inner: Record) -> None:
    word = source_word(inner)
    if inner.version == 4:
        tunnel.former, tunnel.ipv4 = tunnel.ipv4 or tunnel.former, word
    else:
        tunnel.former, tunnel.ipv6, tunnel.ipv6_low = (
            tunnel.ipv6 or tunnel.former,
            word,
            inner.source_low,
        )
    tunnel.owner_packets, tunnel.owned_since = 0, state.totals[0].moment
    holder = peek(state.tunnels, holder_of(state, word))
    if tunnel.session or holder.owner_packets <= 1 or word not in (holder.ipv4, holder.ipv6):
        give_name(state, name_key(ADDRESS, state.names.salt, word), tunnel.key)


@inline
def holder_of(state: State, word: int) -> int:
    """The uplink tunnel that this address is known to send in."""
    return int(peek(state.names, name_key(ADDRESS, state.names.salt, word)).whose)
