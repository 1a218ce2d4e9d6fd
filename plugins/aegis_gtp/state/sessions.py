"""Follow sessions through set-up, handover and release, believing only what is accepted."""

from aegis_core.kernels import Bytes, Record, claim, digest, find, inline, kernel, mix, peek
from aegis_gtp.signalling import message as m
from aegis_gtp.state.tables import State

IMSI, ADDRESS = 8, 9  # what `State.names` holds, beside each protocol's session ids
_MOST_SIBLINGS = 16


@inline
def name_key(kind: int, scope: int, value: int) -> int:
    return mix(mix(scope, kind), value)


@inline
def give_name(state: State, key: int, whose: int) -> None:
    state.names.entries[claim(state.names, key)].whose = whose


@inline
def node_of(state: State, key: int) -> Record:
    return state.nodes.entries[claim(state.nodes, key)]


@inline
def is_live(session: Record) -> bool:
    return bool(session.opened_at and not (session.released_at or session.unsure))


@inline
def is_peer(session: Record, node: int) -> bool:
    return node in (session.client, session.client_named, session.server, session.server_named)


@inline
def session_of_imsi(state: State, imsi: int) -> Record:
    return peek(state.sessions, peek(state.names, name_key(IMSI, state.names.salt, imsi)).whose)


@kernel
def session_named(state: State, message: Record, receiver: int) -> int:
    """The key of the session that a message is about, or 0.

    One control TEID serves all of a subscriber's sessions, and the bearer tells them apart.
    """
    if not message.id:
        return 0
    newest = key = peek(state.names, name_key(message.protocol, receiver, message.id)).whose
    fallback = 0
    for _ in range(_MOST_SIBLINGS):
        session = peek(state.sessions, key)
        if not session.opened_at:
            break
        if not session.released_at:
            if not message.bearers or session.bearers & message.bearers:
                return int(key)
            fallback = fallback or key
        key = session.sibling
    if fallback:  # another of its sessions is meant, and that one began before the capture
        return 0 if message.action in (m.DELETE, m.DROP_BEARER) else int(fallback)
    return int(newest) if find(state.sessions, newest) else 0


@kernel
def mark_used(state: State, session: Record) -> None:
    if session.opened_at and not session.used:
        session.used = True
        node_of(state, session.client).serves += 1
        node_of(state, session.server).serves += 1


@kernel
def intern_apn(state: State, data: Bytes, message: Record) -> None:
    """Replace the name's place in the batch by its slot, which outlasts the batch."""
    at, size = message.apn, min(message.apn_size, m.APN_BYTES)
    key = digest(state.apns.salt, data, at, at + size)
    slot = find(state.apns, key)
    if size and not slot and not state.apns.entries[len(state.apns.entries) - 1].size:
        slot = claim(state.apns, key)  # never once it is full: a slot must keep its name
        apn = state.apns.entries[slot]
        apn.size = size
        for place in range(size):
            apn.text[place] = data[at + place]
    message.apn = slot


@kernel
def unsettle(state: State, request: Record, key: int, sender: int) -> None:
    """The answer may be lost, so stop relying on whatever this request would change."""
    if find(state.sessions, key) and request.action in (m.DELETE, m.DROP_BEARER):
        peek(state.sessions, key).unsure = True
    if find(state.sessions, key) and request.own_node:
        peek(state.sessions, key).claimant = sender
    for index in range(request.tunnels):
        tunnel = peek(state.tunnels, request.tunnel[index])
        if tunnel.key and (tunnel.session != key or tunnel.ended_at):
            _hand_over(tunnel, key if tunnel.session == key else 0, state.totals[0].moment)
        if request.node[index]:
            node_of(state, request.node[index]).speaks = True


@kernel
def commit(
    state: State, request: Record, response: Record, key: int, client: int, server: int
) -> int:
    """Apply an accepted exchange, and return its session. The request is blank if it was missed."""
    action, now = response.action, state.totals[0]
    known = peek(state.sessions, key)
    if action == m.SETUP or not known.opened_at or known.released_at:
        key = _open(state, request, response, client, server)
    session = peek(state.sessions, key)
    session.unsure = False
    if action != m.SETUP and known.opened_at and is_peer(known, client):
        mark_used(state, session)

    # The default bearer is the one that the session was set up with, and its end is the session's.
    whole_session = not request.bearers or session.default_bearer & request.bearers != 0
    if action == m.DROP_BEARER and not whole_session:
        session.dropped |= request.bearers
        session.dropped_at = now.moment
    elif action in (m.DELETE, m.DROP_BEARER):
        # Without the request, there is no telling which of the subscriber's sessions it named.
        if request.protocol or not (session.sibling or action == m.DROP_BEARER):
            session.released_at, session.basis = now.moment, now.row
        else:
            _doubt_siblings(state, key)
    elif action == m.IDLE:
        _end_downlink(state, session)
    else:
        if action == m.MODIFY and (request.own_node or not request.protocol):
            session.client, session.client_named = client, request.own_node
            give_name(
                state, name_key(response.protocol, client, request.own_id or response.id), key
            )
        for message in (request, response):
            _learn(state, key, message, request)
    return key


@inline
def _open(state: State, request: Record, response: Record, client: int, server: int) -> int:
    """A session that began before the capture is opened by its first exchange."""
    now, protocol = state.totals[0], response.protocol
    key = mix(state.sessions.salt, now.row)
    session = state.sessions.entries[claim(state.sessions, key)]
    session.opened_at, session.basis = now.moment, now.row
    session.whole = (
        response.action == m.SETUP and request.protocol != 0 and not (request.cut or response.cut)
    )
    session.client, session.client_named = client, request.own_node
    session.server, session.server_named = server, response.own_node
    if request.id and protocol != m.PFCP:
        earlier = peek(state.names, name_key(protocol, server, request.id)).whose
        if is_live(peek(state.sessions, earlier)):
            session.sibling = earlier
            _inherit(session, peek(state.sessions, earlier), request)
    for node, name in (
        (client, request.own_id or response.id),
        (request.own_node, request.own_id),
        (server, response.own_id or request.id),
        (response.own_node, response.own_id),
    ):
        if node and name:
            give_name(state, name_key(protocol, node, name), key)
    return key


@inline
def _inherit(session: Record, earlier: Record, request: Record) -> None:
    session.imsi = earlier.imsi
    if not request.apn:  # a secondary PDP context shares the address of the first
        session.ipv4, session.ipv6, session.apn = earlier.ipv4, earlier.ipv6, earlier.apn
        session.prefix_bits = earlier.prefix_bits


@inline
def _doubt_siblings(state: State, key: int) -> None:
    for _ in range(_MOST_SIBLINGS):
        session = peek(state.sessions, key)
        if session.opened_at:
            session.unsure, key = True, session.sibling


@kernel
def _learn(state: State, key: int, message: Record, request: Record) -> None:
    now, session = state.totals[0], peek(state.sessions, key)
    session.imsi = message.imsi or session.imsi
    session.apn = session.apn or message.apn
    session.ipv4 = message.ipv4 or session.ipv4
    if message.ipv6:
        session.ipv6, session.prefix_bits = message.ipv6, message.prefix_bits
    session.routes |= message.routes
    session.not_ip |= message.not_ip
    if message.action == m.SETUP and not session.default_bearer:
        session.default_bearer = message.bearers & -message.bearers
    if message.action != m.MODIFY or not session.bearers:
        session.bearers |= message.bearers
        session.dropped &= ~message.bearers
    # The first of a subscriber's live sessions stands for it, so that a rival's cannot.
    if message.imsi and not is_live(session_of_imsi(state, message.imsi)):
        give_name(state, name_key(IMSI, state.names.salt, message.imsi), key)

    for index in range(message.tunnels):
        if not message.tunnel[index]:
            continue
        direction, rule = message.direction[index], message.rule[index]
        for asked in range(request.tunnels):
            if not request.tunnel[asked] and request.rule[asked] == rule:
                direction = direction or request.direction[asked]
        owner = _bearer_owner(state, key, message.protocol, rule)
        tunnel = state.tunnels.entries[claim(state.tunnels, message.tunnel[index])]
        _hand_over(tunnel, owner, now.moment)
        tunnel.basis, tunnel.rule = now.row, rule if message.protocol == m.GTP_V2 else 0
        if direction:
            tunnel.direction, tunnel.sure = direction, True
        node_of(state, message.node[index]).signalled = True
        if direction == m.DOWNLINK or (not direction and not message.is_response):
            holder = peek(state.sessions, owner)
            old = peek(state.tunnels, holder.downlink)
            if old.session == owner and old.key != tunnel.key and old.signalled_at != now.moment:
                old.ended_at = holder.moved_at = now.moment
            holder.downlink, holder.radio = tunnel.key, message.node[index]


@inline
def _bearer_owner(state: State, key: int, protocol: int, bearer: int) -> int:
    """One Modify Bearer Request moves the bearers of all a subscriber's sessions."""
    candidate = key
    for _ in range(_MOST_SIBLINGS if protocol == m.GTP_V2 and bearer else 0):
        session = peek(state.sessions, candidate)
        if session.bearers >> bearer & 1 and not session.released_at:
            return candidate
        candidate = session.sibling
    return key


@inline
def _end_downlink(state: State, session: Record) -> None:
    tunnel = peek(state.tunnels, session.downlink)
    if tunnel.key and tunnel.session == session.key:
        tunnel.ended_at = state.totals[0].moment


@inline
def _hand_over(tunnel: Record, session: int, moment: int) -> None:
    if tunnel.session != session:
        forget_owner(tunnel)
    tunnel.session, tunnel.signalled_at = session, moment
    tunnel.ended_at = tunnel.errors = 0


@inline
def forget_owner(tunnel: Record) -> None:
    tunnel.former = tunnel.ipv4 or tunnel.ipv6 or tunnel.former
    tunnel.session = tunnel.sender = tunnel.ipv4 = tunnel.ipv6 = tunnel.first_target = 0
    tunnel.owner_packets = tunnel.ended_at = 0
