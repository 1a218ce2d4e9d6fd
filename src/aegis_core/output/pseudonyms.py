"""Replace IMSIs and addresses with keyed pseudonyms, and drop whatever packets carried.

Any address may be a subscriber's, a victim's included. So only those of the core's own nodes stay.
"""

import hmac
import re
from collections.abc import Container
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from pathlib import Path
from typing import Any, Self

from aegis_core.errors import AegisError, naming

SHORTEST_KEY, LONGEST_KEY = 16, 4096
_DISCARD = 0x100 << 112  # 100::/64 is routed nowhere (RFC 6666), yet tools take it as an address
_WIDEST_SHOWN = {4: 24, 6: 48}  # a longer prefix may be one subscriber's
_IPV4 = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,3}){3})(?!\d)(/\d{1,2})?")
_IPV6 = re.compile(r"(?<![\w:])((?:[\da-f]{0,4}:){2,7}(?:[\da-f]{1,4}|(?<=::)))(/\d{1,3})?", re.I)
_IMSI = re.compile(r"(?<![\w.])\d{14,15}(?!\w)")
_FILE_NAMES = {"capture", "captures", "filters", "failed", "folder", "model", "rules", "eve"}
_SMALL = 1 << 24  # a larger fact may be an address or an IMSI, as a number
# The rest of an event is payload, what was parsed from it, or a hash of the addresses.
_HARMLESS = {
    *("timestamp", "event_type", "pcap_cnt", "pkt_src", "direction", "alert", "aegis"),
    *("src_ip", "src_port", "dest_ip", "dest_port", "proto", "app_proto", "icmp_type", "icmp_code"),
}


class Pseudonyms:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self.name = self._digest("name")[:4].hex()  # tells keys apart

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        with naming(path), Path(path).open("rb") as file:
            key = file.read(LONGEST_KEY + 1)
        if not (len(key.strip()) >= SHORTEST_KEY and len(key) <= LONGEST_KEY):
            raise AegisError(
                f"{path}: a key has {SHORTEST_KEY} to {LONGEST_KEY} bytes; "
                "make one with 'openssl rand -hex 32'"
            )
        return cls(key.strip())

    def imsi(self, digits: str) -> str:
        return "imsi-" + self._digest(f"imsi {digits}")[:8].hex()

    def address(self, text: str) -> str:
        return str(IPv6Address(_DISCARD | int.from_bytes(self._digest(ip_address(text))[:8])))

    def event(self, event: dict[str, Any], nodes: Container[str]) -> Any:
        return self.apply({key: event[key] for key in event if key in _HARMLESS}, nodes)

    def apply(self, value: Any, nodes: Container[str] = (), key: str = "") -> Any:
        """A copy of plain data. `key` is the one that it lies under."""
        if key in _FILE_NAMES:
            return value
        if key == "facts":
            return {name: fact for name, fact in value.items() if _is_harmless(name, fact)}
        if isinstance(value, dict):
            return {name: self.apply(item, nodes, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.apply(item, nodes, key) for item in value]
        if not isinstance(value, str):
            return value
        if key == "imsi":
            return self.imsi(value)
        for pattern in (_IPV6, _IPV4):
            value = pattern.sub(lambda found: self._replace(found, nodes), value)
        return _IMSI.sub(lambda found: self.imsi(found[0]), value)

    def _replace(self, found: re.Match[str], nodes: Container[str]) -> str:
        with suppress(ValueError):  # a time of day, say
            network = ip_network(found[0], strict=False)
            if network.num_addresses > 1:
                widest = min(network.prefixlen, _WIDEST_SHOWN[network.version])
                return str(network.supernet(new_prefix=widest))
            if str(network[0]) not in nodes:
                return self.address(found[1])
        return found[0]

    def _digest(self, subject: object) -> bytes:
        return hmac.digest(self._key, str(subject).encode(), "sha256")


def _is_harmless(name: str, fact: Any) -> bool:
    if name in ("teid", "basis") or fact is None:
        return True
    return isinstance(fact, int | float) and abs(fact) < _SMALL
