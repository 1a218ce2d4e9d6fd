"""Write the traffic that an example describes as a capture."""

import struct
from collections.abc import Iterator
from ipaddress import IPv4Address

from aegis_core.capture.records import ACK, FIN, G_PDU, GTP_U_PORT, PSH, SYN, TCP, UDP
from aegis_suricata.packs.manifest import Example

_PHONE, _SERVER, _RADIO, _GATEWAY = "10.45.0.2", "198.51.100.7", "192.0.2.1", "192.0.2.2"
_START = 1_700_000_000 * 10**6
_PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, 101)


def capture_of(example: Example) -> bytes:
    records = [_PCAP_HEADER]
    for turn in range(example.repeat):
        time = _START + int(example.seconds * 10**6 * turn / example.repeat)
        for step, (packet, uplink) in enumerate(_packets(example, turn)):
            frame = _tunnel(packet, uplink) if example.tunnelled else packet
            records += [struct.pack("<IIII", *divmod(time + step, 10**6), *[len(frame)] * 2), frame]
    return b"".join(records)


def _packets(example: Example, turn: int) -> Iterator[tuple[bytes, bool]]:
    """Each IP packet, and whether the subscriber sends it."""
    if example.udp is not None:
        datagram = _udp(example.ports or (GTP_U_PORT, GTP_U_PORT), bytes.fromhex(example.udp))
        yield _first_fragment(UDP, datagram, example.fragment, turn), True
        return
    ports = example.ports or (40000, 80)
    if example.tcp is not None:
        flags = sum(1 << "FSRPAU".index(letter) for letter in set(example.tcp))
        yield _first_fragment(TCP, _tcp(ports, flags, 0, 0), example.fragment, turn), True
        return
    request = (example.request or "").encode()
    ports, sent = ((ports[0] + turn) % 65536, ports[1]), 1 + len(request)
    for uplink, flags, sequence, acknowledged, data in (
        (True, SYN, 0, 0, b""),
        (False, SYN | ACK, 0, 1, b""),
        (True, ACK, 1, 1, b""),
        (True, PSH | ACK, 1, 1, request),
        (False, ACK, 1, sent, b""),
        (True, FIN | ACK, sent, 1, b""),
        (False, FIN | ACK, 1, sent + 1, b""),
        (True, ACK, sent + 1, 2, b""),
    ):
        segment = _tcp(ports if uplink else ports[::-1], flags, sequence, acknowledged) + data
        yield _ip(*((_PHONE, _SERVER) if uplink else (_SERVER, _PHONE)), TCP, segment), uplink


def _first_fragment(protocol: int, payload: bytes, size: int | None, number: int) -> bytes:
    kept = payload.ljust(size, b"\0")[:size] if size else payload
    return _ip(_PHONE, _SERVER, protocol, kept, number, more=bool(size))


def _ip(
    source: str, target: str, protocol: int, payload: bytes, number: int = 0, more: bool = False
) -> bytes:
    header = struct.pack(
        ">BBHHHBBH", 0x45, 0, 20 + len(payload), number, more << 13, 64, protocol, 0
    )
    return header + IPv4Address(source).packed + IPv4Address(target).packed + payload


def _udp(ports: tuple[int, int], payload: bytes) -> bytes:
    return struct.pack(">HHHH", *ports, 8 + len(payload), 0) + payload


def _tcp(ports: tuple[int, int], flags: int, sequence: int, acknowledged: int) -> bytes:
    numbers = 1000 + sequence, 1000 + acknowledged if flags & ACK else 0
    return struct.pack(">HHIIBBHHH", *ports, *numbers, 0x50, flags, 65535, 0, 0)


def _tunnel(packet: bytes, uplink: bool) -> bytes:
    """With the PDU session container, which tells the direction."""
    body = bytes([0, 0, 0, 0x85, 1, uplink << 4, 9, 0]) + packet
    message = struct.pack(">BBHI", 0x34, G_PDU, len(body), 2 - uplink) + body
    ends = (_RADIO, _GATEWAY) if uplink else (_GATEWAY, _RADIO)
    return _ip(*ends, UDP, _udp((GTP_U_PORT, GTP_U_PORT), message))
