"""Benign traffic that comes from many machines at once."""

from dataclasses import replace

import numpy as np

from simulator.applications import devices, media, web
from simulator.applications.use import Use
from simulator.network import Session
from simulator.wire.datagrams import router_solicitation
from simulator.wire.tables import CLIENT, VERBATIM
from simulator.world import World

_BEHIND_NAT = (web.browsing, web.browsing, web.api_polling, devices.push, media.quic_video)


def check_connectivity(world: World, sessions: list[Session]) -> None:
    """Do what a phone does first when it attaches: look up a name and fetch a small page."""
    for route, family in world.crowds(sessions):
        starts = np.array([each.start for each in family])
        if route.ipv6:
            texts = world.traffic.payloads.add_all([router_solicitation(s.address) for s in family])
            world.traffic.open(route, starts + 0.005, 0, VERBATIM).packet(CLIENT, texts)
        starts = np.where(starts < 0, world.dice.uniform(-1, world.seconds, len(family)), starts)
        starts += world.dice.scales(0.01, 0.5, len(family))
        use = Use(world, route, 0, world.seconds, 0)
        use.look_up(starts)
        use.fetch(route, starts + 0.2, world.dice.count(30, 900)).close()


def hotspot(use: Use) -> None:
    """Put many machines, each with a stack of its own, behind one address or in one /64."""
    machines = use.dice.count(3, 30)
    for number, host in enumerate(use.world.hosts(use.route, machines)):
        late = use.dice.uniform(0, use.seconds / 2)
        route = replace(use.route, host=host, server=use.world.network.foreign(use.route.ipv6))
        if route.ipv6:
            route = replace(route, client=int(route.client) & ~0xFF | number)
        behind = Use(use.world, route, use.start + late, use.seconds - late, use.budget // machines)
        use.dice.pick(_BEHIND_NAT)(behind)


def nat_gateway(use: Use) -> None:
    """Hide a whole site behind one address: short fetches and look-ups, or idle connections."""
    dice = use.dice
    if dice.chance(0.25):
        devices.push(use, dice.count(10, 200))
        return
    servers = dice.count(3, 500)
    times = use.times(min(dice.scale(5, 400), 12 * servers), 12)
    route, size = use.servers(servers, len(times)), dice.count(200, 3000)
    flows = use.plain(route, times).converse(np.zeros((1, 1)), dice.count(60, 600), size)
    if dice.chance(0.7):
        flows.close()
    use.look_up(times[:: dice.whole(1, 10)])


def popular_server(use: Use) -> None:
    dice, world = use.dice, use.world
    times = use.times(dice.scale(3, 200), 22)
    clients = max(2, int(len(times) * dice.uniform(0.3, 1)))
    if use.route.subscriber == CLIENT:
        sessions = [world.network.attach(ipv6=use.route.ipv6) for _ in range(min(clients, 400))]
        route = world.crowd(sessions).select(dice.integers(len(sessions), size=len(times)))
    else:
        route = replace(use.route, client=dice.choice(world.hosts(use.route, clients), len(times)))
    if dice.chance(0.25):
        use.resolve(route, times)
    else:
        sizes = dice.scales(200, dice.scale(1000, 30000), len(times))
        use.fetch(route, times, sizes).close(dice.scales(0.01, 20, len(times)))


def mass_reattachment(use: Use) -> None:
    """Restart a controller: its sessions vanish unsignalled, and all come back at once."""
    dice, network = use.dice, use.world.network
    controller, restart = network.nodes.take(), max(use.start, 1)
    network.restarts[controller] = restart
    count = max(20, min(dice.count(50, 1000), use.budget // 25))
    returned = []
    for time in dice.arrivals(restart + 1, dice.scale(1, 20), count):
        lost = network.attach(end=restart, controller=controller)
        lost.deleted = False
        returned.append(network.attach(time, imsi=lost.imsi, controller=controller))
    check_connectivity(use.world, returned)


def session_churn(use: Use) -> None:
    """Attach, send a little and detach, at a steady high rate."""
    dice, network = use.dice, use.world.network
    lifetime = dice.scale(2, 15)
    sessions = [
        network.attach(time, time + lifetime * dice.uniform(1, 2))
        for time in use.times(dice.scale(2, 60), 25)
        if time > 0
    ]
    check_connectivity(use.world, sessions)
