"""Write packets as the records of an Ethernet capture, in one pass."""

from typing import Any

import numpy as np
from numba import njit

from simulator.addresses import FIRST_IPV6
from simulator.dice import Array
from simulator.wire import tables as t
from simulator.wire.payloads import FILL_SPAN
from simulator.wire.stacks import LINUX, RANDOM_IDENT, ZERO_IDENT, scatter, scramble, stack_index

STYLE = np.dtype(
    [
        ("epoch", "i8"),  # the capture's start, in microseconds
        ("mtu", "i8"),  # longer outer packets are cut in two
        ("container", "i8", 2),  # the PDU session container: in downlink, in uplink
        ("qfi", "i8"),
        ("numbered", "i8"),  # G-PDUs carry sequence numbers
        ("checksummed", "i8"),  # GTP-U has UDP checksums
        ("spread_ports", "i8"),  # the outer source port is a hash of the inner flow
    ]
)
"""How one network frames its traffic."""

MOST_OVERHEAD = 256
"""A packet's records are at most this much longer than its payload."""

_wide: Any = np.int64  # narrow unsigned fields would overflow, or mix with signed ones to floats
_LINK = 16 + 14  # the record header and Ethernet
_TIMESTAMPS = "080a" + "00" * 8
_LAYOUTS = [  # those of stacks.py, then the options of every later segment with timestamps
    "",
    "02040000",
    "02040000 01 030300 0101 0402",
    f"02040000 0402 {_TIMESTAMPS} 01 030300",
    f"02040000 01 030300 0101 {_TIMESTAMPS} 0402 0000",
    f"0101 {_TIMESTAMPS}",
]
_OPTION_SIZES = np.array([len(bytes.fromhex(layout)) for layout in _LAYOUTS])
_OPTIONS = np.array([list(bytes.fromhex(layout).ljust(24, b"\0")) for layout in _LAYOUTS], "u1")
_ICMP_TYPES = np.array([[0x0800, 0, 0x0303, 0x0B00], [0x8000, 0x8100, 0x0104, 0x0300]])


@njit(cache=True, nogil=True)
def render(
    packets: Array,
    payloads: Array,
    stacks: Array,
    style: Any,
    counters: Array,
    out: Array,
    frames: Array,
) -> int:
    """Fill `out` and return its used length; `frames` gets the number of frames per packet."""
    at = 0
    for index in range(len(packets)):
        row, start = packets[index], at + _LINK
        time = style["epoch"] + int(row["time"] * 1e6)
        tunnelled = row["outer_source"] != 0
        inner = start + 28 + _gtp_size(row, style) if tunnelled else start
        end = _datagram(out, inner, row, payloads, counters)
        frames[index] = 1
        if tunnelled:
            _tunnel(out, start, end, row, stacks, style, counters)
            if end - start > style["mtu"]:
                cut = start + 20 + (style["mtu"] - 20) // 8 * 8
                _split(out, start, cut, end)
                _link(out, at, cut, time)
                at, end, frames[index] = cut, end + _LINK + 20, 2
        elif row["protocol"] == t.UDP and row["target_port"] == t.GTPU_PORT:
            whole_ipv4 = out[start] == 0x45 and not row["fragment"] & ~t.DONT_FRAGMENT
            if whole_ipv4 and not style["checksummed"]:
                _put(out, start + 26, 2, 0)
        _link(out, at, end, time)
        at = end
    return at


@njit(cache=True, inline="always")
def _put(out: Array, at: int, size: int, value: int) -> None:
    for index in range(size):
        out[at + index] = (_wide(value) >> 8 * (size - 1 - index)) & 0xFF


@njit(cache=True)
def _copy(target: Array, source: Array) -> None:
    # Several times faster than slice assignment, which allows for overlap and broadcasting.
    for index in range(len(source)):
        target[index] = source[index]


@njit(cache=True)
def _sum(data: Array) -> int:
    """Add up big-endian 16-bit words."""
    high = low = 0
    for index in range(len(data) // 2):
        high += data[2 * index]
        low += data[2 * index + 1]
    if len(data) % 2:
        high += data[-1]
    return (high << 8) + low


@njit(cache=True)
def _seal(out: Array, field: int, start: int, end: int, pseudo_header: int) -> None:
    """Write the internet checksum of out[start:end] into its field."""
    _put(out, field, 2, 0)
    checksum = -(pseudo_header + _sum(out[start:end])) % 0xFFFF
    is_udp = field == start + 6  # where zero would mean that there is no checksum
    _put(out, field, 2, 0xFFFF if is_udp and not checksum else checksum)


@njit(cache=True)
def _next(counters: Array, key: int) -> int:
    slot = scatter(key)
    counters[slot] += 1
    return int(counters[slot])


@njit(cache=True)
def _link(out: Array, at: int, end: int, time: int) -> None:
    size = end - at - 16
    for index, value in enumerate((time // 1_000_000, time % 1_000_000, size, size)):
        for byte in range(4):
            out[at + 4 * index + byte] = (value >> 8 * byte) & 0xFF
    _put(out, at + 16, 6, 0x02005E100001)
    _put(out, at + 22, 6, 0x02005E100002)
    _put(out, at + 28, 2, 0x86DD if out[at + _LINK] >> 4 == 6 else 0x0800)


@njit(cache=True)
def _ip(
    out: Array,
    at: int,
    end: int,
    source: int,
    target: int,
    protocol: int,
    ttl: int,
    ident: int,
    fragment: int,
) -> int:
    """Write an IP header and return the sum of its addresses."""
    if source < FIRST_IPV6:
        _put(out, at, 4, 0x4500 << 16 | end - at)
        _put(out, at + 4, 6, ident << 32 | fragment << 16 | ttl << 8 | protocol)
        _put(out, at + 12, 8, source << 32 | target)
        _seal(out, at + 10, at, at + 20, 0)
        return _sum(out[at + 12 : at + 20])
    if fragment & ~t.DONT_FRAGMENT:
        _put(out, at + 40, 4, protocol << 24 | (fragment & 0x1FFF) << 3 | fragment >> 13)
        _put(out, at + 44, 4, ident * 0x9E3779B1)
        protocol = 44
    _put(out, at, 8, 6 << 60 | (end - at - 40) << 16 | protocol << 8 | ttl)
    for index, address in enumerate((source, target)):
        _put(out, at + 8 + 16 * index, 8, address & ~0xFF)
        _put(out, at + 16 + 16 * index, 8, scramble(address))
    return _sum(out[at + 8 : at + 40])


@njit(cache=True)
def _datagram(out: Array, at: int, row: Any, payloads: Array, counters: Array) -> int:
    """Write a whole IP packet and return its end."""
    protocol, ipv6 = _wide(row["protocol"]), int(row["source"] >= FIRST_IPV6)
    if protocol == t.VERBATIM:
        return _payload(out, at, row, payloads)
    start, field = at + 20 + 20 * ipv6, 0
    if row["fragment"] & ~t.DONT_FRAGMENT:
        end = _payload(out, start + 8 * ipv6, row, payloads)
    elif protocol == t.TCP:
        end, field = _payload(out, _tcp(out, start, row), row, payloads), 16
    elif protocol == t.UDP:
        end, field = _payload(out, start + 8, row, payloads), 6
        _udp(out, start, end, _wide(row["source_port"]), _wide(row["target_port"]))
    elif protocol == t.ICMP:
        end, field = _icmp(out, start, row, payloads, ipv6), 2
        protocol = 58 if ipv6 else t.ICMP
    else:
        end = _payload(out, start, row, payloads)
    ident = _next(counters, row["source"]) if row["ident"] < 0 else _wide(row["ident"])
    ttl, fragment = _wide(row["ttl"]), _wide(row["fragment"])
    addresses = _ip(out, at, end, row["source"], row["target"], protocol, ttl, ident, fragment)
    if field:
        pseudo_header = 0 if protocol == t.ICMP else addresses + protocol + end - start
        _seal(out, start + field, start, end, pseudo_header)
    return end


@njit(cache=True)
def _payload(out: Array, at: int, row: Any, payloads: Array) -> int:
    text, known, end = row["text"] >> 16, row["text"] & 0xFFFF, at + _wide(row["size"])
    _copy(out[at:end], payloads[text : text + known])
    at += known
    # The fill follows from the sequence number, so that a retransmission repeats the same bytes.
    fill = scatter(_wide(row["source_port"] ^ row["target_port"])) * 8 + _wide(row["seq"])
    fill = fill % (FILL_SPAN - 0x10000) + _wide(row["fill"]) % t.TLS * FILL_SPAN
    _copy(out[at:end], payloads[fill : fill + end - at])
    if row["fill"] == t.TLS and end - at > 5:
        _put(out, at, 5, 0x170303 << 16 | end - at - 5)
    return int(end)


@njit(cache=True)
def _udp(out: Array, at: int, end: int, source_port: int, target_port: int) -> None:
    _put(out, at, 8, source_port << 48 | target_port << 32 | (end - at) << 16)


@njit(cache=True)
def _tcp(out: Array, at: int, row: Any) -> int:
    layout = _wide(row["options"])
    if layout == LINUX and not row["flags"] & t.SYN:
        layout = len(_OPTIONS) - 1
    size = 20 + _OPTION_SIZES[layout]
    _put(out, at, 2, row["source_port"])
    _put(out, at + 2, 2, row["target_port"])
    _put(out, at + 4, 4, row["seq"])
    _put(out, at + 8, 4, row["ack"])
    out[at + 12], out[at + 13] = size << 2, row["flags"]
    _put(out, at + 14, 6, _wide(row["window"]) << 32)
    end, at = at + size, at + 20
    for index in range(size - 20):
        out[at + index] = _OPTIONS[layout, index]
    while at < end:
        if out[at] == 2:
            _put(out, at + 2, 2, row["mss"])
        elif out[at] == 3:
            out[at + 2] = row["scale"]
        elif out[at] == 8:
            _put(out, at + 2, 4, row["clock"])
            _put(out, at + 6, 4, row["echoed_clock"])
        at += out[at + 1] if out[at] > 1 else 1
    return int(end)


@njit(cache=True)
def _icmp(out: Array, at: int, row: Any, payloads: Array, ipv6: int) -> int:
    _put(out, at, 8, _ICMP_TYPES[ipv6, row["flags"]] << 48)
    if not row["quoted"]:
        _put(out, at + 4, 2, row["source_port"])
        _put(out, at + 6, 2, row["seq"])
        return _payload(out, at + 8, row, payloads)
    # An error quotes the headers of the datagram that it answers, whose payload had `size` bytes.
    quote = at + 28 + 20 * ipv6
    end = quote + 8 + _wide(row["size"])
    ttl = 1 if row["flags"] == t.TIME_EXCEEDED else 52
    _ip(out, at + 8, end, row["target"], row["quoted"], t.UDP, ttl, 0, 0)
    _udp(out, quote, end, _wide(row["target_port"]), _wide(row["source_port"]))
    return quote + 8


@njit(cache=True)
def _gtp_size(row: Any, style: Any) -> int:
    if style["container"][row["uplink"]]:
        return 16
    return 12 if style["numbered"] else 8


@njit(cache=True)
def _tunnel(
    out: Array, at: int, end: int, row: Any, stacks: Array, style: Any, counters: Array
) -> None:
    """Write the outer IP, UDP and GTP-U headers."""
    source, target = _wide(row["outer_source"]), _wide(row["outer_target"])
    udp, gtp, size = at + 20, at + 28, _gtp_size(row, style)
    flags = 0x30 | 4 * (size == 16) | 2 * style["numbered"]
    _put(out, gtp, 4, flags << 24 | 0xFF << 16 | end - gtp - 8)
    _put(out, gtp + 4, 4, row["teid"])
    if size > 8:
        number = _next(counters, target << 32 | _wide(row["teid"])) * style["numbered"]
        _put(out, gtp + 8, 4, number << 16 | 0x85 * (size == 16))
    if size == 16:
        _put(out, gtp + 12, 4, 1 << 24 | _wide(row["uplink"]) << 20 | style["qfi"] << 8)
    port = t.GTPU_PORT
    if style["spread_ports"]:
        port = 0xC000 | scatter(row["target"] + _wide(row["source_port"]))
    _udp(out, udp, end, port, t.GTPU_PORT)
    stack = stacks[stack_index(source)]
    ident, fragment = _next(counters, source), t.DONT_FRAGMENT * stack["df"]
    if stack["ident"] == RANDOM_IDENT:
        ident = ident * 40503 & 0xFFFF
    elif stack["ident"] == ZERO_IDENT and end - at <= style["mtu"]:
        ident = 0
    ttl = stack["ttl"] - stack["hops"]
    addresses = _ip(out, at, end, source, target, t.UDP, ttl, ident, fragment)
    if style["checksummed"]:
        _seal(out, udp + 6, udp, end, addresses + t.UDP + end - udp)


@njit(cache=True)
def _split(out: Array, start: int, cut: int, end: int) -> None:
    """Cut an IPv4 packet in two, leaving room for the second one's link headers."""
    second = cut + _LINK
    _copy(out[second + 20 :], out[cut:end].copy())
    _copy(out[second:], out[start : start + 20])
    for at, size, fragment in (
        (start, cut - start, t.MORE_FRAGMENTS),
        (second, 20 + end - cut, (cut - start - 20) // 8),
    ):
        _put(out, at + 2, 2, size)
        _put(out, at + 6, 2, fragment)
        _seal(out, at + 10, at, at + 20, 0)
