"""Step over link headers, tags and mirror wrappers to the IP packet.

A step takes a position and the type of what is there, and returns the next pair. The types are
EtherTypes, and the negative values below.
"""

from aegis_core.capture.records import GRE, UDP
from aegis_core.kernels import Bytes, Record, be16, inline, u8

IPV4, IPV6, ETHERNET = 0x0800, 0x86DD, 0x6558
ANY_IP, CUT, OTHER, UNSUPPORTED = -1, -2, -3, -4

_NULL, _ETHERNET, _LOOP, _SLL, _SLL2 = 0, 1, 108, 113, 276
_RAW = (12, 14, 101, 228, 229)
SUPPORTED_LINKS = (_NULL, _ETHERNET, _LOOP, _SLL, _SLL2, *_RAW)

_VLAN = (0x8100, 0x88A8, 0x9100)
_MPLS = (0x8847, 0x8848)
_PPPOE, _ERSPAN, _ERSPAN_III = 0x8864, 0x88BE, 0x22EB
_VXLAN_PORT, _GENEVE_PORT, _IP_IN_IP, _IPV6_IN_IP = 4789, 6081, 4, 41


@inline
def enter_link(data: Bytes, at: int, stop: int, link: int) -> tuple[int, int]:
    if link == _ETHERNET:
        return at, ETHERNET
    if link in _RAW:
        return at, ANY_IP
    if link in (_NULL, _LOOP):
        return at + 4, ANY_IP
    if link == _SLL:
        return _typed(data, at + 14, at + 16, stop)
    if link == _SLL2:
        return _typed(data, at, at + 20, stop)
    return at, UNSUPPORTED


@inline
def _typed(data: Bytes, type_at: int, following: int, stop: int) -> tuple[int, int]:
    return following, be16(data, type_at) if following <= stop else CUT


@inline
def step(data: Bytes, at: int, stop: int, kind: int) -> tuple[int, int]:
    if kind == ETHERNET:
        return _typed(data, at + 12, at + 14, stop)
    if kind in _VLAN:
        return _typed(data, at + 2, at + 4, stop)
    if kind in _MPLS:
        if at + 5 > stop:
            return at, CUT
        if not u8(data, at + 2) & 1:
            return at + 4, kind
        # Below the last label is IP, or a pseudowire's control word and then Ethernet.
        return (at + 4, ANY_IP) if u8(data, at + 4) >> 4 else (at + 8, ETHERNET)
    if kind == _PPPOE:
        following, protocol = _typed(data, at + 6, at + 8, stop)
        return following, ANY_IP if protocol in (0x21, 0x57) else OTHER
    if kind == ANY_IP:
        if at >= stop:
            return at, CUT
        version = u8(data, at) >> 4
        return at, IPV4 if version == 4 else IPV6 if version == 6 else OTHER
    return at, OTHER


@inline
def enter_mirror(data: Bytes, layer: Record) -> tuple[int, int]:
    """What a GRE, ERSPAN, VXLAN, Geneve or IP-in-IP packet carries; OTHER if it is none."""
    at, stop = layer.payload, layer.payload_stop
    if at + 20 > stop:
        return at, OTHER
    if layer.protocol == UDP:
        if layer.target_port == _VXLAN_PORT and u8(data, at) & 0x7F == 8:  # 0x80: group policy
            return at + 8, ETHERNET
        if layer.target_port == _GENEVE_PORT and u8(data, at) >> 6 == 0:
            return at + 8 + 4 * (u8(data, at) & 0x3F), be16(data, at + 2)
    elif layer.protocol in (_IP_IN_IP, _IPV6_IN_IP):
        return at, ANY_IP
    elif layer.protocol == GRE and u8(data, at + 1) & 7 == 0:
        flags, kind = u8(data, at), be16(data, at + 2)
        numbered = flags >> 4 & 1
        at += 4 + 4 * ((flags >> 7) + (flags >> 5 & 1) + numbered)
        if kind == _ERSPAN:  # type II has a sequence number and a header; type I has neither
            return at + 8 * numbered, ETHERNET
        if kind == _ERSPAN_III:
            return (
                (at + 12 + 8 * (u8(data, at + 11) & 1), ETHERNET) if at + 12 <= stop else (at, CUT)
            )
        return at, kind
    return at, OTHER
