"""Light traffic: look-ups, diagnostics, terminals and connections held open."""

import numpy as np

from simulator import contents
from simulator.applications.use import Use
from simulator.wire import tables as t

_SSH_NEW_KEYS = bytes.fromhex("0000000c 0a 15") + bytes(10)


def dns_burst(use: Use) -> None:
    for time in use.times(use.dice.scale(0.02, 0.2), 200):
        use.look_up(use.dice.arrivals(time, use.dice.scale(0.1, 3), use.dice.count(10, 500)))


def resolver(use: Use) -> None:
    """Ask many name servers, or forward to a few. Some answer at length."""
    rate, servers = use.dice.scale(3, 800), use.dice.count(1, 800)
    for share, padding in ((0.85, 0), (0.15, use.dice.count(200, 1100))):
        times = use.times(rate * share, 2 / share)
        use.resolve(use.servers(servers, len(times)), times, padding)


def ping(use: Use) -> None:
    dice = use.dice
    rate = dice.pick((0.2, 1, 1, 1, 2, 5, 10))
    gaps = np.full((use.events(rate, 2), 1), 1 / rate)
    size = dice.pick((0, 32, 56, 56, 56, dice.count(8, 1400)))
    hosts, fill = dice.pick((1, 1, 1, 2, 4)), dice.pick((t.NOISE, t.PROSE, t.ZEROS))
    flows = use.traffic.open(use.servers(hosts, hosts), use.start, 0, t.ICMP, fill)
    alive, dead = flows.split(0.85)
    alive.converse(gaps, size, size)
    dead.packet(t.CLIENT, size=size, after=gaps)


def traceroute(use: Use) -> None:
    dice, hops = use.dice, use.dice.whole(5, 22)
    hop, size = np.repeat(np.arange(hops), 3), dice.pick((0, 24, 32))
    starts = dice.arrivals(use.start, dice.scale(0.5, 15), len(hop))
    probes = use.traffic.open(use.route, starts, 33434 + np.arange(len(hop)), t.UDP, t.ZEROS)
    probes.packet(t.CLIENT, size=size, ttl=hop + 1)
    routers = use.world.hosts(use.route, hops)[hop]
    heard = (hop < hops - 1) & (dice.random(hops) < 0.8)[hop]
    probes[heard].packet(t.SERVER, flags=t.TIME_EXCEEDED, size=size, router=routers[heard])
    probes[hop == hops - 1].unreachable(size)


def iot(use: Use) -> None:
    """Report a few bytes now and then: over TLS, as a long HTTP body, or in datagrams."""
    dice = use.dice
    period, size = dice.scale(2, 60), dice.count(24, 300)
    gaps = period * dice.uniform(0.97, 1.03, (use.events(1 / period, 4), 1))
    style = dice.pick(("tls", "tls", "udp", "udp", "http"))
    if style == "tls":
        use.tls(use.route, use.start, 8883).converse(gaps, size, dice.count(24, 60))
    elif style == "udp":
        flow = use.traffic.open(use.route, use.start, use.traffic.ports(1), t.UDP)
        flow.converse(gaps, size, dice.count(4, 60))
    else:
        flow = use.plain(use.route, use.start)
        flow.send(t.CLIENT, text=contents.http_request(dice, size * len(gaps)))
        flow.send(t.CLIENT, size, after=gaps).send(t.SERVER, text=contents.http_response(0)).close()


def push(use: Use, connections: int | None = None) -> None:
    """Hold connections open with keep-alives, at times several to one server."""
    dice, count = use.dice, connections or use.dice.count(1, 10)
    period = dice.scale(8, 90)
    route = use.servers(dice.count(1, count), count)
    flows = use.tls(route, use.start + dice.uniform(0, 5, count), dice.pick((443, 5223, 5228)))
    gaps = period * dice.uniform(0.8, 1.2, (use.events(1 / period, 4 * count), count))
    if dice.chance(0.6):
        flows.converse(gaps, dice.count(24, 90), dice.count(24, 200))
    else:
        for gap in gaps:
            flows.packet(t.CLIENT, flags=t.ACK, after=gap).packet(t.SERVER, flags=t.ACK)


def terminal(use: Use) -> None:
    """Type into a remote shell: each key is echoed, and some bring a screenful."""
    dice = use.dice
    flow = use.traffic.open(use.route, use.start, dice.pick((22, 22, 2222))).handshake()
    banner = b"SSH-2.0-OpenSSH_9.2p1\r\n"
    flow.send(t.SERVER, text=banner).send(t.CLIENT, text=banner)
    flow.send(t.CLIENT, text=_SSH_NEW_KEYS).send(t.SERVER, text=_SSH_NEW_KEYS)
    shape = (use.events(dice.scale(0.3, 4), 5), 1)
    gaps = np.where(dice.random(shape) < 0.1, dice.exponential(6, shape), dice.gamma(2, 0.1, shape))
    output = np.where(dice.random(shape) < 0.08, dice.scales(100, 8000, shape), 36)
    flow.converse(gaps, 36, output).close()


def peer_to_peer(use: Use) -> None:
    """Look for peers by UDP and call them by TCP. Most are gone."""
    dice, traffic = use.dice, use.traffic
    gone, own_port = dice.uniform(0.4, 0.9), traffic.ports(1)
    for protocol in (t.UDP, t.TCP):
        times = use.times(dice.scale(0.5, 12), 25)
        count = len(times)
        usual = dice.random(count) < 0.3
        ports = np.where(usual, dice.pick((6881, 51413)), dice.integers(10000, 65536, count))
        source = own_port if protocol == t.UDP else None
        flows = traffic.open(use.servers(2 * count, count), times, ports, protocol, t.NOISE, source)
        dead, alive = flows.split(gone)
        if protocol == t.UDP:
            dead.packet(t.CLIENT, size=103).split(0.2)[0].unreachable(103)
            alive.packet(t.CLIENT, size=103).packet(t.SERVER, size=dice.whole(60, 400))
        else:
            use.retry(dead)
            shape = (dice.whole(1, 4), len(alive))
            up, down = dice.scales(17, 17000, (2, *shape))
            alive.handshake().converse(dice.exponential(2, shape), up, down).close()
