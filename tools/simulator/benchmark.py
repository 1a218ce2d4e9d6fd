"""Large benign captures for measuring speed, made a slice of time at a time."""

import os

import numpy as np

from simulator.applications.use import Use
from simulator.control.lifecycle import Lifecycle
from simulator.dice import Array, Dice
from simulator.traffic import Route, joined
from simulator.tunnels import Tunnels
from simulator.wire import tables as t
from simulator.wire.capture import Capture, in_time_order
from simulator.wire.payloads import Payloads
from simulator.world import World

_SLICE = 5.0  # seconds
_PACKETS_PER_VISIT = 57  # on average, with its look-up and its share of the streams


def bulk(path: str | os.PathLike[str], seed: int, packets: int) -> None:
    """Write exactly this many benign frames of a 5G core, in memory that does not grow."""
    if packets < 0:
        raise ValueError("the number of packets cannot be negative")
    dice = Dice(seed)
    visits = int(np.clip(packets / 12, 500, 100_000) / _PACKETS_PER_VISIT)
    subscribers = int(np.clip(packets / 50, 100, 6000))
    world = World(dice, "5g", subscribers, _SLICE, signalling=True)
    network, traffic = world.network, world.traffic
    network.ipv6_share, network.style["mtu"], network.style["container"] = 0.04, 9000, 1
    crowds = [route for route, _ in world.crowds([network.attach() for _ in range(subscribers)])]
    servers = [world.hosts(crowd, 3000) for crowd in crowds]
    tunnels, lifecycle = Tunnels(network.sessions), Lifecycle(world.signaller, _SLICE)
    carry, start = _Carry(traffic.payloads), 0.0
    with Capture(path, dice, traffic.stacks, network.style) as capture:
        while packets:
            traffic.clear()
            for crowd, hosts in zip(crowds, servers, strict=True):
                share = np.size(crowd.client) / subscribers
                _add_traffic(Use(world, crowd, start, _SLICE, dice.poisson(visits * share)), hosts)
            _add_signalling(lifecycle, start, 1 + visits // 100)
            fresh = traffic.packets()
            tunnels.wrap(fresh, dice)
            start += _SLICE
            due, payloads = carry.exchange(fresh, start)
            packets -= len(capture.write(due[:packets], payloads))


class _Carry:
    """Keeps the packets that fall into later slices, and the texts that they still need."""

    def __init__(self, payloads: Payloads) -> None:
        self._payloads, self._fills = payloads, len(payloads)
        self._waiting = np.zeros(0, t.PACKET)

    def exchange(self, fresh: Array, end: float) -> tuple[Array, Array]:
        """Take in packets; return those due before `end`, in order, and their payloads."""
        packets, store = joined([self._waiting, fresh]), self._payloads.array()
        due = packets["time"] < end
        self._waiting = packets.take(np.flatnonzero(~due))
        self._payloads.truncate(self._fills)
        rows = np.flatnonzero(self._waiting["text"] & 0xFFFF)
        texts, which = np.unique(self._waiting["text"][rows], return_inverse=True)
        kept = [store[text >> 16 :][: text & 0xFFFF].tobytes() for text in texts.tolist()]
        self._waiting["text"][rows] = self._payloads.add_all(kept)[which]
        return in_time_order(packets, due), store


def _add_traffic(use: Use, servers: Array) -> None:
    """Start `use.budget` visits to web sites, most after a look-up, and some streams."""
    dice = use.dice

    def draw(count: int) -> tuple[Route, Array]:
        route = use.route.select(dice.integers(np.size(use.route.client), size=count))
        popular = servers[dice.scales(1, len(servers), count).astype(int) - 1]
        return route.to(popular), use.start + dice.uniform(0, use.seconds, count)

    for visits in np.array_split(np.arange(use.budget), 1 + use.budget // 300):
        if count := len(visits):
            route, starts = draw(count)
            use.resolve(route.to(use.world.resolvers[route.ipv6]), starts)
            flows = use.fetch(route, starts + 0.1, dice.scales(300, 100_000, count))
            flows.close(dice.scales(0.01, 5, count))
    # The sizes upwards and downwards, and the packets a second, of QUIC and of calls.
    for port, up, down, rate in ((443, 40, 1250, 200), (3478, 172, 172, 50)):
        if count := dice.poisson(use.budget / 30):
            route, starts = draw(count)
            flows = use.traffic.open(route, starts, port, t.UDP)
            head = b"\x41" if port == 443 else b"\x80\x6f"
            ticks = np.cumsum(dice.uniform(0.5, 1.5, (rate * 3 // 2, count)), axis=0) / rate
            flows.stream(t.CLIENT, ticks[:: 5 if port == 443 else 1], up, head)
            flows.stream(t.SERVER, ticks + 0.02, down, head)


def _add_signalling(lifecycle: Lifecycle, start: float, sessions: int) -> None:
    """Add heartbeats, and a few sessions that come and go."""
    network = lifecycle.network
    for time in start + lifecycle.dice.uniform(0.5, _SLICE, sessions):
        session = network.attach(time, time + lifecycle.dice.uniform(2, 20))
        lifecycle.set_up(session)
        lifecycle.release(session)
        network.sessions.pop()
    lifecycle.heartbeats(start, start + _SLICE)
    lifecycle.signaller.flush()
