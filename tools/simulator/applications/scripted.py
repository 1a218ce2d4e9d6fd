"""Traffic as load generators and lab scripts make it: regular, and sparing of the protocols."""

import numpy as np

from simulator.applications.use import Use
from simulator.dice import Array
from simulator.wire import tables as t
from simulator.world import inward

_PORTS = (53, 80, 123, 443, 443, 443, 5004, 5060, 5201, 8080)


def load_generator(use: Use) -> None:
    """Have some subscribers, or many, use the same few servers in the same way."""
    dice, world = use.dice, use.world
    protocol = dice.pick((t.UDP, t.UDP, t.UDP, t.TCP, t.TCP, t.ICMP))
    answered, fresh_ports = dice.chance(0.65), dice.chance(0.4)
    fastest = 10 if protocol == t.ICMP else (20 if fresh_ports else 120) * (1 + 3 * answered)
    rate, clients = dice.scale(0.2, fastest), 1
    route = use.route
    if route.subscriber == t.CLIENT and dice.chance(0.7):
        clients = dice.count(2, 300)
        route = world.crowd([world.network.attach(ipv6=route.ipv6) for _ in range(clients)])
    times = use.times(rate * clients, 1 + answered)
    who = dice.integers(clients, size=len(times))
    servers = _servers(use, wide=protocol == t.TCP or (answered and protocol == t.UDP))
    which = dice.integers(len(servers), size=len(times))
    if fresh_ports and protocol != t.ICMP:
        firsts = flow_of = np.arange(len(times))
    else:
        _, firsts, flow_of = np.unique(
            who * len(servers) + which, return_index=True, return_inverse=True
        )
    ports = dice.choice(dice.choice(_PORTS, dice.count(1, 5)), len(firsts))
    route = route.select(who[firsts]).to(servers[which[firsts]])
    flows = use.traffic.open(route, 0, ports * (protocol != t.ICMP), protocol)[flow_of]
    flows.packet(t.CLIENT, after=times, anchored=True, size=_sizes(use, len(times)), unacked=True)
    if answered:
        later, sizes = times + dice.scale(0.001, 0.05), _sizes(use, len(times))
        flows.packet(t.SERVER, after=later, anchored=True, size=sizes, unacked=True)


def _servers(use: Use, wide: bool) -> Array:
    dice, route = use.dice, use.route
    if route.subscriber == t.SERVER:
        return np.array([route.server])
    count = dice.count(1, 250 if wide and dice.chance(0.3) else 8)
    if dice.chance(0.3):
        return (int(route.server) & ~0xFF) + 1 + np.arange(count)
    return use.world.hosts(route, count)


def _sizes(use: Use, count: int) -> Array:
    largest = use.dice.count(30, 1400)
    return use.dice.integers(use.dice.pick((largest, 20, largest // 2)), largest + 1, count)


def bare_transfer(use: Use) -> None:
    """Move full packets at any speed, with few acknowledgements and little ceremony."""
    dice = use.dice
    protocol, side = dice.pick((t.TCP, t.UDP)), dice.pick((t.CLIENT, t.SERVER, t.SERVER))
    port, streams = dice.pick((80, 443, 443, 5201, 8080)), dice.pick((1, 1, 1, 2, 4, 8))
    flows = use.traffic.open(use.route, np.full(streams, use.start), port, protocol)
    if protocol == t.TCP and dice.chance(0.7):
        flows.handshake()
    if dice.chance(0.7):
        flows.packet(t.CLIENT, size=dice.count(20, 600), unacked=True)
    ticks = 0.5 + use.ticks(dice.scale(50, 20_000) / streams, 1.3 * streams)
    size = dice.whole(900, 1400)
    flows.packet(side, after=ticks, anchored=True, size=size, unacked=True)
    acks = ticks[:: dice.pick((1, 2, 2, 4, 10, 20, 50))] + 0.01
    size, flags = (0, t.ACK) if protocol == t.TCP else (dice.whole(12, 80), 0)
    flows.packet(1 - side, after=acks, anchored=True, size=size, flags=flags)


def inbound_stream(use: Use) -> None:
    """Push video from a service's port, with nothing to acknowledge it."""
    dice, route = use.dice, inward(use.route) if use.route.subscriber == t.CLIENT else use.route
    port = use.traffic.ports(1)
    flow = use.traffic.open(route, use.start, port, t.UDP, client_port=dice.pick((443, 443, 554)))
    ticks, size = use.ticks(dice.scale(50, 1500)), dice.whole(1000, 1400)
    flow.stream(t.CLIENT, ticks, dice.integers(dice.pick((size, 700)), size + 1, ticks.shape))
