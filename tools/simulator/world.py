"""One simulated network and its traffic, and the routes that can be laid through it."""

import math
from dataclasses import replace

import numpy as np

from simulator import addresses
from simulator.control.signaller import Signaller
from simulator.dice import Array, Dice
from simulator.network import BEFORE_CAPTURE, Network, Session
from simulator.traffic import Route, Traffic
from simulator.wire.tables import CLIENT, NOBODY, SERVER

PLACES = ("uplink", "downlink", "outside")
"""Where a client is: a subscriber, a host that calls a subscriber, or outside any tunnel."""


class World:
    def __init__(
        self, dice: Dice, core: str, subscribers: int, seconds: float, signalling: bool
    ) -> None:
        self.dice, self.seconds = dice, seconds
        self.network = Network(dice, core, subscribers)
        self.traffic = Traffic(dice)
        self.signaller = Signaller(self.network, self.traffic, signalling)
        self.resolvers = {ipv6: self.network.foreign(ipv6) for ipv6 in (False, True)}
        self.residents: list[Session] = []
        """The sessions that applications and attackers are chosen from."""

    def populate(self, subscribers: int) -> None:
        """Attach the residents: some before the capture, and some to leave and perhaps return."""
        dice, attach = self.dice, self.network.attach
        early, leaving = dice.uniform(0.1, 0.9), dice.uniform(0, 0.5)
        self.residents.append(attach())
        for _ in range(subscribers - 1):
            start = BEFORE_CAPTURE if dice.chance(early) else dice.scale(0.01, 0.8) * self.seconds
            end = (
                dice.uniform(max(start, 0), self.seconds) + 1 if dice.chance(leaving) else math.inf
            )
            session = attach(start, end)
            self.residents.append(session)
            if end < self.seconds and dice.chance(0.5):
                self.residents.append(attach(end + dice.scale(1, 30), imsi=session.imsi))

    def residents_during(self, start: float, end: float) -> list[Session]:
        return [each for each in self.residents if each.start <= start and end <= each.end]

    def hosts(self, route: Route, count: int) -> Array:
        """Draw hosts that a route's client could call, or its server be called by."""
        if route.subscriber == NOBODY and not route.ipv6 and self.dice.chance(0.3):
            return np.array([self.network.nodes.take() for _ in range(count)])
        return addresses.public(self.dice, count, route.ipv6)

    def uplink(self, session: Session) -> Route:
        ipv6 = addresses.is_ipv6(session.address)
        return Route(session.address, self.network.foreign(ipv6), ipv6, session.index, CLIENT)

    def route(self, place: str, session: Session) -> Route:
        if place == "outside":
            ipv6 = self.dice.chance(0.08)
            client, server = (int(self.hosts(Route(0, 0, ipv6), 1)[0]) for _ in range(2))
            return Route(client, server, ipv6)
        return self.uplink(session) if place == "uplink" else inward(self.uplink(session))

    def crowd(self, sessions: list[Session]) -> Route:
        """Lead subscribers of one address family to one server."""
        return replace(
            self.uplink(sessions[0]),
            client=np.array([session.address for session in sessions]),
            session=np.array([session.index for session in sessions]),
        )

    def crowds(self, sessions: list[Session]) -> list[tuple[Route, list[Session]]]:
        """Make a crowd of each address family."""
        families = (
            [each for each in sessions if addresses.is_ipv6(each.address) == ipv6]
            for ipv6 in (False, True)
        )
        return [(self.crowd(family), family) for family in families if family]


def inward(uplink: Route) -> Route:
    """Turn a route around, so that the internet host calls the subscriber."""
    return replace(uplink, client=uplink.server, server=uplink.client, subscriber=SERVER)
