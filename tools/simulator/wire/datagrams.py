"""Single datagrams as bytes, for traffic that cuts them up, nests them or breaks them."""

import struct

from simulator.addresses import packed
from simulator.wire.tables import MORE_FRAGMENTS, UDP


def _checksum(data: bytes) -> bytes:
    # 2**16 is 1 modulo 0xFFFF, so the remainder of the whole is the sum of its words.
    return (0xFFFF - int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF).to_bytes(2)


def udp(source: int, target: int, ports: tuple[int, int], payload: bytes) -> bytes:
    header = struct.pack("!HHH", *ports, 8 + len(payload))
    pseudo_header = packed(source) + packed(target) + struct.pack("!HH", UDP, 8 + len(payload))
    return header + _checksum(pseudo_header + header + payload) + payload


def ipv4(
    source: int, target: int, ident: int, datagram: bytes, words: int = 5, size: int | None = None
) -> bytes:
    """Wrap a UDP datagram. `words` and `size` are the lengths that the header claims."""
    size = 20 + len(datagram) if size is None else size
    header = struct.pack("!BxHHHBB", 0x40 | words, size, ident, 0, 64, UDP)
    addresses = packed(source) + packed(target)
    return header + _checksum(header + addresses) + addresses + datagram


def router_solicitation(address: int) -> bytes:
    """Build the IPv6 packet that a host sends from its link-local address when it attaches."""
    addresses = b"\xfe\x80" + bytes(6) + packed(address)[8:] + b"\xff\x02" + (2).to_bytes(14)
    checksum = _checksum(addresses + struct.pack("!HHBx", 8, 58, 133))
    return struct.pack("!IHBB", 6 << 28, 8, 58, 255) + addresses + b"\x85\0" + checksum + bytes(4)


def fragment(datagram: bytes, start: int, end: int) -> tuple[int, bytes]:
    """Return the IP fragment field and the payload for a part of a datagram."""
    return start // 8 | MORE_FRAGMENTS * (end < len(datagram)), datagram[start:end]


def fragments(datagram: bytes, size: int) -> list[tuple[int, bytes]]:
    return [fragment(datagram, start, start + size) for start in range(0, len(datagram), size)]
