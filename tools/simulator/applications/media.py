"""Streams of datagrams: video, calls, games, speed tests and VPNs."""

import struct

import numpy as np

from simulator import contents
from simulator.applications.use import Use
from simulator.traffic import Flows
from simulator.wire import datagrams
from simulator.wire.tables import CLIENT, ESP, NOISE, PROSE, SERVER, UDP, ZEROS


def _datagram_flow(use: Use, port: int | None = None, fill: int = NOISE) -> Flows:
    return use.traffic.open(use.route, use.start, port or use.traffic.ports(1), UDP, fill)


def _rtp(use: Use, flow: Flows, side: int, rate: float, low: int, high: int) -> None:
    ticks = use.ticks(rate, 2)
    headers = use.traffic.payloads.add_all(contents.rtp_headers(use.dice, len(ticks), 960))
    flow.stream(side, ticks, use.dice.integers(low, high + 1, ticks.shape), headers[:, None])


def quic_video(use: Use) -> None:
    """Send full datagrams in bursts, with sparse acknowledgements. Now and then, upwards."""
    dice, flow = use.dice, _datagram_flow(use, 443)
    rate, full = dice.scale(30, 1200), dice.pick((1200, 1250, 1280, 1350))
    sender = SERVER if dice.chance(0.85) else CLIENT
    ticks = use.ticks(rate, 1.3)
    ticks = 0.1 + ticks - ticks % dice.uniform(1, 6) * dice.uniform(0, 0.95)
    acks = ticks[:: dice.pick((2, 4, 10))] + dice.scale(0.005, 0.08)
    ident = dice.bytes(8)
    flow.packet(CLIENT, size=full, text=b"\x4c" + ident).packet(SERVER, size=full, text=b"\x41")
    flow.stream(sender, ticks, full, b"\x5a" + ident)
    flow.stream(1 - sender, acks, dice.integers(30, 60, acks.shape), b"\x47" + ident)


def call(use: Use) -> None:
    dice, flow = use.dice, _datagram_flow(use)
    if dice.chance(0.65):
        low = dice.whole(32, 172)
        shape = (dice.pick((25, 33, 50, 50, 100)), low, low + dice.pick((0, 20, 80)))
    else:
        shape = (dice.count(60, 400), dice.whole(200, 900), 1200)
    for side in (CLIENT, SERVER):
        _rtp(use, flow, side, *shape)


def one_way_stream(use: Use) -> None:
    """Send a camera's or a sensor's feed, which nobody acknowledges."""
    dice = use.dice
    flow, side = _datagram_flow(use, fill=dice.pick((NOISE, PROSE))), dice.pick((CLIENT, SERVER))
    rate, size = dice.scale(20, 200), dice.count(40, 1316)
    if dice.chance(0.6):
        _rtp(use, flow, side, rate, dice.pick((size, size // 2 + 12)), size)
    else:
        flow.stream(side, use.ticks(rate), size)


def game(use: Use) -> None:
    dice, flow = use.dice, _datagram_flow(use)
    rate = dice.pick((10, 20, 30, 60, 128))
    for side, largest in ((CLIENT, dice.count(40, 200)), (SERVER, dice.count(100, 1100))):
        ticks = use.ticks(rate * dice.pick((0.5, 1, 1)), 2) + 0.05 * side
        flow.stream(side, ticks, dice.scales(20, largest, ticks.shape))


def tcp_speed_test(use: Use) -> None:
    dice, streams = use.dice, use.dice.count(2, 16)
    rate = dice.scale(5e5, 5e7)
    flows = use.tls(use.route, use.start + dice.uniform(0, 0.1, streams), dice.pick((443, 8443)))
    flows.send(SERVER, use.volume(rate) * 0.7 / streams, rate=rate / streams)
    flows.send(CLIENT, use.volume(rate) * 0.3 / streams, rate=rate / streams / 3, after=1).close()


def udp_speed_test(use: Use) -> None:
    """Agree on a test over TCP, send at full rate one way, and report back as it goes."""
    dice = use.dice
    port, side = int(use.traffic.ports(1)[0]), dice.pick((CLIENT, SERVER))
    ticks = 1 + use.ticks(dice.scale(300, 10000))
    control = use.traffic.open(use.route, use.start, port, fill=PROSE).handshake()
    control.converse(np.array([[0.01], [ticks.max()]]), 140, 300).close()
    flow = _datagram_flow(use, port, dice.pick((NOISE, ZEROS, PROSE)))
    flow.packet(CLIENT, size=4, after=0.7).packet(SERVER, size=4)
    flow.stream(side, ticks, dice.pick((512, 1024, 1200, 1400, 1448)))
    flow.stream(1 - side, np.arange(1.05, ticks.max(), dice.pick((0.05, 0.25, 1)))[:, None], 64)


def vpn(use: Use) -> None:
    """Carry ESP, bare or in UDP, after a key exchange whose certificates need fragments."""
    dice, traffic, route = use.dice, use.traffic, use.route
    body = dice.bytes(dice.whole(1500, 4000))
    header = struct.pack("!4BIIHH", 46, 0x20, 35, 8, 1, 32 + len(body), 0x2300, 4 + len(body))
    message = dice.bytes(16) + header + body
    exchange = datagrams.udp(int(route.client), int(route.server), (500, 500), message)
    parts = datagrams.fragments(exchange, dice.pick((1232, 1376, 1448)))
    traffic.open(route, use.start, 500, UDP).fragments([parts])
    flow = traffic.open(route, use.start + 0.3, 4500, dice.pick((UDP, UDP, ESP)))
    rate = dice.scale(2, 600)
    for side, share in ((CLIENT, dice.uniform(0.05, 0.5)), (SERVER, dice.uniform(0.4, 0.95))):
        times, index = use.times(rate, 2)[:, None] - use.start, dice.bytes(4)
        sizes = np.where(dice.random(times.shape) < share, 1368, 8 * dice.whole(11, 30))
        headers = traffic.payloads.add_all([index + (n + 1).to_bytes(4) for n in range(len(times))])
        flow.stream(side, times, sizes, headers[:, None])
