"""Scans of a few hosts' ports, and sweeps of many hosts."""

from dataclasses import replace

import numpy as np

from simulator.attacks.plot import Plot
from simulator.dice import Array, Column
from simulator.traffic import Flows, Route
from simulator.wire import tables as t
from simulator.world import inward

_SERVICES = (21, 22, 23, 25, 53, 80, 110, 139, 143, 443, 445, 1433, 3306, 3389, 5555, 5900, 8080)


def _neighbours(plot: Plot, route: Route, count: int, may_scatter: bool = True) -> Route:
    """Widen a route to `count` victims: neighbours in the address space, or other subscribers."""
    plot.target = None
    if route.subscriber == t.SERVER:
        sessions = [plot.network.attach(ipv6=route.ipv6) for _ in range(count)]
        victims = inward(plot.world.crowd(sessions))
        return replace(victims, client=route.client, attack=route.attack)
    if may_scatter and plot.dice.chance(0.25):
        return route.to(plot.world.hosts(route, count))
    offsets = plot.dice.permutation(count) if plot.dice.chance(0.4) else np.arange(count)
    return route.to((int(route.server) & ~0xFF) + 1 + offsets)


def _open(plot: Plot, route: Route, times: Array, port: Column, protocol: int) -> Flows:
    own_port = plot.traffic.ports(plot.dice.pick((1, len(times))))
    return plot.traffic.open(route, times, port, protocol, t.ZEROS, own_port)


def _ports(plot: Plot, protocol: int = t.TCP) -> tuple[Flows, Flows, Flows]:
    """Aim at ports; return all flows, those to open ports, and those that will be refused."""
    dice = plot.dice
    times, route = plot.times((0.08, 20_000), (20 if protocol == t.TCP else 40, 8000)), plot.route()
    hosts = plot.choose("hosts", 1, 1, 1, dice.whole(1, min(6, len(times) // 20)))
    if dice.chance(0.5):
        plot.bystanders(route, 443 if protocol == t.TCP else 53, protocol)
    probe = np.arange(len(times))
    if hosts > 1:
        route = _neighbours(plot, route, hosts).select(probe % hosts)
    count = -(-len(times) // hosts)
    order = plot.choose("order", "rising", "shuffled", "scattered")
    if order == "scattered":
        others = np.setdiff1d(dice.scales(1, 65535, 8 * count).astype(int), _SERVICES)
        ports = dice.permutation(np.concatenate((_SERVICES, dice.permutation(others)))[:count])
    else:
        first = dice.pick((1, 1, dice.count(1, 50000)))
        ports = first + (np.arange(count) if order == "rising" else dice.permutation(count))
    ports = np.resize(ports, count)[probe // hosts]
    flows = _open(plot, route, times, ports, protocol)
    listening = np.isin(ports, dice.choice(_SERVICES, dice.whole(0, 8)))
    refused = flows[~listening].split(plot.choose("answered", 0.0, 1.0, 1.0, dice.random()))[0]
    return flows, flows[listening], refused


def _knock(flows: Flows, listening: Flows, refused: Flows, connect: bool) -> None:
    flows.syn()
    refused.refuse()
    listening.accept().packet(t.CLIENT, flags=t.ACK if connect else t.RST)
    if connect:
        listening.close()
    if flows.traffic.dice.chance(0.4):
        flows[~np.isin(flows.ids, np.concatenate((listening.ids, refused.ids)))].syn(after=1)


def syn_scan(plot: Plot) -> None:
    _knock(*_ports(plot), connect=False)


def connect_scan(plot: Plot) -> None:
    _knock(*_ports(plot), connect=True)


def udp_scan(plot: Plot) -> None:
    flows, _, refused = _ports(plot, t.UDP)
    size = plot.choose("size", 0, 0, plot.dice.count(1, 80))
    flows.packet(t.CLIENT, size=size)
    refused.unreachable(size)


def flag_scan(plot: Plot, flags: int) -> None:
    """Probe with flags that start no connection: only closed ports answer."""
    flows, _, refused = _ports(plot)
    flows.packet(t.CLIENT, flags=flags)
    refused.refuse()


def _sweep(plot: Plot, port: int, protocol: int, may_scatter: bool = True) -> tuple[Flows, Flows]:
    """Aim at many hosts; return all flows, and those to hosts that are up."""
    route = plot.route()
    times = plot.times((0.15, 10_000), (30, 400 if route.subscriber == t.SERVER else 5000))
    victims = _neighbours(plot, route, len(times), may_scatter and len(times) >= 60)
    flows = _open(plot, victims, times, port, protocol)
    return flows, flows.split(plot.choose("answered", 0.0, plot.dice.scale(0.02, 0.7)))[0]


def ping_sweep(plot: Plot) -> None:
    flows, alive = _sweep(plot, 0, t.ICMP)
    size = plot.choose("size", 0, 8, 32, 56)
    flows.packet(t.CLIENT, size=size)
    alive.packet(t.SERVER, size=size)


def udp_sweep(plot: Plot) -> None:
    """Ask a network's every address for one service. Scattered, it would be a resolver's work."""
    flows, alive = _sweep(plot, plot.choose("port", 53, 123, 161, 1900, 5060), t.UDP, False)
    size = plot.choose("size", 0, plot.dice.count(1, 120))
    flows.packet(t.CLIENT, size=size)
    serving, closed = alive.split(plot.dice.scale(0.02, 0.3))
    serving.packet(t.SERVER, size=plot.dice.count(40, 400))
    closed.unreachable(size)


def port_sweep(plot: Plot) -> None:
    flows, alive = _sweep(plot, plot.choose("port", *_SERVICES), t.TCP)
    _knock(flows, *alive.split(plot.dice.scale(0.02, 0.6)), connect=plot.dice.chance(0.4))
