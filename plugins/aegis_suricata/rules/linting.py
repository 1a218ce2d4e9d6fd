"""Find rules that Suricata loads and that still cannot do their job."""

import re
from collections.abc import Iterator

from aegis_core.capture.records import GTP_C_PORT, GTP_U_PORT
from aegis_suricata.rules.conditions import ON_TCP, fixed_bytes, is_about_tunnels, ports_of
from aegis_suricata.rules.rule import Rule
from aegis_suricata.rules.ruleset import Problem, RuleSet

_FLOWBITS = re.compile(r";\s*flowbits\s*:\s*(\w+)\s*,([^;]*)", re.IGNORECASE)
_GTP_PORTS = {(GTP_U_PORT, GTP_U_PORT), (GTP_C_PORT, GTP_C_PORT)}
_SNORTS_GTP = re.compile(r"gtp_(version|type|info)\s*:|^gtp")


def hint(rule: Rule) -> str:
    """To add to Suricata's reason for refusing it."""
    is_snorts = _SNORTS_GTP.search(f"{rule.header.protocol} {rule.body}")
    return " Suricata has no GTP decoder: test the bytes of UDP port 2152." * bool(is_snorts)


def never_matching(ruleset: RuleSet) -> Iterator[Problem]:
    set_bits = {bit for rule in ruleset.rules.values() for bit in _bits(rule, "set", "toggle")}
    for rule in ruleset.rules.values():
        for either in _bits(rule, "isset"):
            if set_bits.isdisjoint(bit.strip() for bit in either.split("|")):
                reason = f"it can never match: no loaded rule sets the flowbit '{either}'"
                yield Problem(rule.pack, rule.place, reason)
        if cause := _about_gtp(rule):
            yield Problem(rule.pack, rule.place, f"it can never match {cause}")


def doubtful(ruleset: RuleSet) -> Iterator[Problem]:
    set_bits = {bit for rule in ruleset.rules.values() for bit in _bits(rule, "set", "toggle")}
    for rule in ruleset.rules.values():
        for either in _bits(rule, "isnotset"):
            if set_bits.isdisjoint(bit.strip() for bit in either.split("|")):
                yield Problem(rule.pack, rule.place, f"no loaded rule sets the flowbit '{either}'")
        if rule.header.protocol == "udp" and _names_gtp(rule) and _misses_carriers(rule):
            reason = "it never sees G-PDUs; name port 2152, or add 'metadata:aegis_view outer'"
            yield Problem(rule.pack, rule.place, reason)


def _bits(rule: Rule, *commands: str) -> list[str]:
    return [bit.strip() for word, bit in _FLOWBITS.findall(f";{rule.body}") if word in commands]


def _names_gtp(rule: Rule) -> bool:
    return "gtp" in rule.body.lower()


def _misses_carriers(rule: Rule) -> bool:
    sides = map(ports_of, rule.header[3::3])
    could = all(any(low <= GTP_U_PORT <= high for low, high in ports) for ports in sides)
    return could and not rule.view and not is_about_tunnels(rule)


def _about_gtp(rule: Rule) -> str:
    protocol = rule.header.protocol
    on_its_port = any({*ports_of(group)} <= _GTP_PORTS for group in rule.header[3::3])
    if not (on_its_port or _names_gtp(rule) or is_about_tunnels(rule)):
        return ""
    options = rule.options
    if on_its_port and protocol not in ("udp", "ip"):
        reads = any(name in ("content", "byte_test", "pcre") for name, _ in options)
        if protocol in (*ON_TCP, "sctp", "icmp") and (reads or _names_gtp(rule)):
            return (
                f"GTP, which runs on UDP, not '{protocol}'. Rules for what is inside name no tunnel"
            )
        if protocol not in ("tcp", "sctp"):
            return f"on a GTP port as '{protocol}'. Rules for what is inside name no tunnel"
    if protocol != "udp":
        return ""
    accepted = fixed_bytes(options)
    if impossible := [offset for offset, values in accepted.items() if not values.any()]:
        return f"any packet: no value of the byte at offset {min(impossible)} passes all its tests"
    sizes = (re.fullmatch(r"(<?)\s*(\d+)", value) for name, value in options if name == "dsize")
    for size in filter(None, sizes):
        if max(accepted, default=-1) >= int(size[2]) - len(size[1]):
            return f"any packet: 'dsize' leaves no byte at offset {max(accepted)}"
    return ""
