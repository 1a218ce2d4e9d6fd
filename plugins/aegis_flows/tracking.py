"""Give each packet its flow. Both meters share this; `Rules` holds what differs between them.

A connection is everything under one key. It is cut into flows, each of which is a row.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import Packets, flow_key, flow_side, is_icmp, source_key, target_key
from aegis_core.capture.records import ACK, FIN, GTP_U_PORT, RST, SYN, TCP, UDP
from aegis_core.kernels import Bytes, Record, Records, Table, claim, find, inline, kernel, mix
from aegis_flows.packets import exchange_of, flags_of, is_answer, is_tunnelled, metered

FORWARD, BACKWARD = 0, 1
# What ends a TCP connection.
SYN_AFTER_CLOSE, SYN_AFTER_FIN, ANY_FIN, RESPONDERS_FIN = range(4)
CLOSED = 3  # in `ended`, which has a bit for each side
PAST = 1  # a deadline that has gone by; 0 is none

FLOW = np.dtype(
    [
        *((name, "i8") for name in ("key", "row", "last_row", "began", "imsi")),
        ("hop", "i8", (2,)),  # each side's tunnel, or 0
        ("origin", "i8", (2,)),  # the row at which each side's latest packet was first seen
        ("teid", "u4", (2,)),
        ("next", "i4"),  # in its bucket, or among the free places
        ("packets", "i4"),  # of the connection, up to a few
        *((name, "u2") for name in ("source_port", "target_port")),
        ("apn", "i2"),
        *((name, "u1") for name in ("protocol", "opener", "ended")),
        *(
            (f"{end}_{word}", "i8")
            for end in ("subscriber", "source", "target")
            for word in ("high", "low")
        ),
        ("time", "i8"),
    ],
    align=True,
)
COUNTERS = np.dtype([(name, "i8") for name in ("used", "free", "sweep_row", "sweep_clock")])
_MOST_COUNTED = 64


class Rules(NamedTuple):
    """Times are in nanoseconds."""

    lifetime: int  # of a flow, from its first packet
    tcp_memory: int  # how long after that the next flow still continues the connection
    icmp_memory: int
    other_memory: int
    ending: int
    turns_answers: bool  # a connection first seen by an answer was opened by the other end
    splits_requests: bool  # in ICMP and DNS, each request with its reply is a connection
    keeps_lone_packets: bool


class Pool(NamedTuple):
    """Place 0 stays blank and stands for "absent". Deadlines are apart, to be swept quickly."""

    flows: Records
    closes: NDArray[np.int64]  # until when the flow takes packets; 0 once it has been written
    expires: NDArray[np.int64]  # until when its connection is remembered; 0 for a free place
    buckets: NDArray[np.int32]
    counters: Records
    paths: Table  # the pairs of nodes that have tunnels between them
    datagrams: Table  # for each that came in fragments, the exchange that its first one named


class Context(NamedTuple):
    """What the `tunnel` extractor knows of each packet."""

    network: NDArray[np.uint8]
    repeat_of: NDArray[np.int64]
    subscriber_high: NDArray[np.int64]
    subscriber_low: NDArray[np.int64]
    imsi_digits: NDArray[np.int64]
    apn: NDArray[np.int16]


class Steps(NamedTuple):
    """What a meter is told of each packet."""

    flow: NDArray[np.int64]  # the row of the flow's first packet
    place: NDArray[np.int32]  # 0 if the packet is not to be counted
    former: NDArray[np.int32]  # at a flow's first packet: the place of the flow that it continues
    side: NDArray[np.uint8]
    age: NDArray[np.int64]  # microseconds since the flow's first packet; less if out of order


@kernel
def track(
    start: int, packets: Packets, context: Context, rules: Rules, pool: Pool, steps: Steps
) -> int:
    """Return the frame at which the pool must be swept, or the number of frames."""
    counters, salt = pool.counters[0], pool.paths.salt
    for index in range(start, len(packets.frames)):
        frame, outer, row = packets.frames[index], packets.outer[index], packets.first_row + index
        full = not counters.free and counters.used == len(pool.flows) - 1
        if full or (row >= counters.sweep_row and frame.clock >= counters.sweep_clock):
            return index
        if not outer.version or (outer.fragment and _is_part_of_tunnel(pool, outer)):
            continue
        layer, hop, network = metered(packets, index), 0, 0
        if is_tunnelled(packets, index):
            hop = mix(target_key(salt, outer), packets.gtp[index].teid)
            network = context.network[index] + 1
        key = mix(flow_key(salt, layer), network)
        if rules.splits_requests:
            key = mix(key, _exchange(pool, packets.data, layer))
        place = pool.buckets[key & len(pool.buckets) - 1]
        while place and pool.flows[place].key != key:
            place = pool.flows[place].next

        flow, flags, repeat_of = pool.flows[place], flags_of(layer), context.repeat_of[index]
        side = flow_side(layer) ^ flow.opener
        now = (frame.moment - frame.time % 1000) // 1000  # the stamp's own microseconds
        is_open = frame.clock <= pool.closes[place] and now - flow.began <= rules.lifetime // 1000
        if 0 < repeat_of <= flow.origin[side] and hop != flow.hop[side]:  # on a further hop
            steps.flow[index], steps.side[index] = flow.row if is_open else 0, side
            continue
        continues = frame.clock <= pool.expires[place] and not _reopens(rules, flow, flags)
        if not (is_open and continues):
            steps.former[index] = place if continues else 0
            place = _begin(rules, pool, key, place, continues, layer, frame.clock)
            flow = pool.flows[place]
            flow.row, flow.time, flow.began = row, frame.time, now
            side = flow_side(layer) ^ flow.opener

        if hop != flow.hop[side]:
            flow.hop[side], flow.teid[side] = hop, packets.gtp[index].teid
            claim(pool.paths, _path(pool, outer))
        flow.origin[side], flow.last_row = repeat_of or row, row
        flow.packets += flow.packets < _MOST_COUNTED
        if hop:
            _name_subscriber(flow, context, index)
        if flags & (FIN | RST):
            flow.ended |= CLOSED if flags & RST else 1 << side
            if row != flow.row and _ends(rules, flags, side):
                pool.closes[place] = pool.expires[place] = PAST
        steps.flow[index], steps.place[index] = flow.row, place
        steps.side[index], steps.age[index] = side, now - flow.began
    return len(packets.frames)


@kernel
def release(pool: Pool, places: NDArray[np.int64]) -> None:
    counters = pool.counters[0]
    for place in places:
        _unlink(pool, place)
        pool.flows[place].next, counters.free = counters.free, place
        pool.expires[place] = 0


@inline
def _path(pool: Pool, outer: Record) -> int:
    return target_key(source_key(pool.paths.salt, outer), outer)


@inline
def _is_part_of_tunnel(pool: Pool, outer: Record) -> bool:
    """A fragmented G-PDU counts once, when it is whole. Other fragments each count."""
    if outer.completes or outer.protocol != UDP:
        return False
    if outer.source_port or outer.target_port:
        return bool(outer.source_port == GTP_U_PORT or outer.target_port == GTP_U_PORT)
    return find(pool.paths, _path(pool, outer)) != 0


@inline
def _exchange(pool: Pool, data: Bytes, layer: Record) -> int:
    if not layer.fragment:
        return exchange_of(data, layer)
    datagram = pool.datagrams.entries[claim(pool.datagrams, mix(pool.paths.salt, layer.datagram))]
    if not layer.fragment_offset:
        datagram.exchange = exchange_of(data, layer)
    return int(datagram.exchange)


@inline
def _reopens(rules: Rules, flow: Record, flags: int) -> bool:
    if flags & (SYN | ACK) != SYN:
        return False
    if rules.ending == SYN_AFTER_CLOSE:
        return bool(flow.ended == CLOSED)
    return bool(rules.ending == SYN_AFTER_FIN and flow.ended)


@inline
def _ends(rules: Rules, flags: int, side: int) -> bool:
    if rules.ending == RESPONDERS_FIN:
        return bool(flags & RST or side == BACKWARD)
    return bool(rules.ending == ANY_FIN and flags & FIN)


@kernel
def _begin(
    rules: Rules, pool: Pool, key: int, former: int, continues: bool, layer: Record, clock: int
) -> int:
    """Open a flow in place of `former`, if there is one, and return its place."""
    counters = pool.counters[0]
    if former:
        _unlink(pool, former)
        pool.closes[former], pool.expires[former] = min(pool.closes[former], PAST), PAST
    if counters.free:
        place: int = counters.free
        counters.free = pool.flows[place].next
    else:
        counters.used += 1
        place = counters.used
    pool.flows[place] = pool.flows[former if continues else 0]
    flow, bucket = pool.flows[place], key & len(pool.buckets) - 1
    flow.key, flow.next, pool.buckets[bucket] = key, pool.buckets[bucket], place
    if not continues:
        _name_ends(flow, layer, rules.turns_answers and is_answer(layer))
    memory = rules.icmp_memory if is_icmp(layer) else rules.other_memory
    pool.closes[place] = clock + rules.lifetime
    pool.expires[place] = pool.closes[place] + (
        rules.tcp_memory if layer.protocol == TCP else memory
    )
    return place


@inline
def _unlink(pool: Pool, place: int) -> None:
    """Take a flow out of its bucket, if it is still there."""
    flow = pool.flows[place]
    bucket = flow.key & len(pool.buckets) - 1
    before = pool.buckets[bucket]
    if before == place:
        pool.buckets[bucket] = flow.next
        return
    while before and pool.flows[before].next != place:
        before = pool.flows[before].next
    if before:
        pool.flows[before].next = flow.next


@inline
def _name_ends(flow: Record, layer: Record, turned: bool) -> None:
    flow.protocol, flow.opener, flow.apn = layer.protocol, flow_side(layer) ^ turned, -1
    source = layer.source_high, layer.source_low, layer.source_port
    target = layer.target_high, layer.target_low, layer.target_port
    flow.source_high, flow.source_low, flow.source_port = target if turned else source
    flow.target_high, flow.target_low, flow.target_port = source if turned else target
    if is_icmp(layer):
        flow.source_port = flow.target_port = 0


@inline
def _name_subscriber(flow: Record, context: Context, index: int) -> None:
    """The latest word wins: a tunnel's owner may become known only as the flow goes on."""
    if context.subscriber_high[index] or context.subscriber_low[index]:
        flow.subscriber_high = context.subscriber_high[index]
        flow.subscriber_low = context.subscriber_low[index]
    flow.imsi = context.imsi_digits[index] or flow.imsi
    if context.apn[index] >= 0:
        flow.apn = context.apn[index]
