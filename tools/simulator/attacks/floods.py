"""Floods, from one source, from many, or from forged ones."""

from dataclasses import replace

import numpy as np

from simulator import addresses, contents
from simulator.attacks.plot import Plot
from simulator.dice import Array, Column
from simulator.traffic import Flows, Route
from simulator.wire import tables as t

_MOST_PACKETS = 25_000


def _sources(plot: Plot, count: int, can_forge: bool = True) -> Route:
    route, dice = plot.route(), plot.dice
    options = ["one", "one"] + ["many"] * (route.subscriber != t.CLIENT) + ["forged"] * can_forge
    sources = plot.choose("sources", *options)
    if sources == "one":
        return route
    if route.subscriber != t.CLIENT:
        plot.source = None
    if sources == "forged":
        return replace(route, client=addresses.public(dice, count, route.ipv6), host=route.client)
    bots = addresses.public(dice, plot.note("bots", dice.count(5, 2000)), route.ipv6)
    return replace(route, client=dice.choice(bots, count))


def _open(plot: Plot, times: Array, port: Column, protocol: int, fill: int = t.NOISE) -> Flows:
    """Give each packet a flow, from one source port, a few or ever new ones."""
    count = len(times)
    distinct = plot.note("source_ports", plot.dice.pick((1, plot.dice.count(2, 64), count, count)))
    ports = plot.traffic.ports(distinct)[np.arange(count) % distinct]
    return plot.traffic.open(_sources(plot, count), times, port, protocol, fill, ports)


def _answered(plot: Plot, flows: Flows) -> Flows:
    """Draw the flows that the victim answers. An answer to a forged source takes another way."""
    share = plot.choose("answered", 0.0, 1.0, plot.dice.scale(0.02, 1))
    astray = plot.parameters["sources"] == "forged" and plot.parameters["place"] == "uplink"
    return flows.split(0 if astray else share)[0]


def _sizes(plot: Plot, count: int) -> Array:
    size = plot.note("size", plot.dice.pick((0, 56, 1400, *plot.dice.scales(4, 1400, 3))) // 1)
    if plot.dice.chance(0.25):
        return plot.dice.integers(0, size + 1, count)
    return np.full(count, size)


def syn_flood(plot: Plot) -> None:
    dice = plot.dice
    times = plot.times((40, 20_000), (300, _MOST_PACKETS))
    port = plot.choose("port", 80, 443, 443, 22, dice.count(20, 65535))
    answered = _answered(plot, _open(plot, times, port, t.TCP).syn())
    if dice.chance(0.3):
        answered.refuse()
        return
    answered.accept()
    if plot.parameters["sources"] != "forged" and dice.chance(0.5):
        answered.packet(t.CLIENT, flags=t.RST)  # the attacker's own kernel knows no such connection
    elif dice.chance(0.5):
        answered.split(0.3)[0].accept(after=1)


def udp_flood(plot: Plot) -> None:
    dice = plot.dice
    times = plot.times((200, 30_000), (1000, _MOST_PACKETS))
    port = plot.choose("port", 0, 53, 80, 443, dice.whole(10000, 65535), dice.whole(10000, 65535))
    ports = port or dice.integers(10000, 65536, len(times))
    flows = _open(plot, times, ports, t.UDP, dice.pick((t.NOISE, t.PROSE, t.ZEROS)))
    sizes = _sizes(plot, len(times))
    answered = _answered(plot, flows.packet(t.CLIENT, size=sizes))
    answered.unreachable(sizes[answered.ids - flows.ids[0]])


def icmp_flood(plot: Plot) -> None:
    dice = plot.dice
    times = plot.times((40, 15_000), (300, _MOST_PACKETS))
    fill, size = dice.pick((t.NOISE, t.PROSE, t.ZEROS)), _sizes(plot, 1)
    route = _sources(plot, len(times))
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
    times = plot.times((20, 2000), (200, _MOST_PACKETS // 8))
    turns = plot.choose("requests_per_connection", 1, 1, dice.count(2, 50))
    starts = times[::turns]
    route = _sources(plot, len(starts), can_forge=False)
    port = plot.choose("port", 80, 80, 8080)
    flows = plot.traffic.open(route, starts, port, t.TCP, t.PROSE).handshake()
    variants = payloads.add_all([contents.http_request(dice) for _ in range(dice.count(1, 30))])
    requests = dice.choice(variants, (turns, len(flows)))
    gaps = dice.exponential(dice.scale(0.001, 0.1), requests.shape)
    status = plot.choose("status", "200 OK", "200 OK", "503 Service Unavailable", "none")
    if status == "none":
        flows.send(t.CLIENT, text=requests, after=gaps)
    else:
        size = dice.count(20, 5000)
        head = contents.http_response(size, status)
        flows.converse(gaps, 0, len(head) + size, requests, payloads.add(head))
    if dice.chance(0.8):
        flows.close()


def reflection_flood(plot: Plot) -> None:
    """Deliver the answers of many servers to a victim who asked them nothing."""
    dice = plot.dice
    times = plot.times((100, 20_000), (500, _MOST_PACKETS))
    route = plot.route(dice.pick(("downlink", "outside")))
    plot.source = None
    service = plot.choose("service", 53, 53, 123, 1900, 11211, 19)
    text, size, fill = {
        53: (contents.dns(dice, dice.count(400, 1200))[1], 0, t.NOISE),
        123: (bytes.fromhex("d700032a00060048"), 440, t.ZEROS),
        1900: (b"HTTP/1.1 200 OK\r\nST: upnp:rootdevice\r\nUSN: ", dice.whole(250, 400), t.PROSE),
        11211: (bytes.fromhex("0001000000010000") + b"VALUE a 0 1300\r\n", 1400, t.PROSE),
        19: (b"", dice.whole(200, 1400), t.PROSE),
    }[service]
    reflectors = addresses.public(dice, plot.note("reflectors", dice.count(10, 3000)), route.ipv6)
    route = replace(route, client=dice.choice(reflectors, len(times)))
    ports = plot.traffic.ports(dice.pick((1, len(times))))
    flows = plot.traffic.open(route, times, ports, t.UDP, fill, service)
    flows.packet(t.CLIENT, text, size=size)
    flows.split(plot.choose("answered", 0.0, 0.02, 0.2))[0].unreachable(size or len(text))
