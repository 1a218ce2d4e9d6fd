"""Find the frames in pcap and pcapng bytes.

Each scanner fills `frames` from `data[at:]` and returns (frames found, where it stopped, error).
"""

import numpy as np

from aegis_core.capture.records import NO_TIME, NOT_A_PACKET, SECOND
from aegis_core.kernels import Bytes, Record, Records, be16, be32, inline, kernel, u8

LARGEST_PACKET = 1 << 20
LARGEST_BLOCK = 16 << 20
MOST_INTERFACES = 1 << 16

_RECORD_LENGTH, _BLOCK_LENGTH, _SECTION, _INTERFACE, _INTERFACES, _VERSION = range(1, 7)
ERRORS = {
    _RECORD_LENGTH: "impossible record length",
    _BLOCK_LENGTH: "impossible block length",
    _SECTION: "unreadable section header",
    _INTERFACE: "a packet names an interface that was not described",
    _VERSION: "a section is not of pcapng version 1",
    _INTERFACES: f"more than {MOST_INTERFACES} interfaces",
}

SECTION = np.dtype([("big_endian", "?"), ("interfaces", "i8")], align=True)
INTERFACE = np.dtype([("link", "i8"), ("snap", "i8"), ("ticks", "i8"), ("epoch", "i8")])

_SECTION_HEADER, _DESCRIPTION, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_NUMBERED = (9, 0x204, 0x216, 0x221, 0xBAD, 0x40000BAD)  # journal, system call and custom blocks
_LATEST = 9_000_000_000  # seconds; 64 bits of nanoseconds end soon after


@inline
def _u16(data: Bytes, at: int, big_endian: bool) -> int:
    return be16(data, at) if big_endian else u8(data, at) | u8(data, at + 1) << 8


@inline
def _u32(data: Bytes, at: int, big_endian: bool) -> int:
    return be32(data, at) if big_endian else _u16(data, at, False) | _u16(data, at + 2, False) << 16


@inline
def _describe(frame: Record, offset: int, captured: int, wire: int, link: int, time: int) -> None:
    frame.offset = offset
    frame.captured = captured
    frame.wire = max(wire, captured)
    frame.link = link
    frame.time = time


@kernel
def scan_pcap(
    data: Bytes, at: int, frames: Records, big_endian: bool, tick: int, link: int
) -> tuple[int, int, int]:
    count = 0
    while count < len(frames) and at + 16 <= len(data):
        captured = _u32(data, at + 8, big_endian)
        if captured > LARGEST_PACKET:
            return count, at, _RECORD_LENGTH
        if at + 16 + captured > len(data):
            break
        time = _u32(data, at, big_endian) * SECOND + _u32(data, at + 4, big_endian) * tick
        _describe(frames[count], at + 16, captured, _u32(data, at + 12, big_endian), link, time)
        count += 1
        at += 16 + captured
    return count, at, 0


@kernel
def scan_pcapng(
    data: Bytes, at: int, frames: Records, sections: Records, interfaces: Records
) -> tuple[int, int, int]:
    section = sections[0]
    count = 0
    while count < len(frames) and at + 12 <= len(data):
        kind = _u32(data, at, section.big_endian)
        if kind == _SECTION_HEADER:
            order = be32(data, at + 8)
            if order not in (0x1A2B3C4D, 0x4D3C2B1A):
                return count, at, _SECTION
            section.big_endian = order == 0x1A2B3C4D
            section.interfaces = 0
            if at + 14 <= len(data) and _u16(data, at + 12, section.big_endian) != 1:
                return count, at, _VERSION
        size = _u32(data, at + 4, section.big_endian) + 3 & ~3
        if not 12 <= size <= LARGEST_BLOCK:
            return count, at, _BLOCK_LENGTH
        if at + size > len(data):
            break
        body, stop = at + 8, at + size - 4
        if _u32(data, stop, section.big_endian) + 3 & ~3 != size:
            return count, at, _BLOCK_LENGTH

        error = 0
        if kind in (_PACKET, _OLD_PACKET, _SIMPLE_PACKET):
            error = _read_packet(data, body, stop, kind, section, interfaces, frames[count])
            count += error == 0
        elif kind == _DESCRIPTION:
            error = _read_interface(data, body, stop, section, interfaces)
        elif kind in _NUMBERED:
            _describe(frames[count], body, 0, 0, NOT_A_PACKET, NO_TIME)
            count += 1
        if error:
            return count, at, error
        at += size
    return count, at, 0


@inline
def _read_interface(data: Bytes, at: int, stop: int, section: Record, interfaces: Records) -> int:
    if at + 8 > stop:
        return _BLOCK_LENGTH
    if section.interfaces == len(interfaces):
        return _INTERFACES
    big_endian = section.big_endian
    interface = interfaces[section.interfaces]
    section.interfaces += 1
    interface.link = _u16(data, at, big_endian)
    interface.snap = _u32(data, at + 4, big_endian)
    interface.ticks = 1_000_000
    interface.epoch = 0
    at += 8
    while at + 4 <= stop:
        option, size = _u16(data, at, big_endian), _u16(data, at + 2, big_endian)
        at += 4
        if option == 0 or at + size > stop:
            break
        if option == 9 and size == 1:  # if_tsresol
            power = u8(data, at)
            interface.ticks = 1 << min(power - 128, 62) if power >= 128 else 10 ** min(power, 18)
        elif option == 14 and size == 8:  # if_tsoffset
            first, second = _u32(data, at, big_endian), _u32(data, at + 4, big_endian)
            epoch = first << 32 | second if big_endian else second << 32 | first
            interface.epoch = max(-_LATEST, min(epoch, _LATEST))
        at += size + 3 & ~3
    return 0


@inline
def _read_packet(
    data: Bytes, at: int, stop: int, kind: int, section: Record, interfaces: Records, frame: Record
) -> int:
    big_endian = section.big_endian
    start = at + (4 if kind == _SIMPLE_PACKET else 20)
    if start > stop:
        return _BLOCK_LENGTH
    number = 0
    if kind != _SIMPLE_PACKET:
        number = _u32(data, at, big_endian) if kind == _PACKET else _u16(data, at, big_endian)
    if number >= section.interfaces:
        return _INTERFACE
    interface = interfaces[number]
    wire = _u32(data, start - 4, big_endian)
    if kind == _SIMPLE_PACKET:
        captured, time = min(wire, stop - start, interface.snap or wire), NO_TIME
    else:
        captured = _u32(data, at + 12, big_endian)
        stamp = _u32(data, at + 4, big_endian) << 32 | _u32(data, at + 8, big_endian)
        time = _nanoseconds(stamp, interface)
    if captured > min(stop - start, LARGEST_PACKET):
        return _RECORD_LENGTH
    _describe(frame, start, captured, wire, interface.link, time)
    return 0


@inline
def _nanoseconds(stamp: int, interface: Record) -> int:
    ticks = np.uint64(interface.ticks)
    whole = np.int64(min(np.uint64(stamp) // ticks, np.uint64(2 * _LATEST))) + interface.epoch
    rest = np.int64(np.uint64(stamp) % ticks)
    fraction = rest * SECOND // interface.ticks if ticks <= SECOND else int(rest / ticks * SECOND)
    return int(max(0, min(whole, _LATEST)) * SECOND + fraction)
