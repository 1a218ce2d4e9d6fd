"""Messages that break their protocol's format."""

from collections.abc import Callable
from dataclasses import replace

from simulator.attacks.plot import Plot
from simulator.attacks.signalling import invented_session
from simulator.attacks.tunnels import ordinary_packet
from simulator.control import gtpu
from simulator.dice import Dice
from simulator.wire.tables import CLIENT, GTPU_PORT, VERBATIM

Breakage = Callable[[Dice, int, bytes], bytes]
"""Makes a broken G-PDU from a TEID and an inner packet."""

_EXTENSION_TYPES = (0x85, 0x85, 0x40, 0xC0)
# Types that no release of GTPv1 assigns, in either plane.
_UNDEFINED_TYPES = (0, *range(8, 16), *range(71, 96), *range(130, 240), *range(242, 253))


def bad_version(dice: Dice, teid: int, packet: bytes) -> bytes:
    flags = dice.pick((0, 2, 3, 4, 5, 6, 7)) << 5 | 0x10
    return bytes([flags]) + gtpu.message(gtpu.G_PDU, teid, packet)[1:]


def bad_length(dice: Dice, teid: int, packet: bytes) -> bytes:
    return gtpu.message(gtpu.G_PDU, teid, packet + bytes(dice.count(1, 60000)))[: 8 + len(packet)]


def undefined_type(dice: Dice, teid: int, packet: bytes) -> bytes:
    return gtpu.message(dice.pick(_UNDEFINED_TYPES), teid, packet)


def zero_length_extension(dice: Dice, teid: int, packet: bytes) -> bytes:
    return gtpu.extended(teid, dice.pick(_EXTENSION_TYPES), b"\0\x10\x01\0" + packet)


def runaway_extension(dice: Dice, teid: int, packet: bytes) -> bytes:
    """Claim an extension longer than the datagram, or chain them until it ends."""
    kind = dice.pick(_EXTENSION_TYPES)
    if dice.chance(0.5):
        words = dice.whole(len(packet) // 4 + 2, 255)
        return gtpu.extended(teid, kind, bytes([words, 0x10, 1, 0]) + packet)
    return gtpu.extended(teid, kind, bytes([1, 0x10, 1, kind]) * dice.count(1, 300))


def broken_gtpu(plot: Plot, breakage: Breakage) -> None:
    session, times = plot.subscriber(ipv6=False), plot.few_or_many()
    messages = [
        breakage(plot.dice, session.teid, ordinary_packet(plot, session.address)) for _ in times
    ]
    plot.send(times, plot.sender(session.legs[0].station), session.gateway, GTPU_PORT, messages)


def broken_inner_header(plot: Plot) -> None:
    dice, session, times = plot.dice, plot.subscriber(ipv6=False), plot.few_or_many()
    flaw = plot.choose("flaw", "short_header", "long_total", "short_total", "cut_header")
    claims = {
        "short_header": {"words": dice.whole(0, 4)},
        "long_total": {"size": dice.count(200, 65534)},
        "short_total": {"size": dice.whole(1, 19)},
    }.get(flaw, {})
    end = dice.whole(4, 19) if flaw == "cut_header" else None
    packets = [ordinary_packet(plot, session.address, **claims)[:end] for _ in times]
    plot.source, plot.target = session.address, plot.world.resolvers[False]
    route = replace(plot.world.uplink(session), attack=plot.index)
    plot.traffic.open(route, times, 0, VERBATIM).packet(
        CLIENT, plot.traffic.payloads.add_all(packets)
    )


def bad_elements(plot: Plot, missing: bool) -> None:
    """Ask for sessions without a mandatory element, or with one that overruns the message."""
    dice, dialect, network = plot.dice, plot.signaller.dialect, plot.network
    sender, gateway = plot.sender(dice.pick(network.controllers)), dice.pick(network.gateways)
    plot.target = network.control_address[gateway]
    width, answered = dialect.type_size, dice.chance(0.6)
    # GTPv1's low types have no length to falsify.
    kinds = [kind for kind in dialect.mandatory if missing or network.core != "3g" or kind >= 128]
    kind = plot.choose("element", *kinds).to_bytes(width)
    for time in plot.few_or_many():
        session = invented_session(plot, sender, gateway)
        request = dialect.create(session, session.legs[0]).request
        if missing:
            elements = [each for each in request.elements if not each.startswith(kind)]
        else:
            overrun = kind + dice.count(1000, 65534).to_bytes(2)
            elements = [
                overrun + each[width + 2 :] if each.startswith(kind) else each
                for each in request.elements
            ]
        exchange = dialect.refuse(replace(request, elements=elements), "malformed")
        plot.signaller.exchange(time, sender, plot.target, exchange, plot.index, answered)
