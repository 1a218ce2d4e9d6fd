"""The vocabulary in which applications and attacks describe their flows.

Every argument is one value or an array. A call acts on a batch of flows at once; an array with a
leading axis of its own, of shape (steps, 1) or (steps, flows), adds that many steps to each.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simulator.dice import Array, Column, Dice
from simulator.wire import tables as t
from simulator.wire.conversations import play
from simulator.wire.payloads import Payloads
from simulator.wire.stacks import draw_stacks

_EPHEMERAL_PORTS = ((32768, 61000), (49152, 65536), (10000, 65536))


@dataclass(frozen=True)
class Route:
    """Who talks with whom, and through which tunnel. An attacker is always the client."""

    client: int | Array
    server: int | Array
    ipv6: bool = False
    session: int | Array = t.NOBODY
    subscriber: int = t.NOBODY
    """The side that the session belongs to."""
    host: int | Array | None = None
    """The machine that really sends as `client`."""
    attack: int = t.NOBODY
    injected: tuple[int, int, int | Array] = (0, 0, 0)
    """Outer source, outer target and TEID, for G-PDUs that no session sends."""

    def to(self, server: int | Array) -> "Route":
        return replace(self, server=server)

    def select(self, rows: Array) -> "Route":
        """Take rows from the fields that have one value per flow."""
        columns: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **columns)


class Traffic:
    """All the flows of a capture."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.payloads = Payloads(dice)
        self.stacks = draw_stacks(dice)
        self.clear()

    def clear(self) -> None:
        self._flows = [np.zeros(0, t.FLOW)]
        self._steps = [np.zeros(0, t.STEP)]
        self._count = 0
        self._seed = self.dice.whole(0, 2**31 - 1)
        self.expected_packets = 0

    def open(
        self,
        route: Route,
        start: Column,
        port: Column,
        protocol: int = t.TCP,
        fill: int = t.NOISE,
        client_port: Column | None = None,
    ) -> "Flows":
        """Declare a flow for each start time. They are silent until they are given steps."""
        count = np.broadcast(start, port, route.client, route.server).size
        flows = np.zeros(count, t.FLOW)
        flows["start"], flows["protocol"], flows["fill"] = start, protocol, fill
        flows["address"][:, t.CLIENT], flows["address"][:, t.SERVER] = route.client, route.server
        flows["host"] = flows["address"]
        if route.host is not None:
            flows["host"][:, t.CLIENT] = route.host
        flows["port"][:, t.CLIENT] = self.ports(count) if client_port is None else client_port
        flows["port"][:, t.SERVER] = port
        for side in (t.CLIENT, t.SERVER):
            bounds = (0.008, 0.12) if side == route.subscriber else (0.0003, 0.15)
            flows["delay"][:, side] = self.dice.scale(*bounds) * self.dice.uniform(0.8, 1.3, count)
        flows["session"], flows["subscriber"] = route.session, route.subscriber
        flows["outer_source"], flows["outer_target"], flows["teid"] = route.injected
        flows["attack"] = route.attack
        self._flows.append(flows)
        self._count += count
        return Flows(self, np.arange(self._count - count, self._count))

    def ports(self, count: int) -> Array:
        """Draw ephemeral ports, in sequence or scattered, distinct while the range lasts."""
        low, high = self.dice.pick(_EPHEMERAL_PORTS)
        stride = self.dice.pick((1, 2, 7919, 10007))
        return low + (self.dice.whole(0, high) + stride * np.arange(count)) % (high - low)

    def add_steps(self, **columns: Column) -> None:
        steps: Array = np.zeros(np.broadcast(*columns.values()).shape, t.STEP)
        for name, column in columns.items():
            steps[name] = column
        steps = steps.ravel()
        steps["size"] = np.maximum(steps["size"], steps["text"] & 0xFFFF)
        self._steps.append(steps)
        self.expected_packets += len(steps)
        if "pace" in columns:
            self.expected_packets += len(steps) + int(steps["size"].sum()) // 900

    def packets(self) -> Array:
        self._flows, self._steps = [joined(self._flows)], [joined(self._steps)]
        return play(self._flows[0], self._steps[0], self.stacks, self._seed)


def joined(tables: list[Array]) -> Array:
    # As plain bytes, which spares numpy from matching the fields of every table.
    return np.concatenate([table.view(np.uint8) for table in tables]).view(tables[0].dtype)


@dataclass(frozen=True)
class Flows:
    """A batch of flows, whose methods append steps."""

    traffic: Traffic
    ids: Array

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Array) -> "Flows":
        return Flows(self.traffic, self.ids[rows])

    def split(self, share: float) -> tuple["Flows", "Flows"]:
        """Draw about this share of the flows; return them and the others."""
        drawn = self.traffic.dice.random(len(self)) < share
        return self[drawn], self[~drawn]

    def packet(self, side: Column, text: Column | bytes = 0, **columns: Column) -> "Flows":
        """Add a step with any columns of `tables.STEP`."""
        if isinstance(text, bytes):
            text = self.traffic.payloads.add(text)
        self.traffic.add_steps(flow=self.ids, side=side, text=text, **columns)
        return self

    def stream(self, side: Column, times: Array, size: Column, text: Column | bytes = 0) -> "Flows":
        """Send datagrams at these times since the flow's start."""
        return self.packet(side, text, after=times, size=size, anchored=True)

    def send(
        self,
        side: Column,
        size: Column = 0,
        text: Column | bytes = 0,
        rate: Column = 5e6,
        **columns: Column,
    ) -> "Flows":
        """Send a TCP message: the text, filled up to `size`, at `rate` bytes a second."""
        return self.packet(side, text, size=size, pace=1400 / rate, **columns)

    def converse(
        self, gaps: Array, asked: Column, answered: Column, text: Column = 0, answer: Column = 0
    ) -> "Flows":
        """After each gap, of shape (turns, 1) or (turns, flows), send a message and answer it."""

        def alternate(first: Column, second: Column) -> Array:
            both = np.empty((2 * len(gaps), len(self)), np.result_type(first, second))
            both[0::2], both[1::2] = first, second
            return both

        return self.send(
            alternate(t.CLIENT, t.SERVER),
            alternate(asked, answered),
            alternate(text, answer),
            after=alternate(gaps, self.traffic.dice.scale(1e-4, 0.05)),
        )

    def syn(self, after: Column = 0, **columns: Column) -> "Flows":
        return self.packet(t.CLIENT, flags=t.SYN, after=after, **columns)

    def accept(self, after: Column = 0) -> "Flows":
        return self.packet(t.SERVER, flags=t.SYN | t.ACK, after=after)

    def refuse(self) -> "Flows":
        return self.packet(t.SERVER, flags=t.RST | t.ACK)

    def handshake(self) -> "Flows":
        return self.syn().accept().packet(t.CLIENT, flags=t.ACK)

    def close(self, after: Column = 0.001, side: int = t.CLIENT) -> None:
        """End the connections: most in order, some with a reset."""
        if self.traffic.dice.chance(0.15):
            self.packet(side, flags=t.RST | t.ACK, after=after)
        else:
            self.packet(side, flags=t.FIN | t.ACK, after=after)
            self.packet(1 - side, flags=t.FIN | t.ACK).packet(side, flags=t.ACK)

    def unreachable(self, size: Column) -> None:
        """Answer a datagram with this much payload by ICMP."""
        self.packet(t.SERVER, flags=t.PORT_UNREACHABLE, size=size)

    def fragments(self, datagrams: list[list[tuple[int, bytes]]]) -> None:
        """Send one datagram's fragments on each flow."""
        counts = [len(parts) for parts in datagrams]
        parts = [part for datagram in datagrams for part in datagram]
        dice = self.traffic.dice
        self[np.repeat(np.arange(len(self)), counts)].packet(
            t.CLIENT,
            self.traffic.payloads.add_all([payload for _, payload in parts]),
            fragment=np.array([field for field, _ in parts]),
            ident=np.repeat((dice.whole(0, 0xFFFF) + np.arange(len(self))) & 0xFFFF, counts),
            after=dice.scale(1e-5, 2e-3),
        )
