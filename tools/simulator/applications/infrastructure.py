"""What the core's own machines say to each other, outside any tunnel."""

import struct

import numpy as np

from simulator.applications import devices, web
from simulator.applications.use import Use
from simulator.dice import Dice
from simulator.traffic import Route
from simulator.wire.tables import CLIENT, PROSE, SCTP, SERVER, UDP

_HTTP2_SETTINGS = bytes.fromhex("000000 04 00 00000000")
_HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + _HTTP2_SETTINGS


def _between_nodes(use: Use) -> Route:
    network = use.world.network
    return Route(use.dice.pick(network.controllers), network.nodes.take())


def _crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [value >> 1 ^ 0x82F63B78 * (value & 1) for value in table]
    return table


_CRC32C = _crc_table()


def _sctp(port: int, tag: int, chunk: bytes) -> bytes:
    header, crc = struct.pack("!HHI", port, port, tag), 0xFFFFFFFF
    chunk += bytes(-len(chunk) % 4)
    for byte in header + bytes(4) + chunk:
        crc = _CRC32C[(crc ^ byte) & 0xFF] ^ crc >> 8
    return header + (crc ^ 0xFFFFFFFF).to_bytes(4, "little") + chunk


def _nas_transport(dice: Dice, ngap: bool) -> bytes:
    """Build a Downlink NAS Transport of NGAP or S1AP around a ciphered message."""
    procedure, kinds, secured = (
        (4, (10, 85, 38), b"\x7e\x02") if ngap else (11, (0, 8, 26), b"\x27")
    )
    nas = secured + dice.bytes(5) + b"\xff" + dice.bytes(dice.whole(4, 70))
    values = (b"\0" + dice.bytes(1), b"\0" + dice.bytes(1), bytes([len(nas)]) + nas)
    body = b"".join(struct.pack("!HxB", k, len(v)) + v for k, v in zip(kinds, values, strict=True))
    return bytes([0, procedure, 0x40, len(body) + 3, 0, 0, 3]) + body


def access_signalling(use: Use) -> None:
    """Send NGAP or S1AP to a base station over SCTP, and acknowledge it."""
    dice, network = use.dice, use.world.network
    ngap = network.core == "5g"
    port, protocol = (38412, 60) if ngap else (36412, 18)
    tags, first = dice.integers(1, 1 << 32, 2), dice.whole(0, 1 << 31)
    times = use.times(dice.scale(0.3, 20), 8)[:, None] - use.start
    data, acks = [], []
    for number in range(len(times)):
        message = _nas_transport(dice, ngap)
        head = struct.pack("!HHIHHI", 3, 16 + len(message), first + number, 1, number, protocol)
        data.append(_sctp(port, tags[0], head + message))
        acks.append(_sctp(port, tags[1], struct.pack("!BxHII4x", 3, 16, first + number, 106496)))
    route = Route(dice.pick(network.controllers), dice.pick(network.stations))
    flow = use.traffic.open(route, use.start, port, SCTP)
    for side, packets in ((CLIENT, data), (SERVER, acks)):
        flow.stream(side, times + 0.004 * side, 0, use.traffic.payloads.add_all(packets)[:, None])


def _http2_message(dice: Dice, headers: bytes) -> bytes:
    body = f'{{"nfInstanceId":"{dice.bytes(dice.count(16, 400)).hex()}"}}'.encode()
    return b"".join(
        len(payload).to_bytes(3) + struct.pack("!BBI", kind, flags, 1) + payload
        for kind, flags, payload in ((1, 4, headers), (0, 1, body))
    )


def service_interface(use: Use) -> None:
    """Call network functions over HTTP/2, with a new connection for each request."""
    dice = use.dice
    times = use.times(dice.scale(1, 80), 12)
    functions = [use.world.network.nodes.take() for _ in range(dice.count(1, 8))]
    route = _between_nodes(use).to(dice.choice(functions, len(times)))
    flows = use.traffic.open(route, times, dice.pick((80, 7777, 8000, 29510))).handshake()
    asked = use.texts(lambda: _HTTP2_PREFACE + _http2_message(dice, b"\x83\x86\x84"), len(times))
    told = use.texts(lambda: _HTTP2_SETTINGS + _http2_message(dice, b"\x88"), len(times))
    flows.send(CLIENT, text=asked).send(SERVER, text=told).close()


def database(use: Use) -> None:
    """Query a store over a pool of long-lived connections."""
    dice, pool = use.dice, use.dice.count(1, 30)
    rate = dice.scale(0.1, 20)
    shape = (use.events(rate, 5 * pool), pool)
    starts = use.start + dice.uniform(0, 1, pool)
    flows = use.traffic.open(_between_nodes(use), starts, dice.pick((6379, 7000)), fill=PROSE)
    asked, answered = dice.scales(30, 400, shape), dice.scales(10, 3000, shape)
    flows.handshake().converse(dice.exponential(1 / rate, shape), asked, answered)


def management(use: Use) -> None:
    """Scrape metrics from every node, ping them, ship logs, resolve names and log in."""
    dice, network = use.dice, use.world.network
    manager, part = _between_nodes(use), use.budget // 5
    nodes = np.array([*network.gateways, *network.controllers, *network.stations[:8]])
    rounds = use.times(1 / dice.pick((5, 15, 30)), 60 * len(nodes))
    starts = np.repeat(rounds, len(nodes)) + dice.uniform(0, 0.5, len(rounds) * len(nodes))
    use.fetch(manager.to(np.tile(nodes, len(rounds))), starts, dice.count(500, 9000)).close()
    logs = use.times(dice.scale(0.5, 30), 5)[:, None] - use.start
    flow = use.traffic.open(manager, use.start, 514, UDP, PROSE)
    flow.stream(CLIENT, logs, dice.scales(60, 400, logs.shape), b"<134>core: ")
    for application in (devices.ping, devices.dns_burst, devices.terminal, web.api_polling):
        application(Use(use.world, _between_nodes(use), use.start, use.seconds, part))
