"""One attack in the making: its timing, its cast, and the truth to be told about it."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from simulator.applications.use import Use
from simulator.dice import Array
from simulator.network import BEFORE_CAPTURE, Session
from simulator.traffic import Route
from simulator.wire.tables import CLIENT, NOBODY, TCP
from simulator.world import PLACES, World

Value = TypeVar("Value", str, int, float)


class Plot:
    def __init__(self, world: World, index: int) -> None:
        self.world, self.index = world, index
        self.dice, self.traffic = world.dice, world.traffic
        self.network, self.signaller = world.network, world.signaller
        self.start = self.dice.uniform(0.15, 0.6) * world.seconds
        self.remaining = 0.97 * world.seconds - self.start
        self.source: int | None = None
        self.target: int | None = None
        self.parameters: dict[str, str | float] = {"start": self.start}

    def note(self, name: str, value: Value) -> Value:
        self.parameters[name] = value
        return value

    def choose(self, name: str, *options: Value) -> Value:
        return self.note(name, self.dice.pick(options))

    def times(self, rates: tuple[float, float], counts: tuple[int, int]) -> Array:
        """Draw a rate, then a count in range. Most attacks last two seconds or more."""
        rate, shortest = self.dice.scale(*rates), self.dice.pick((2, 2, 0.05))
        fewest, most = np.clip((shortest * rate, self.remaining * rate), *counts)
        count = round(self.dice.scale(fewest, most))
        seconds = min(count / rate, self.remaining)
        self.parameters |= {"count": count, "seconds": seconds, "rate": count / seconds}
        return self.dice.arrivals(self.start, seconds, count)

    def few_or_many(self) -> Array:
        """Time an attack in which each packet is wrong by itself."""
        return self.times((0.2, 300), (3, 600))

    def route(self, place: str | None = None) -> Route:
        """Cast an attacker, who is the client, and a victim."""
        place = self.note("place", place or self.dice.pick(("uplink", *PLACES)))
        route = self.world.route(place, self.resident())
        self.source, self.target = int(route.client), int(route.server)
        return replace(route, attack=self.index)

    def bystanders(self, route: Route, port: int, protocol: int) -> None:
        """Perhaps have others use the victim meanwhile, as it is meant to be used."""
        dice, world, server = self.dice, self.world, int(np.ravel(route.server)[0])
        if dice.chance(0.4):
            return
        count = self.note("bystanders", dice.count(1, 40))
        others = replace(route, client=world.hosts(route, count), host=None, attack=NOBODY)
        if route.subscriber == CLIENT:
            others = world.crowd([self.network.attach(ipv6=route.ipv6) for _ in range(count)])
        elif np.ndim(route.session):
            others = replace(others, session=int(np.ravel(route.session)[0]))
        use = Use(world, others.to(server), max(self.start - 20, 0), 60, 1500)
        times = use.times(count * dice.scale(0.05, 2), 6)
        visits = use.route.select(dice.integers(count, size=len(times)))
        if protocol == TCP:
            flows = self.traffic.open(visits, times, port).handshake()
            flows.converse(np.zeros((1, 1)), dice.count(60, 600), dice.count(200, 5000)).close()
        else:
            turns = np.ones((dice.pick((1, 1, dice.count(2, 20))), 1))
            flows = self.traffic.open(visits, times, port, protocol)
            flows.converse(turns, dice.count(30, 300), dice.count(30, 1200))

    def resident(self) -> Session:
        """Take an ordinary subscriber, whom no other attack will use."""
        residents = self.world.residents
        candidates = [
            each
            for each in self.world.residents_during(self.start, math.inf)
            if each is not residents[0]
        ]
        if not candidates:
            return self.network.attach()
        session = self.dice.pick(candidates)
        residents.remove(session)
        return session

    def subscriber(
        self, signalled: bool = False, end: float = math.inf, ipv6: bool | None = None
    ) -> Session:
        """Add a subscriber who stays put and is active, before the attack and during it.

        If `signalled`, the session is sure to be set up within the capture.
        """
        dice = self.dice
        start = dice.uniform(0.3, 0.6) * min(self.start, end)
        early = not signalled and dice.chance(0.5)
        session = self.network.attach(
            BEFORE_CAPTURE if early else start, end, ipv6=ipv6, reusable=False
        )
        session.pinned = True
        use = Use(self.world, self.world.uplink(session), start, self.world.seconds - start, 200)
        turns = dice.whole(15, 40)
        gaps = dice.exponential(use.seconds / turns, (turns, 1))
        flow = use.tls(use.route, start + 0.01)
        flow.converse(gaps, dice.count(30, 900), dice.count(30, 3000))
        return session

    def stranger(self) -> int:
        """Cast as the attacker a machine that is no node of the core: in its network, or not."""
        inside = self.choose("stranger", "inside", "outside") == "inside"
        self.source = self.network.nodes.take() if inside else self.network.foreign()
        return self.source

    def sender(self, peer: int) -> int:
        """Cast as the attacker either a stranger or this genuine peer."""
        if self.choose("sender", "stranger", "stranger", "peer") == "stranger":
            return self.stranger()
        self.source = peer
        return peer

    def send(
        self, times: Array, source: int, target: int, port: int, payloads: list[bytes]
    ) -> None:
        """Send datagrams across the core network."""
        self.target = target
        ports = (self.dice.pick((port, port, int(self.traffic.ports(1)[0]))), port)
        for time, payload in zip(times, payloads, strict=True):
            self.signaller.datagram(time, source, target, payload, ports, self.index)
