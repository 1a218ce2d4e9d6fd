"""Carries messages between the core's nodes."""

from operator import itemgetter

import numpy as np

from simulator.control import gtpu
from simulator.control.dialect import Dialect, Exchange
from simulator.control.gtpv1 import Gtpv1
from simulator.control.gtpv2 import Gtpv2
from simulator.control.pfcp import Pfcp
from simulator.network import Network, Session
from simulator.traffic import Route, Traffic
from simulator.wire.tables import CLIENT, GTPU_PORT, NOBODY, UDP

DIALECTS: dict[str, type[Dialect]] = {"3g": Gtpv1, "4g": Gtpv2, "5g": Pfcp}


class Signaller:
    """Collects single datagrams, and hands them to the traffic in one batch."""

    def __init__(self, network: Network, traffic: Traffic, visible: bool) -> None:
        self.network, self.traffic = network, traffic
        self.visible = visible
        """Whether the tap sees the control plane. It always sees GTP-U's own messages."""
        self.dialect = DIALECTS[network.core](network)
        self.latency = network.dice.scale(0.0003, 0.008)
        self._own_ports = network.dice.chance(0.3)
        self._sequences: dict[int, int] = {}
        self._exchanges: list[tuple[float, int, int, Exchange, int, bool]] = []
        self._waiting: dict[int, list[tuple[float, int, int, int, int, int]]] = {}

    def next_sequence(self, node: int) -> int:
        self._sequences[node] = (self._sequences.get(node) or self.network.dice.count(1, 50000)) + 1
        return self._sequences[node]

    def datagram(
        self,
        time: float,
        source: int,
        target: int,
        payload: bytes,
        ports: tuple[int, int] = (GTPU_PORT, GTPU_PORT),
        attack: int = NOBODY,
    ) -> None:
        text = self.traffic.payloads.add(payload)
        self._waiting.setdefault(attack, []).append((time, source, target, *ports, text))

    def exchange(
        self,
        time: float,
        asker: int,
        answerer: int,
        exchange: Exchange | None,
        attack: int = NOBODY,
        answered: bool = True,
    ) -> None:
        """Send a request and its response. Only the request can belong to an attack."""
        if exchange is not None and self.visible and time > -1:
            self._exchanges.append((time, asker, answerer, exchange, attack, answered))

    def _encode(
        self,
        time: float,
        asker: int,
        answerer: int,
        exchange: Exchange,
        attack: int,
        answered: bool,
    ) -> None:
        dice, port = self.network.dice, self.dialect.port
        own_port = 32768 + asker % 28000 if self._own_ports else port
        sequence = self.next_sequence(asker)
        request, response = (self.dialect.encode(message, sequence) for message in exchange)
        # Now and then a response is lost beyond the tap, and the whole exchange is repeated.
        for sent in (time, time + dice.uniform(1, 3)) if dice.chance(0.003) else (time,):
            self.datagram(sent, asker, answerer, request, (own_port, port), attack)
            if answered:
                replied = sent + self.latency * (1 + dice.random())
                self.datagram(replied, answerer, asker, response, (port, own_port))

    def ask_gateway(
        self, time: float, asker: int, session: Session, exchange: Exchange | None
    ) -> None:
        self.exchange(time, asker, self.network.control_address[session.gateway], exchange)

    def user_plane_echo(
        self, time: float, asker: int, answerer: int, attack: int = NOBODY, answered: bool = True
    ) -> None:
        request, response = gtpu.echo(self.next_sequence(asker))
        self.datagram(time, asker, answerer, request, attack=attack)
        if answered:
            self.datagram(time + self.latency, answerer, asker, response)

    def boot(self, node: int, time: float) -> int:
        """Return when a node started, in seconds since 1900; its last byte counts restarts."""
        year_before = int(self.network.style["epoch"][0]) // 10**6 + 2_208_988_800 - 2**25
        restarted = time >= self.network.restarts.get(node, np.inf)
        return (year_before & ~0xFF) + node % 200 + restarted * (2**25 + 1)

    def flush(self) -> None:
        # In time order, so that each node's sequence numbers count up.
        for pending in sorted(self._exchanges, key=itemgetter(0)):
            self._encode(*pending)
        self._exchanges.clear()
        for attack, datagrams in self._waiting.items():
            time, source, target, source_port, port, text = map(
                np.array, zip(*datagrams, strict=True)
            )
            route = Route(source, target, attack=attack)
            self.traffic.open(route, time, port, UDP, client_port=source_port).packet(CLIENT, text)
        self._waiting.clear()
