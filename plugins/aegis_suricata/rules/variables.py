"""The variables that rules use, and how $HOME_NET comes to hold every subscriber.

Suricata fixes its variables when it loads the rules, long before most subscribers are seen. So
addresses that depend on $HOME_NET are widened for Suricata, and each alert is checked afterwards.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
_SERVERS = ("HTTP", "SMTP", "SQL", "DNS", "TELNET", "DC")
_INSIDE = (
    *(f"{service}_SERVERS" for service in _SERVERS),
    *(f"{kind}_{end}" for kind in ("DNP3", "MODBUS", "ENIP") for end in ("CLIENT", "SERVER")),
)
_OUTSIDE = ("EXTERNAL_NET", "AIM_SERVERS")
ADDRESS_GROUPS = {**dict.fromkeys(_INSIDE, "$HOME_NET"), **dict.fromkeys(_OUTSIDE, "!$HOME_NET")}
PORT_GROUPS = {
    "HTTP_PORTS": "80",
    "SHELLCODE_PORTS": "!80",
    "ORACLE_PORTS": "1521",
    "SSH_PORTS": "22",
    "DNP3_PORTS": "20000",
    "MODBUS_PORTS": "502",
    "FILE_DATA_PORTS": "[$HTTP_PORTS,110,143]",
    "FTP_PORTS": "21",
    "GENEVE_PORTS": "6081",
    "VXLAN_PORTS": "4789",
    "TEREDO_PORTS": "3544",
    "SIP_PORTS": "[5060,5061]",
}
_STOCK = {**ADDRESS_GROUPS, **PORT_GROUPS}
_VARIABLE = re.compile(r"\$(\w+)")
_LONGEST, _DEEPEST = 8000, 16
# A rule with no options fires once a flow, but on every packet if it negates an address.
_ANY_BY_NEGATION = "![240.0.0.1,100::1]"  # no host has these; a negation holds for one family only

Accepts = Callable[[IPv4Address | IPv6Address, bool], bool]  # an address, and whether it is home


def _as_text(value: Any) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return "".join(text.split())


Variables = dict[
    Annotated[str, Field(pattern=r"^\w+$")],
    Annotated[str, BeforeValidator(_as_text), Field(pattern=r"^[\w.:/!$,\[\]-]+$")],
]


def expand(group: str, chosen: Mapping[str, str]) -> str:
    """Spell out the variables that a pack or profile chose, so that each pack keeps its own."""

    def value(match: re.Match[str]) -> str:
        text = chosen.get(match[1]) or _STOCK.get(match[1], "")
        if match[1] not in chosen and chosen.keys().isdisjoint(_VARIABLE.findall(text)):
            return match[0]
        return f"[{text}]" if "," in text or "!" in text else text

    for _ in range(_DEEPEST):
        group, before = _VARIABLE.sub(value, group), group
        if len(group) > _LONGEST:
            break
        if group == before:
            return group
    raise ValueError("its variables refer to themselves, or grow too long")


def widened(addresses: str) -> str:
    if not home_test(addresses):
        return addresses
    return _ANY_BY_NEGATION if "!" in expand(addresses, ADDRESS_GROUPS) else "any"


@lru_cache(1 << 12)
def home_test(addresses: str) -> Accepts | None:
    """None if Suricata decides alone: they do not depend on $HOME_NET, or make no sense to us."""
    try:
        spelt = expand(addresses, ADDRESS_GROUPS)
        return _compile(spelt) if "$HOME_NET" in spelt else None
    except (ValueError, RecursionError):
        return None


def _compile(group: str) -> Accepts:
    if group.startswith("!"):
        inner = _compile(group[1:])
        return lambda address, home: not inner(address, home)
    if group.startswith("[") and group.endswith("]"):
        items = _split(group[1:-1])
        # An address must be in one of the plain items, if there are any, and in no negated one.
        one = [_compile(item) for item in items if not item.startswith("!")]
        every = [_compile(item) for item in items if item.startswith("!")]
        return lambda *end: all(t(*end) for t in every) and (not one or any(t(*end) for t in one))
    if group == "$HOME_NET":
        return lambda _, home: home
    network = ip_network(group, strict=False)
    return lambda address, _: address in network


def _split(items: str) -> list[str]:
    parts, depth = [""], 0
    for letter in items:
        depth += (letter == "[") - (letter == "]")
        if letter == "," and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return parts
