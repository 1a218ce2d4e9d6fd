"""Abusive IP fragments, of a subscriber's packets, of plain ones, or of G-PDUs themselves."""

from collections.abc import Callable

from simulator.attacks.plot import Plot
from simulator.control import gtpu
from simulator.dice import Dice
from simulator.traffic import Route
from simulator.wire import datagrams
from simulator.wire.tables import GTPU_PORT, UDP

Parts = list[tuple[int, bytes]]
Cut = Callable[[Dice, bytes], Parts]


def overlapping(dice: Dice, datagram: bytes) -> Parts:
    """Begin the second fragment inside the first, with other bytes; at times end it there too."""
    cut = 8 * dice.whole(4, len(datagram) // 8 - 1)
    again = 8 * dice.whole(1, cut // 8 - 2)
    rewritten = dice.bytes(cut) + datagram[cut:] if dice.chance(0.7) else dice.bytes(cut - 8)
    return [
        datagrams.fragment(datagram, 0, cut),
        datagrams.fragment(rewritten, again, len(rewritten)),
    ]


def tiny(dice: Dice, datagram: bytes) -> Parts:
    return datagrams.fragments(datagram, dice.pick((8, 8, 16, 24)))


def unfinished(dice: Dice, datagram: bytes) -> Parts:
    """Send the first fragments only, or all but the first."""
    parts = datagrams.fragments(datagram, 8 * dice.whole(60, 170))
    return parts[: dice.whole(1, len(parts) - 1)] if dice.chance(0.8) else parts[1:]


# The range of a datagram's size, then of the number of datagrams.
_SHAPES: dict[Cut, tuple[tuple[int, int], tuple[int, int]]] = {
    overlapping: ((64, 1200), (3, 600)),
    tiny: ((48, 240), (3, 200)),
    unfinished: ((1500, 4000), (30, 1500)),
}


def fragment_attack(plot: Plot, cut: Cut) -> None:
    dice, (sizes, counts) = plot.dice, _SHAPES[cut]
    times = plot.times((0.5, 500), counts)
    ports = (int(plot.traffic.ports(1)[0]), dice.whole(10000, 65535))
    payload = dice.bytes(plot.note("size", dice.count(*sizes)))
    if dice.chance(0.3):
        plot.note("place", "outer")
        session, server = plot.subscriber(ipv6=False), plot.network.foreign()
        inner = datagrams.udp(session.address, server, ports, payload)
        inner = datagrams.ipv4(session.address, server, dice.whole(0, 0xFFFF), inner)
        payload, ports = gtpu.message(gtpu.G_PDU, session.teid, inner), (GTPU_PORT, GTPU_PORT)
        route, plot.target = (
            Route(plot.stranger(), session.gateway, attack=plot.index),
            session.gateway,
        )
    else:
        route = plot.route()
    datagram = datagrams.udp(int(route.client), int(route.server), ports, payload)
    plot.traffic.open(route, times, 0, UDP).fragments([cut(dice, datagram) for _ in times])
