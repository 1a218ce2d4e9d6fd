"""What a packet must have for a rule to match it, as far as that can be told for sure.

Whatever is not understood is left out, so the conditions may be too wide but never too narrow.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture.records import G_PDU, GTP_U_PORT, TCP, UDP
from aegis_suricata.rules.rule import Options, Rule
from aegis_suricata.rules.variables import PORT_GROUPS, expand

Ports = tuple[tuple[int, int], ...]  # ranges, both ends included
Values = NDArray[np.bool_]  # of the 256 that a byte can have, those accepted

ANY_PORT: Ports = ((0, 65535),)
ON_TCP = ("tcp", "tcp-pkt", "tcp-stream", "http", "http1", "http2", "tls", "ssh", "smb", "smtp")

_BYTES = np.arange(256)
_TRANSPORTS = {**dict.fromkeys(ON_TCP, (TCP,)), "udp": (UDP,), "icmp": ()}
# Keywords that match nothing, and those that look at one datagram's payload alone.
_NEUTRAL = {"msg", "sid", "gid", "rev", "priority", "classtype", "metadata", "reference", "target"}
_NEUTRAL |= {"threshold", "detection_filter"}
_MODIFIERS = {"offset", "depth", "startswith", "distance", "within", "nocase", "endswith"}
_PAYLOAD = {"content", "byte_test", "byte_jump", "isdataat", "dsize", "fast_pattern", *_MODIFIERS}
_NUMBER = r"(0x[0-9a-f]+|0|[1-9][0-9]*)"
_BYTE_TEST = re.compile(rf"1,(!?=|[<>]=?),{_NUMBER},{_NUMBER}(?:,bitmask(0x[0-9a-f]{{1,2}}))?")
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    **{"=": operator.eq, "!=": operator.ne, "<": operator.lt},
    **{">": operator.gt, "<=": operator.le, ">=": operator.ge},
}
_GTP_PORT = re.compile(rf"(?<![\d:!]){GTP_U_PORT}(?![\d:])")


class Conditions(NamedTuple):
    """On TCP and UDP packets that are whole."""

    protocols: tuple[int, ...]
    source_ports: Ports
    target_ports: Ports
    flags: int  # TCP flags that must be set
    payload: dict[int, Values]  # by offset

    @property
    def is_per_packet(self) -> bool:
        """Otherwise the rule needs every packet of a flow, both ways."""
        return bool(self.flags or self.payload)


def conditions_of(rule: Rule) -> Conditions:
    header, options = rule.header, rule.options
    protocols = _TRANSPORTS.get(header.protocol, (TCP, UDP))
    if header.protocol == "ftp-data":  # it is recognised by another flow's commands
        return Conditions(protocols, ANY_PORT, ANY_PORT, 0, {})
    if any(name == "fragbits" and re.fullmatch(r"\+?M\+?", value) for name, value in options):
        protocols = ()
    values = dict(options)
    names = {name for name, value in options if (name, value) != ("flow", "stateless")} - _NEUTRAL
    flags, payload = 0, {}
    if header.action in ("alert", "drop") and "by_flow" not in rule.body:
        if header.protocol == "udp" and names <= _PAYLOAD:
            payload = fixed_bytes(options)
        elif header.protocol == "tcp" and names == {"flags"}:
            letters = re.fullmatch(r"([FSRPAU]+)\+?(,\s*\w+)?", values["flags"])
            flags = sum(
                1 << "FSRPAU".index(letter) for letter in {*(letters[1] if letters else "")}
            )
    return Conditions(
        protocols, ports_of(header.source_port), ports_of(header.target_port), flags, payload
    )


def ports_of(group: str) -> Ports:
    items = re.sub(r"[\[\]]", "", expand(group, PORT_GROUPS)).split(",")
    ranges = [re.fullmatch(r"(0|[1-9]\d{0,4})(?::([1-9]\d{0,4}))?", item) for item in items]
    if not all(ranges):
        return ANY_PORT
    return tuple((int(each[1]), int(each[2] or each[1])) for each in ranges if each)


def fixed_bytes(options: Options) -> dict[int, Values]:
    """The values that the payload may have at fixed offsets. Options on other buffers end it."""
    accepted: dict[int, Values] = defaultdict(lambda: np.ones(256, bool))
    contents: list[dict[str, str]] = []
    for name, value in options:
        if name == "content":
            contents.append({name: value})
        elif name in _MODIFIERS and contents:
            contents[-1][name] = value
        elif name == "byte_test" and (test := _BYTE_TEST.fullmatch(value.replace(" ", "").lower())):
            mask = int(test[4] or "0xff", 0) or 0xFF
            shifted = (_BYTES & mask) // (mask & -mask)
            accepted[int(test[3], 0)] &= _COMPARISONS[test[1]](shifted, min(int(test[2], 0), 256))
        elif name not in _PAYLOAD | _NEUTRAL | {"flow", "flowbits"}:
            del contents[-1:]  # this may be a modifier that moves it to another buffer
            break
    for content in contents:
        pattern, offset = _pattern(content.pop("content")), content.pop("offset", "0")
        pinned = content in ({"depth": str(len(pattern))}, {"startswith": ""})
        if pinned and re.fullmatch(r"0|[1-9]\d*", offset):
            for at, byte in enumerate(pattern, int(offset)):
                accepted[at] &= np.equal(_BYTES, byte)
    return dict(accepted)


def _pattern(content: str) -> bytes:
    if not re.fullmatch(r'"([A-Za-z0-9 /._-]|\|( *[0-9a-fA-F]{2})+ *\|)+"', content):
        return b""
    parts = enumerate(content[1:-1].split("|"))
    return b"".join(bytes.fromhex(part) if odd % 2 else part.encode() for odd, part in parts)


def is_about_tunnels(rule: Rule) -> bool:
    """Whether it should also see the outer packets that carry subscribers' traffic."""
    if rule.view:
        return rule.view == "outer"
    if any(_GTP_PORT.search(port) for port in rule.header[3::3] if not port.startswith("!")):
        return True
    if rule.header.protocol != "udp" or "gtp" not in rule.body.lower():
        return False
    message_type = fixed_bytes(rule.options).get(1)
    return message_type is not None and np.flatnonzero(message_type).tolist() == [G_PDU]
