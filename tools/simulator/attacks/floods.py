"""Floods, from one source, from many, or from forged ones."""

from dataclasses import replace

import numpy as np

from simulator import addresses, contents
from simulator.attacks.plot import Plot
from simulator.dice import Array, Column
from simulator.traffic import Flows, Route
from simulator.wire import tables as t


def _cast(
    plot: Plot, rate: float, fewest: int, each: float, forgeable: bool = True, most: int = 25_000
) -> tuple[Route, Array]:
    """Choose the sources and the times. A source that can be told apart sends `each` a second.

    Below these rates and counts, a flood is no different from ordinary use.
    """
    route, dice = plot.route(), plot.dice
    sources = plot.choose("sources", "one", "one", "many", *["forged"] * forgeable)
    inside = route.subscriber == t.CLIENT
    if sources == "one":
        return route, plot.times((rate, 500 * rate), (fewest, most))
    if sources == "forged":
        plot.source = plot.source if inside else None
        times = plot.times((2 * rate, 500 * rate), (max(fewest, 900 * inside), most))
        forged = addresses.public(dice, len(times), route.ipv6)
        return replace(route, client=forged, host=route.client), times
    plot.source = None
    times = plot.times((max(2 * rate, 3 * each), 500 * rate), (2 * fewest, most))
    bots = min(2000, len(times) / 2)
    if inside or not forgeable:
        bots = min(200, len(times) / max(each, 20), float(plot.parameters["rate"]) / each)
    bots = plot.note("bots", dice.count(3, max(3, int(bots))))
    if inside:
        sessions = [plot.network.attach(ipv6=route.ipv6) for _ in range(bots)]
        route = replace(plot.world.crowd(sessions), server=route.server, attack=route.attack)
    else:
        route = replace(route, client=addresses.public(dice, bots, route.ipv6))
    return route.select(dice.integers(bots, size=len(times))), times


def _open(
    plot: Plot, route: Route, times: Array, port: Column, protocol: int, fill: int = t.NOISE
) -> Flows:
    """Give each packet a flow, from one source port, a few or ever new ones."""
    count = len(times)
    distinct = plot.note(
        "source_ports", plot.dice.pick((1, 1, plot.dice.count(2, 64), count, count))
    )
    ports = plot.traffic.ports(distinct)[np.arange(count) % distinct]
    plot.bystanders(route, int(np.ravel(port)[0]), protocol)
    return plot.traffic.open(route, times, port, protocol, fill, ports)


def _answered(plot: Plot, flows: Flows) -> Flows:
    """Draw the flows that the victim answers. An answer to a forged source takes another way."""
    share = plot.choose("answered", 0.0, 1.0, plot.dice.scale(0.02, 1))
    astray = plot.parameters["sources"] == "forged" and plot.parameters["place"] == "uplink"
    return flows.split(0 if astray else share)[0]


def _sizes(plot: Plot, count: int, least: int = 0) -> Array:
    size = plot.dice.pick(
        (0, 56, 1400, *plot.dice.uniform(400, 1400, 3), *plot.dice.scales(4, 1400, 2))
    )
    size = plot.note("size", max(int(size), least))
    if plot.dice.chance(0.25):
        return plot.dice.integers(0, size + 1, count)
    return np.full(count, size)


def syn_flood(plot: Plot) -> None:
    dice = plot.dice
    route, times = _cast(plot, 40, 200, each=3)
    port = plot.choose("port", 80, 443, 443, 22, dice.count(20, 65535))
    answered = _answered(plot, _open(plot, route, times, port, t.TCP).syn())
    if dice.chance(0.3):
        answered.refuse()
        return
    answered.accept()
    if plot.parameters["sources"] != "forged" and dice.chance(0.5):
        answered.packet(t.CLIENT, flags=t.RST)  # the attacker's own kernel knows no such connection
    elif dice.chance(0.5):
        answered.split(0.3)[0].accept(after=1)


def ack_flood(plot: Plot) -> None:
    """Acknowledge connections that do not exist, each from a new port."""
    route, times = _cast(plot, 200, 1000, each=100)
    port = plot.choose("port", 80, 443)
    plot.bystanders(route, port, t.TCP)
    flows = plot.traffic.open(route, times, port).packet(t.CLIENT, flags=t.ACK)
    _answered(plot, flows).packet(t.SERVER, flags=t.RST)


def udp_flood(plot: Plot) -> None:
    dice = plot.dice
    route, times = _cast(plot, 200, 800, each=150)
    port = plot.choose("port", 0, 53, 80, 443, *dice.integers(1024, 65536, 3).tolist())
    ports = port or dice.integers(dice.pick((1, 1024)), 65536, len(times))
    flows = _open(plot, route, times, ports, t.UDP, dice.pick((t.NOISE, t.PROSE, t.ZEROS)))
    sizes = _sizes(plot, len(times), 0 if port else 160)  # or else it is a scan
    answered = _answered(plot, flows.packet(t.CLIENT, size=sizes))
    answered.unreachable(sizes[answered.ids - flows.ids[0]])


def udp_stream_flood(plot: Plot) -> None:
    """Send from one socket as fast as it will go, to a host that never asked and never answers."""
    dice, route = plot.dice, plot.route()
    times = plot.times((230, 50_000), (600, 20_000))
    port = plot.choose("port", 53, 80, 443, *dice.integers(1024, 65536, 4).tolist())
    fill = dice.pick((t.NOISE, t.PROSE, t.ZEROS))
    flow = plot.traffic.open(route, 0, port, t.UDP, fill)
    flow.stream(t.CLIENT, times[:, None], _sizes(plot, 1))


def icmp_flood(plot: Plot) -> None:
    dice = plot.dice
    route, times = _cast(plot, 40, 300, each=20)
    fill, size = dice.pick((t.NOISE, t.PROSE, t.ZEROS)), _sizes(plot, 1)
    plot.bystanders(route, 0, t.ICMP)
    if plot.parameters["sources"] == "one":  # one flow, so that sequence numbers count up
        flow = plot.traffic.open(route, 0, 0, t.ICMP, fill)
        turns = 1 + len(_answered(plot, flow))
        sides = np.tile(np.arange(turns), len(times))[:, None]
        flow.stream(sides, np.repeat(times, turns)[:, None] + sides * dice.scale(3e-4, 0.1), size)
    else:
        flows = plot.traffic.open(route, times, 0, t.ICMP, fill).packet(t.CLIENT, size=size)
        _answered(plot, flows).packet(t.SERVER, size=size)


def http_flood(plot: Plot) -> None:
    dice, payloads = plot.dice, plot.traffic.payloads
    route, times = _cast(plot, 30, 250, each=15, forgeable=False, most=3000)
    port = plot.choose("port", 80, 80, 8080)
    plot.bystanders(route, port, t.TCP)
    variants = [contents.http_request(dice) for _ in range(dice.count(1, 30))]
    variants = dice.pick((variants, variants, [b"GET / HTTP/1.1\r\nHost: example.org\r\n\r\n"]))
    fast = float(plot.parameters["rate"]) >= 150 and plot.parameters["sources"] == "one"
    turns = dice.pick((1, 1, dice.count(2, len(times) if fast else 20)))
    turns = plot.note("requests_per_connection", turns)
    starts = times[::turns]
    route = route.select(np.arange(len(starts)))
    flows = plot.traffic.open(route, starts, port, t.TCP, t.PROSE)
    if not fast or plot.choose("handshake", "seen", "seen", "none") == "seen":
        flows.handshake()
    requests = dice.choice(payloads.add_all(variants), (turns, len(flows)))
    moments = np.resize(times, (len(flows), turns)).T - starts
    moments = 0.3 + np.where(moments < 0, 0, moments)
    status = plot.choose("status", "200 OK", "200 OK", "503 Service Unavailable", "none")
    unacked = dice.chance(0.5)
    flows.send(t.CLIENT, text=requests, after=moments, anchored=True, unacked=unacked)
    if status != "none":
        size = dice.count(20, 1000 if unacked else 5000)
        head = contents.http_response(size, status)
        later = moments + dice.scale(0.001, 0.1)
        flows.send(t.SERVER, len(head) + size, head, after=later, anchored=True, unacked=unacked)
    if dice.chance(0.6):
        flows.close()


def reflection_flood(plot: Plot) -> None:
    """Deliver the answers of many servers to a victim who asked them nothing."""
    dice = plot.dice
    times = plot.times((100, 50_000), (500, 25_000))
    route = plot.route(dice.pick(("downlink", "outside")))
    plot.source = None
    service = plot.choose("service", 53, 53, 123, 1900, 11211, 19, 3702)
    text, size, fill = {
        53: (contents.dns(dice, dice.count(400, 1200))[1], 0, t.NOISE),
        123: (bytes.fromhex("d700032a00060048"), 440, t.ZEROS),
        1900: (b"HTTP/1.1 200 OK\r\nST: upnp:rootdevice\r\nUSN: ", dice.whole(250, 400), t.PROSE),
        11211: (bytes.fromhex("0001000000010000") + b"VALUE a 0 1300\r\n", 1400, t.PROSE),
        3702: (b"<?xml ", dice.whole(150, 1400), t.PROSE),
        19: (b"", dice.whole(200, 1400), t.PROSE),
    }[service]
    reflectors = addresses.public(dice, plot.note("reflectors", dice.count(10, 3000)), route.ipv6)
    route = replace(route, client=dice.choice(reflectors, len(times)))
    ports = plot.traffic.ports(dice.pick((1, len(times))))
    flows = plot.traffic.open(route, times, ports, t.UDP, fill, service)
    flows.packet(t.CLIENT, text, size=size)
    flows.split(plot.choose("answered", 0.0, 0.02, 0.2))[0].unreachable(size or len(text))
