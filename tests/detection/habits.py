"""Floods, scans and their look-alikes as a short script writes them, apart from the simulator.

Each takes a scene and one of its subscribers. An attack returns the incident to expect.
"""

from functools import partial
from ipaddress import IPv4Address

from support.scene import VICTIM, WEB
from workshop.packets import ACK, FIN, PSH, RST, SYN, ping, tcp, udp

GET = b"GET /index.html HTTP/1.1\r\nHost: example.org\r\nUser-Agent: test\r\n"
OK = b"HTTP/1.1 200 OK\r\n\r\n" + b"x" * 600
RESOLVER = "8.8.8.8"


def moments(scene, counts, rates, start=10):
    count, rate = scene.dice.choice(counts), scene.dice.choice(rates)
    return enumerate(start + n / rate for n in range(count))


def anyone(scene):
    return str(IPv4Address(scene.dice.randrange(11 << 24, 100 << 24)))


def port(scene):
    return scene.dice.randint(1024, 65535)


def connect(scene, s, time, own, server, label="benign", service=80):
    scene.up(time, s, tcp(s.ue, server, own, service, SYN, 0), label)
    scene.down(time + 0.01, s, tcp(server, s.ue, service, own, SYN | ACK, 0, 1))
    scene.up(time + 0.02, s, tcp(s.ue, server, own, service, ACK, 1, 1), label)


def fetch(scene, s, time, own, server, label="benign"):
    connect(scene, s, time, own, server, label)
    scene.up(time + 0.021, s, tcp(s.ue, server, own, 80, PSH | ACK, 1, 1, GET + b"\r\n"), label)
    scene.down(time + 0.04, s, tcp(server, s.ue, 80, own, PSH | ACK, 1, 3 + len(GET), OK))


def look_up(scene, s, time, server=RESOLVER):
    own, name = port(scene), scene.dice.randbytes(scene.dice.randint(28, 50))
    scene.up(time, s, udp(s.ue, server, own, 53, name))
    scene.down(time + 0.02, s, udp(server, s.ue, 53, own, name + bytes(40)))


def flood(scene, s, make, forged=False):
    for n, time in moments(scene, (1500, 2500), (500, 2000, 10_000)):
        scene.up(time, s, make(scene, anyone(scene) if forged else s.ue, n), "flood")
    return "flood", s.ue


def syn(scene, source, n):
    return tcp(source, WEB, port(scene), 80, SYN, n)


def botnet(scene, s):
    bots = [s, *(scene.attach(n / 100) for n in range(scene.dice.choice((7, 40))))]
    for n, time in moments(scene, (2000,), (300, 2000)):
        bot = scene.dice.choice(bots)
        scene.up(time, bot, syn(scene, bot.ue, n), "flood")
    return "flood", None


def http_flood(scene, s):
    for n, time in moments(scene, (400, 800), (150, 500)):
        fetch(scene, s, time, 20_000 + n, VICTIM, "flood")
    return "flood", s.ue


def reflection(scene, s):
    servers = [anyone(scene) for _ in range(scene.dice.choice((20, 300)))]
    service, size = scene.dice.choice(((53, 1200), (123, 468)))
    for _, time in moments(scene, (1500,), (300, 3000)):
        answer = udp(scene.dice.choice(servers), s.ue, service, port(scene), bytes(size))
        scene.down(time, s, answer, "flood")
    return "flood", None


def port_scan(scene, s, flags, counts=(100, 1000), rates=(20, 200, 2000)):
    answers = scene.dice.random() < 0.5
    for n, time in moments(scene, counts, rates):
        if flags is None:
            scene.up(time, s, udp(s.ue, VICTIM, 40_000, n + 1, b""), "scan")
            continue
        scene.up(time, s, tcp(s.ue, VICTIM, 40_000, n + 1, flags), "scan")
        if answers:
            scene.down(time + 0.01, s, tcp(VICTIM, s.ue, n + 1, 40_000, RST | ACK, 0, 2))
    return "scan", s.ue


def slow_scan(scene, s):
    for time in range(0, 620, 2):
        look_up(scene, s, time + 0.5)
    return port_scan(scene, s, SYN, (60,), (0.1, 0.2, 0.5))


def sweep(scene, s, icmp):
    for n, time in moments(scene, (100, 254), (2, 50, 500)):
        host = f"198.51.100.{n + 1}"
        probe = ping(s.ue, host, n) if icmp else tcp(s.ue, host, port(scene), 22, SYN)
        scene.up(time, s, probe, "scan")
        if icmp and n % 7 == 0:
            scene.down(time + 0.01, s, ping(host, s.ue, n, reply=True))
    return "scan", s.ue


def slow_dos(scene, s, head, drip, window=8192):
    interval, acknowledged = scene.dice.choice((5, 10, 15)), scene.dice.random() < 0.5
    for n, start in moments(scene, (60, 200), (20, 200)):
        own, seq = 30_000 + n, 1
        connect(scene, s, start, own, VICTIM, "slow_dos")
        for turn in range(8):
            time, data = start + 0.03 + turn * interval, drip if turn else head
            flags = ACK | PSH * bool(data)
            scene.up(time, s, tcp(s.ue, VICTIM, own, 80, flags, seq, 1, data, window), "slow_dos")
            seq += len(data)
            if not (drip or turn):
                scene.down(time + 0.01, s, tcp(VICTIM, s.ue, 80, own, PSH | ACK, 1, seq, OK))
            elif acknowledged:
                scene.down(time + 0.01, s, tcp(VICTIM, s.ue, 80, own, ACK, 1, seq))
    return "slow_dos", s.ue


ATTACKS = {
    "syn_flood": partial(flood, make=syn),
    "forged_syn_flood": partial(flood, make=syn, forged=True),
    "udp_flood": partial(flood, make=lambda _, ue, n: udp(ue, VICTIM, 5555, 9999, bytes(1000))),
    "udp_flood_on_a_resolver": partial(
        flood, make=lambda scene, ue, n: udp(ue, RESOLVER, port(scene), 53, bytes(512))
    ),
    "icmp_flood": partial(flood, make=lambda _, ue, n: ping(ue, VICTIM, n)),
    "botnet": botnet,
    "http_flood": http_flood,
    "reflection": reflection,
    "syn_scan": partial(port_scan, flags=SYN),
    "null_scan": partial(port_scan, flags=0),
    "xmas_scan": partial(port_scan, flags=FIN | PSH | 32),
    "udp_scan": partial(port_scan, flags=None),
    "slow_scan": slow_scan,
    "ping_sweep": partial(sweep, icmp=True),
    "port_sweep": partial(sweep, icmp=False),
    "slow_headers": partial(slow_dos, head=GET, drip=b"X-a: 1\r\n"),
    "slow_body": partial(slow_dos, head=GET + b"Content-Length: 99999\r\n\r\n", drip=b"a"),
    "slow_read": partial(slow_dos, head=GET + b"\r\n", drip=b"", window=0),
}


def transfer(scene, s, upwards):
    connect(scene, s, 9, 41_000, VICTIM, service=443)
    every, ends = (
        scene.dice.choice((2, 10)),
        ((s.ue, VICTIM, 41_000, 443), (VICTIM, s.ue, 443, 41_000)),
    )
    (send, data), (answer, acks) = [*zip((scene.up, scene.down), ends, strict=True)][
        :: 1 if upwards else -1
    ]
    for n, time in moments(scene, (3000,), (500, 8000)):
        send(time, s, tcp(*data, ACK, 1 + 1400 * n, 1, bytes(1400)))
        if n % every == 0:
            answer(time + 0.005, s, tcp(*acks, ACK, 1, 1401 + 1400 * n))


def video(scene, s):
    for n, time in moments(scene, (3000,), (200, 900)):
        scene.down(time, s, udp(VICTIM, s.ue, 443, 41_000, scene.dice.randbytes(1200)))
        if n % 20 == 5:
            scene.up(time, s, udp(s.ue, VICTIM, 41_000, 443, scene.dice.randbytes(40)))


def one_way_streams(scene, s):
    for n in range(10):
        camera = scene.attach(n / 100)
        for k, time in moments(scene, (400,), (50, 100)):
            scene.up(time, camera, udp(camera.ue, VICTIM, 5004, 5004, k.to_bytes(172)))


def many_connections(scene, s, servers, counts, rates):
    hosts = [anyone(scene) for _ in range(scene.dice.choice(servers))]
    for n, time in moments(scene, counts, rates):
        fetch(scene, s, time, 20_000 + n, scene.dice.choice(hosts))


def look_ups(scene, s, servers, counts, rates):
    hosts = [anyone(scene) for _ in range(servers)]
    for _, time in moments(scene, counts, rates):
        look_up(scene, s, time, scene.dice.choice(hosts))


def popular_server(scene, s):
    crowd = [scene.attach(n / 100) for n in range(200)]
    for n, time in moments(scene, (600,), (50, 300)):
        fetch(scene, scene.dice.choice(crowd), time, 20_000 + n, VICTIM)


def careless_background(scene, s):
    """Every packet from a new port, with no handshake and no answer."""
    crowd = [scene.attach(n / 100) for n in range(20)]
    for _, time in moments(scene, (2000,), (20, 100)):
        each, server = scene.dice.choice(crowd), scene.dice.choice((WEB, VICTIM, RESOLVER))
        data = bytes(scene.dice.randint(40, 1200))
        make = scene.dice.choice((udp, partial(tcp, flags=PSH | ACK)))
        scene.up(time, each, make(each.ue, server, port(scene), 443, data=data))


LOOK_ALIKES = {
    "download": partial(transfer, upwards=False),
    "upload": partial(transfer, upwards=True),
    "video": video,
    "one_way_streams": one_way_streams,
    "busy_browser": partial(many_connections, servers=(30, 80), counts=(300,), rates=(20, 100)),
    "nat_gateway": partial(many_connections, servers=(20, 300), counts=(1200,), rates=(30, 150)),
    "dns_burst": partial(look_ups, servers=1, counts=(100, 400), rates=(100, 500)),
    "resolver": partial(look_ups, servers=300, counts=(2000,), rates=(50, 400)),
    "popular_server": popular_server,
    "careless_background": careless_background,
}
