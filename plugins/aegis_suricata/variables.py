"""The variables that rules use, and how $HOME_NET comes to hold every subscriber.

Suricata fixes its variables when it loads the rules, long before most subscribers are seen. So a
rule's $HOME_NET is widened to `any` for Suricata, and each alert is checked against it afterwards.
"""

import re
from functools import cache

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
_VARIABLES_ONLY = re.compile(r"(!?)\[?((?:!?\$\w+,?)+)\]?")


@cache
def sides(addresses: str) -> frozenset[bool]:
    """Which of home (True) and elsewhere (False) a rule's addresses accept.

    A list that spells out addresses is left to Suricata, and so accepts both here.
    """
    both = frozenset({True, False})
    match = _VARIABLES_ONLY.fullmatch(addresses)
    if not match or addresses.count("[") != addresses.count("]"):
        return both
    named: dict[str, set[bool]] = {"": set(), "!": set()}
    for negation, name in re.findall(r"(!?)\$(\w+)", match[2]):
        if name != "HOME_NET" and name not in ADDRESS_GROUPS:
            return both
        named[negation].add(name not in _OUTSIDE)
    accepted = frozenset(named[""] or both) - named["!"]
    return both - accepted if match[1] else accepted


def widened(addresses: str) -> str:
    return "any" if sides(addresses) == {True} else addresses
