"""Build IP packets and GTP-U messages as bytes."""

import socket
import struct

ICMP, TCP, UDP, ESP, SCTP = 1, 6, 17, 50, 132
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
GTP_U, GTP_C, PFCP = 2152, 2123, 8805
DOWNLINK, UPLINK = 0, 1


def packed(address: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def checksum(data: bytes) -> bytes:
    return (0xFFFF - int.from_bytes(data + b"\0" * (len(data) % 2)) % 0xFFFF).to_bytes(2)


def ip(source: str, target: str, protocol: int, body: bytes) -> bytes:
    """An IPv4 or IPv6 packet. Its identification follows from its body."""
    ends = packed(source) + packed(target)
    if ":" in source:
        return struct.pack("!IHBB", 6 << 28, len(body), protocol, 64) + ends + body
    identification = int.from_bytes(body) % 65521
    head = struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(body), identification, 0, 64, protocol, 0)
    return patched(head + ends + body, 0, b"")


def patched(packet: bytes, at: int, value: bytes) -> bytes:
    """Overwrite part of a 20-byte IPv4 header, and correct its checksum."""
    head = bytearray(packet[:20])
    head[at : at + len(value)] = value
    head[10:12] = b"\0\0"
    head[10:12] = checksum(bytes(head))
    return bytes(head) + packet[20:]


def _summed(source: str, target: str, protocol: int, body: bytes, at: int) -> bytes:
    pseudo = packed(source) + packed(target) + struct.pack("!HH", protocol, len(body))
    return ip(source, target, protocol, body[:at] + checksum(pseudo + body) + body[at + 2 :])


def udp(source: str, target: str, source_port: int, port: int, data: bytes) -> bytes:
    head = struct.pack("!HHHH", source_port, port, 8 + len(data), 0)
    return _summed(source, target, UDP, head + data, 6)


def tcp(
    source: str,
    target: str,
    source_port: int,
    port: int,
    flags: int,
    seq: int = 1,
    ack: int = 0,
    data: bytes = b"",
    window: int = 64240,
) -> bytes:
    head = struct.pack("!HHIIBBHHH", source_port, port, seq, ack, 0x50, flags, window, 0, 0)
    return _summed(source, target, TCP, head + data, 16)


def ping(source: str, target: str, number: int, size: int = 56, reply: bool = False) -> bytes:
    kind, rest = bytes([0 if reply else 8, 0]), struct.pack("!HH", 1, number & 0xFFFF) + bytes(size)
    return ip(source, target, ICMP, kind + checksum(kind + rest) + rest)


def fragment(packet: bytes, start: int, stop: int | None = None) -> bytes:
    """The fragment that carries these bytes of an IPv4 packet's body; the last if no `stop`."""
    body = packet[20:][start:stop]
    place = start // 8 | (0 if stop is None else 0x2000)
    fields = (20 + len(body)).to_bytes(2) + packet[4:6] + place.to_bytes(2)
    return patched(packet[:20] + body, 2, fields)


def gtpu(teid: int, body: bytes, container: int | None = None, kind: int = 255) -> bytes:
    """`container` is the PDU session container's type, if there is to be one."""
    if container is not None:
        body = bytes([0, 0, 0, 0x85, 1, container << 4, 9, 0]) + body
    return struct.pack("!BBHI", 0x30 if container is None else 0x34, kind, len(body), teid) + body


def error_indication(teid: int, receiver: str) -> bytes:
    address = packed(receiver)
    body = bytes(4) + struct.pack("!BIBH", 16, teid, 133, len(address)) + address
    return struct.pack("!BBHI", 0x32, 26, len(body), 0) + body


def carried(sender: str, receiver: str, message: bytes, source_port: int = GTP_U) -> bytes:
    return udp(sender, receiver, source_port, GTP_U, message)


def ethernet(packet: bytes) -> bytes:
    kind = b"\x86\xdd" if packet[0] >> 4 == 6 else b"\x08\x00"
    return bytes.fromhex("020000000001020000000002") + kind + packet
