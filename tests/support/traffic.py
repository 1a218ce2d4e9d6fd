"""Build packets with scapy, and write them to files."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Packet, Raw

RADIO, GATEWAY = "192.0.2.1", "192.0.2.2"
PHONE, SERVER = "10.45.0.2", "198.51.100.7"
START = 1_700_000_000
MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}  # given, so scapy asks no network


def ethernet(packet: Packet) -> Packet:
    return Ether(**MACS) / packet


def datagram(payload: bytes = b"hello", src: str = PHONE, dst: str = SERVER, **ip: int) -> Packet:
    return IP(src=src, dst=dst, **ip) / UDP(sport=40000, dport=7000) / Raw(payload)


def gtp_u(inner: Packet | bytes, teid: int = 1, kind: int = 255, flags: int = 0x30) -> Packet:
    """A GTP-U message in UDP. With optional fields in `flags`, `inner` must start with them."""
    body = bytes(inner)
    header = struct.pack(">BBHI", flags, kind, len(body), teid)
    return UDP(sport=2152, dport=2152) / Raw(header + body)


def tunnel(inner: Packet | bytes, teid: int = 1, src: str = RADIO, dst: str = GATEWAY) -> Packet:
    return IP(src=src, dst=dst) / gtp_u(inner, teid)


def through_n3(inner: Packet | bytes, uplink: bool, teid: int = 1) -> Packet:
    """With the PDU session container that tells its direction. Downlink TEIDs are 100 higher."""
    options = bytes([0, 0, 0, 0x85, 1, uplink << 4, 9, 0])
    ends = IP(src=RADIO, dst=GATEWAY) if uplink else IP(src=GATEWAY, dst=RADIO)
    return ends / gtp_u(options + bytes(inner), teid if uplink else teid + 100, flags=0x34)


def conversation(
    parts: Sequence[bytes], client: str = PHONE, first: int = 1000, acknowledged: bool = True
) -> list[Packet]:
    """A TCP handshake, then a segment from the client for each part, and perhaps its ACK."""

    def up(flags: str, seq: int, ack: int) -> Packet:
        ports = TCP(sport=40000, dport=7000, flags=flags, seq=seq, ack=ack)
        return IP(src=client, dst=SERVER) / ports

    def down(flags: str, seq: int, ack: int) -> Packet:
        ports = TCP(sport=7000, dport=40000, flags=flags, seq=seq, ack=ack)
        return IP(src=SERVER, dst=client) / ports

    sent, theirs = first + 1, first + 5001
    packets = [up("S", first, 0), down("SA", theirs - 1, sent), up("A", sent, theirs)]
    for part in parts:
        packets.append(up("PA", sent, theirs) / Raw(part))
        sent += len(part)
        packets += [down("A", theirs, sent)] * acknowledged
    return packets


def pcap(
    frames: Iterable[Packet | bytes],
    link: int = 1,
    *,
    order: str = "<",
    nanoseconds: bool = False,
    snap: int = 65535,
    times: Sequence[int] | None = None,
) -> bytes:
    """`times` are nanoseconds since START. Without them, frames are 20 ms apart."""
    magic, tick = (0xA1B23C4D, 1) if nanoseconds else (0xA1B2C3D4, 1000)
    parts = [struct.pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, snap, link)]
    for number, frame in enumerate(map(bytes, frames)):
        whole, rest = divmod(times[number] if times else number * 20_000_000, 10**9)
        sizes = len(frame[:snap]), len(frame)
        parts += [struct.pack(f"{order}IIII", START + whole, rest // tick, *sizes), frame[:snap]]
    return b"".join(parts)


def write_ip(
    path: Path, packets: Iterable[Packet | bytes], times: Sequence[int] | None = None
) -> Path:
    path.write_bytes(pcap(packets, 101, times=times))
    return path
