"""One use of an application, and the habits that many applications share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simulator import contents
from simulator.dice import Array, Column
from simulator.traffic import Flows, Route
from simulator.wire.tables import CLIENT, PROSE, SERVER, TCP, TLS, UDP
from simulator.world import World

_VARIANTS = 12  # a large batch of flows shares this many different texts


@dataclass
class Use:
    world: World
    route: Route
    start: float
    seconds: float
    budget: int
    """Roughly the most packets that it should send."""

    def __post_init__(self) -> None:
        self.dice, self.traffic = self.world.dice, self.world.traffic

    def times(self, rate: float, packets_each: float = 1) -> Array:
        """Return when events happen, ending early if the budget cannot pay for more."""
        count = self.events(rate, packets_each)
        return self.dice.arrivals(self.start, min(count / rate, self.seconds), count)

    def events(self, rate: float, packets_each: float = 1) -> int:
        return max(2, int(min(rate * self.seconds, self.budget / packets_each)))

    def ticks(self, rate: float, packets_each: float = 1) -> Array:
        """Return the offsets of a paced stream, one to a row."""
        count = self.events(rate, packets_each)
        jitter = self.dice.uniform(0, self.dice.scale(0.01, 0.9), count)
        return np.array((np.arange(count) + jitter) / rate)[:, None]

    def volume(self, rate: float) -> int:
        """Return how many bytes a transfer at this rate moves."""
        return int(min(rate * self.seconds, self.budget * 900))

    def servers(self, distinct: int, count: int) -> Route:
        """Spread flows over several servers, unless the server is the subscriber."""
        if self.route.subscriber == SERVER:
            return self.route
        return self.route.to(self.dice.choice(self.world.hosts(self.route, distinct), count))

    def texts(self, make: Callable[[], bytes], count: int) -> Array:
        made = self.traffic.payloads.add_all([make() for _ in range(min(count, _VARIANTS))])
        return made[np.arange(count) % len(made)]

    def tls(self, route: Route, starts: Column, port: int = 443) -> Flows:
        """Open connections and shake hands, first for TCP and then for TLS."""
        dice = self.dice
        flows = self.traffic.open(route, starts, port, TCP, TLS).handshake()
        flows.send(CLIENT, text=self.texts(lambda: contents.client_hello(dice), len(flows)))
        flows.send(SERVER, dice.scales(200, 5500, len(flows)), contents.server_hello(dice))
        return flows.send(CLIENT, dice.whole(58, 130))

    def plain(self, route: Route, starts: Column) -> Flows:
        port = self.dice.pick((80, 80, 80, 8080))
        return self.traffic.open(route, starts, port, TCP, PROSE).handshake()

    def fetch(
        self, route: Route, starts: Column, size: Column, rate: float = 5e6, body: int = 0
    ) -> Flows:
        """Get `size` bytes, or post `body` bytes, over HTTPS or HTTP. The flows stay open."""
        dice = self.dice
        if dice.chance(0.7):
            flows = self.tls(route, starts)
            flows.send(CLIENT, body + dice.scales(80, 1200, len(flows)), rate=rate)
            return flows.send(SERVER, size, rate=rate, after=dice.scale(0.001, 0.2))
        flows = self.plain(route, starts)
        requests = self.texts(lambda: contents.http_request(dice, body), len(flows))
        sizes = np.broadcast_to(size, len(flows)).astype(int)
        heads = self.traffic.payloads.add_all([contents.http_response(each) for each in sizes])
        flows.send(CLIENT, (requests & 0xFFFF) + body, requests, rate)
        after = dice.scale(0.001, 0.2)
        return flows.send(SERVER, (heads & 0xFFFF) + sizes, heads, rate, after=after)

    def resolve(self, route: Route, starts: Array, padding: int = 0) -> None:
        """Ask a name server once at each time. A few queries go unanswered."""
        dice = self.dice
        pairs = [contents.dns(dice, padding) for _ in range(min(len(starts), 5 * _VARIANTS))]
        queries, answers = (
            self.traffic.payloads.add_all(list(x)) for x in zip(*pairs, strict=True)
        )
        which = np.arange(len(starts)) % len(pairs)
        port = self.traffic.ports(1) if dice.chance(0.15) else None
        flows = self.traffic.open(route, starts, 53, UDP, client_port=port)
        flows.packet(CLIENT, queries[which])
        answered = dice.random(len(starts)) > dice.scale(0.002, 0.1)
        flows[answered].packet(SERVER, answers[which][answered])

    def look_up(self, starts: Array) -> None:
        """Ask the network's own resolver."""
        if self.route.subscriber != SERVER:
            self.resolve(self.route.to(self.world.resolvers[self.route.ipv6]), starts)

    def retry(self, flows: Flows) -> None:
        """Knock in vain: some servers refuse, and SYNs to the others are repeated."""
        refused, silent = flows.syn().split(self.dice.pick((0, 0.1, 0.4, 1)))
        refused.refuse()
        silent.syn(after=2.0 ** np.arange(self.dice.whole(1, 5))[:, None])
