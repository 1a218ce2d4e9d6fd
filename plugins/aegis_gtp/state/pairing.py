"""Join the two directions of a subscriber's flows, and notice packets that were seen before.

Two subscribers may hold one address, in different APNs. Their flows get different network
numbers when they would otherwise be the same flow.
"""

from aegis_core.capture import SECOND, flow_key, flow_side, is_icmp, source_key, target_key
from aegis_core.capture.records import ACK, SYN, TCP
from aegis_core.kernels import Bytes, Record, claim, digest, entry_of, inline, kernel, mix, peek
from aegis_gtp.state.tables import State

MOST_NETWORKS = 16
_MIRRORED_WITHIN = SECOND // 200
_RELAYED_WITHIN = SECOND // 10
_TCP_REACH = 1 << 22  # how far a sequence number may be from the last, in the same connection


@inline
def sighting_of(state: State, data: Bytes, layer: Record) -> Record:
    key = mix(state.sightings.salt, layer.identification << 24 ^ layer.length << 8 ^ layer.protocol)
    if layer.protocol == TCP:
        key = mix(mix(key, layer.sequence << 8 | layer.tcp_flags), layer.acknowledged)
    elif is_icmp(layer):
        key = mix(key, layer.source_port << 16 | layer.sequence & 0xFFFF)  # NAT rewrites the rest
    key = digest(key, data, layer.payload, min(layer.payload_stop, layer.payload + 16))
    return state.sightings.entries[claim(state.sightings, key)]


@inline
def compare_content(state: State, seen: Record, data: Bytes, layer: Record) -> None:
    """A copy is not read, so a message must not pass for one by its first bytes alone."""
    whole = layer.payload_stop - layer.payload == layer.payload_length
    content = digest(state.sightings.salt, data, layer.payload, layer.payload_stop) if whole else 0
    if content and seen.content and content != seen.content:
        seen.moment = 0
    seen.content = content


@inline
def repeats(
    state: State, seen: Record, layer: Record, tunnel: int, sender: int, receiver: int
) -> bool:
    """Whether this is the packet in `seen`: mirrored twice, on its next hop, or past NAT."""
    now, salt = state.totals[0], state.sightings.salt
    ports = not is_icmp(layer)
    source = mix(source_key(salt, layer), ports * layer.source_port)
    target = mix(target_key(salt, layer), ports * layer.target_port)
    apart = abs(now.moment - seen.moment)
    same = source == seen.source and target == seen.target
    if tunnel == seen.tunnel:
        # Only every second one, or a flood of equal packets would be a single packet.
        again = same and apart <= _MIRRORED_WITHIN and not seen.doubled and sender == seen.sender
    elif tunnel and seen.tunnel:
        again = same and apart <= _RELAYED_WITHIN and sender == seen.receiver
    else:
        again = (source == seen.source or target == seen.target) and apart <= _RELAYED_WITHIN
    seen.doubled = again and tunnel == seen.tunnel
    seen.moment, seen.source, seen.target = now.moment, source, target
    seen.tunnel, seen.sender, seen.receiver = tunnel, sender, receiver
    if not again:
        seen.row, seen.network = now.row, 0
    return bool(again)


@inline
def pair(
    state: State, layer: Record, tunnel: Record, sender: int, receiver: int, doubt: int
) -> int:
    """Put the packet in its flow, and return the flow's network number."""
    key, side = flow_key(state.flows.salt, layer), flow_side(layer)
    network, flow = 0, peek(state.flows, mix(key, 0))
    if flow.tunnel[side] != tunnel.key:
        network = _choose_network(state, key, layer, tunnel, sender, receiver)
        flow = state.flows.entries[claim(state.flows, mix(key, network))]
    if flow.tunnel[side] != tunnel.key:
        flow.tunnel[side], flow.session[side], flow.waiting[side] = tunnel.key, tunnel.session, True
        flow.one_node, flow.other_node = sender, receiver
    flow.sequence[side] = layer.sequence + layer.payload_length
    flow.doubt[side] = doubt
    if doubt or tunnel.errors:
        flow.waiting[side] = True
    if flow.waiting[1 - side]:
        _answer(state, flow, 1 - side, tunnel)
    return network


@kernel
def _answer(state: State, flow: Record, side: int, answering: Record) -> None:
    now = state.totals[0]
    flow.waiting[side] = False
    now.answered_flows += 1
    answering.answered = True
    answered = peek(state.tunnels, flow.tunnel[side])
    if answered.key:
        answered.answered, answered.replied_at = True, now.moment
    place = entry_of(state.doubts, flow.doubt[side]) if flow.doubt[side] else 0
    if place:
        doubt = state.doubts.records[place]
        doubt.answered, doubt.answered_in = True, answering.key


@kernel
def _choose_network(
    state: State, key: int, layer: Record, tunnel: Record, sender: int, receiver: int
) -> int:
    side, best, best_fit = flow_side(layer), -1, 0
    for network in range(MOST_NETWORKS):
        flow = peek(state.flows, mix(key, network))
        if not flow.key:
            return network if best < 0 else best
        if flow.tunnel[side] == tunnel.key:
            return network
        fit = _fit(flow, side, layer, tunnel, sender, receiver)
        if fit > best_fit:
            best, best_fit = network, fit
    return MOST_NETWORKS - 1 if best < 0 else best


@inline
def _fit(flow: Record, side: int, layer: Record, tunnel: Record, sender: int, receiver: int) -> int:
    """How well a packet from a tunnel that is new to this flow fits it; 0 if it does not."""
    shared = int(sender in (flow.one_node, flow.other_node)) + int(
        receiver in (flow.one_node, flow.other_node)
    )
    tcp = layer.protocol == TCP and layer.has_transport
    if not flow.tunnel[side]:  # it may be the answer
        gap = _distance(layer.acknowledged, flow.sequence[1 - side])
        acknowledges = int(tcp and layer.tcp_flags & ACK != 0) * (
            2 * int(gap <= 1) + int(gap < _TCP_REACH)
        )
        same_session = tunnel.session != 0 and tunnel.session == flow.session[1 - side]
        if tcp and not (shared or acknowledges or same_session):
            return 0
        return 2 + 8 * int(same_session) + 2 * shared + acknowledges
    # Or the flow has moved, in a handover.
    if tunnel.session and flow.session[side]:
        return int(tunnel.session == flow.session[side])
    if tcp:
        continues = _distance(layer.sequence, flow.sequence[side]) < _TCP_REACH
        return int(shared > 0 and continues and not layer.tcp_flags & SYN)
    return int(shared > 0)


@inline
def _distance(one: int, other: int) -> int:
    ahead = (int(one) - int(other)) & 0xFFFFFFFF
    return min(ahead, (1 << 32) - ahead)
