"""Misuse of tunnels: TEIDs that lead nowhere, false sources, and tunnels within tunnels."""

from dataclasses import replace

import numpy as np

from simulator import addresses, contents
from simulator.attacks.plot import Plot
from simulator.control import gtpu
from simulator.control.signaller import DIALECTS
from simulator.dice import Array
from simulator.network import Session
from simulator.traffic import Route
from simulator.wire import datagrams
from simulator.wire import tables as t
from simulator.world import inward


def _send_ordinary(plot: Plot, route: Route, times: Array) -> None:
    """Send packets that are unremarkable but for where they are."""
    dice, traffic = plot.dice, plot.traffic
    content = plot.choose("content", "dns", "udp", "ping", "syn")
    own_port = traffic.ports(dice.pick((1, len(times))))
    port, protocol = {
        "dns": (53, t.UDP),
        "udp": (dice.whole(10000, 65535), t.UDP),
        "ping": (0, t.ICMP),
        "syn": (dice.pick((80, 443)), t.TCP),
    }[content]
    flows = traffic.open(route, times, port, protocol, client_port=own_port)
    if content == "syn":
        flows.syn()
    elif content == "dns":
        flows.packet(t.CLIENT, contents.dns(dice)[0])
    else:
        flows.packet(t.CLIENT, size=dice.count(8, 1300))


def _inject(plot: Plot, times: Array, inner: Route, receiver: int, teids: int | Array) -> None:
    """Send G-PDUs from the attack's source, with an inner packet as on a subscriber's route."""
    plot.target = receiver
    injected = (plot.source or 0, receiver, teids)
    route = replace(inner, session=t.NOBODY, injected=injected, attack=plot.index)
    _send_ordinary(plot, route, times)


def _send_to_unknown(plot: Plot, session: Session, times: Array, teids: Array) -> Route:
    sender, route = plot.sender(session.legs[0].station), plot.world.uplink(session)
    _inject(plot, times, route, session.gateway, teids)
    share = plot.choose("answered", 0.0, 1.0, plot.dice.scale(0.05, 1))
    for time, teid in zip(times, teids.tolist(), strict=True):
        if teid and plot.dice.chance(share):
            error = gtpu.error_indication(teid, session.gateway)
            plot.signaller.datagram(time + plot.signaller.latency, session.gateway, sender, error)
    return route


def teid_zero(plot: Plot) -> None:
    times = plot.few_or_many()
    _send_to_unknown(plot, plot.resident(), times, np.zeros(len(times), int))


def teid_search(plot: Plot, in_order: bool) -> None:
    """Try TEIDs: counting up, or at random near a live one or anywhere. Every try misses."""
    dice, session = plot.dice, plot.resident()
    times = plot.times((2, 5000), (30, 6000))
    issued = plot.network.teids(session.gateway).issued
    enough = len(times) + len(issued)
    span = 50 * enough if in_order or dice.chance(0.4) else 2**32 - 1
    first = min(dice.pick((1, session.teid, dice.whole(1, 2**32))), 2**32 - span)
    tries = first + (np.arange(enough) if in_order else dice.choice(span, enough, replace=False))
    teids = tries[~np.isin(tries, list(issued))][: len(times)]
    issued.update(teids.tolist())
    _send_to_unknown(plot, session, times, teids)


def released_tunnel(plot: Plot) -> None:
    dice, seconds = plot.dice, plot.world.seconds
    release = plot.note("released", dice.uniform(0.1, 0.3) * seconds)
    session = plot.subscriber(signalled=True, end=release)
    plot.start = plot.note("start", release + dice.uniform(0.3, 0.55) * seconds)
    plot.remaining = 0.97 * seconds - plot.start
    times = plot.times((0.5, 300), (8, 600))
    route = _send_to_unknown(plot, session, times, np.full(len(times), session.teid))
    if plot.parameters["sender"] == "peer":  # the base station only relays for the subscriber
        plot.source, plot.target = session.address, int(route.server)


def spoofed_source(plot: Plot, of_subscriber: bool) -> None:
    dice, session = plot.dice, plot.subscriber()
    route, times = plot.world.uplink(session), plot.few_or_many()
    if of_subscriber:
        forged = [plot.subscriber(ipv6=route.ipv6).address for _ in range(dice.count(1, 3))]
    elif plot.choose("forged", "unassigned", "internet") == "unassigned":
        forged = [plot.network.unused_address(route.ipv6) for _ in range(dice.count(1, 20))]
    else:
        forged = addresses.public(dice, dice.count(1, 20), route.ipv6).tolist()
    plot.source, plot.target = session.address, int(route.server)
    sources = dice.choice(forged, len(times))
    _send_ordinary(
        plot, replace(route, client=sources, host=route.client, attack=plot.index), times
    )


def tunnel_injection(plot: Plot) -> None:
    """Send into a live tunnel from a machine that is not its other end."""
    session, times = plot.subscriber(), plot.few_or_many()
    plot.stranger()
    plot.note("subscriber", addresses.as_text(session.address))
    route, leg = plot.world.uplink(session), session.legs[0]
    if plot.choose("direction", "uplink", "uplink", "downlink") == "uplink":
        _inject(plot, times, route, session.gateway, session.teid)
    else:
        _inject(plot, times, inward(route), leg.station, leg.teid)


def ordinary_packet(plot: Plot, source: int, **claims: int) -> bytes:
    """Build an IPv4 packet with a DNS query. `claims` can falsify its lengths."""
    dice, target = plot.dice, plot.world.resolvers[False]
    query = datagrams.udp(source, target, (dice.whole(32768, 60999), 53), contents.dns(dice)[0])
    return datagrams.ipv4(source, target, dice.whole(0, 0xFFFF), query, **claims)


def _nest(plot: Plot, port: int, messages: list[bytes], times: Array) -> None:
    """Send core-network messages through a subscriber's own tunnel, mostly to the core itself."""
    dice, route = plot.dice, plot.route("uplink")
    if not route.ipv6 and dice.chance(0.8):
        plot.target = dice.pick([*plot.network.gateways, *plot.network.controllers])
        route = route.to(plot.target)
    own_port = dice.pick((port, int(plot.traffic.ports(1)[0])))
    flows = plot.traffic.open(route, times, port, t.UDP, client_port=own_port)
    flows.packet(t.CLIENT, plot.traffic.payloads.add_all(messages))


def gtpu_in_gtp(plot: Plot) -> None:
    times, victim = plot.few_or_many(), plot.subscriber(ipv6=False)
    if plot.choose("message", "g_pdu", "g_pdu", "echo") == "echo":
        messages = [gtpu.echo(number)[0] for number in range(len(times))]
    else:
        teid = plot.dice.pick((victim.teid, plot.dice.count(1, 2**32 - 2)))
        messages = [
            gtpu.message(gtpu.G_PDU, teid, ordinary_packet(plot, victim.address)) for _ in times
        ]
    _nest(plot, t.GTPU_PORT, messages, times)


def control_in_gtp(plot: Plot, cores: tuple[str, ...]) -> None:
    times, victim = plot.few_or_many(), plot.subscriber()
    dialect, leg = DIALECTS[plot.choose("dialect", *cores)](plot.network), victim.legs[0]
    boot = plot.signaller.boot(victim.address, 0)
    exchanges = {
        "echo": dialect.echo(boot, boot),
        "create": dialect.create(victim, leg),
        "modify": dialect.modify(victim, leg),
        "delete": dialect.delete(victim, leg),
    }
    request, first = (
        exchanges[plot.choose("message", *exchanges)].request,
        plot.dice.count(1, 50000),
    )
    _nest(
        plot, dialect.port, [dialect.encode(request, first + n) for n in range(len(times))], times
    )
