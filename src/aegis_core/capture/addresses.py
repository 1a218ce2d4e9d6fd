"""IP addresses as pairs of words, and as text."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from aegis_core.kernels import Record, inline, mix

MAPPED = 0xFFFF << 32  # the low word of ::ffff:0.0.0.0
_WORD = (1 << 64) - 1


def to_address(high: int, low: int) -> IPv4Address | IPv6Address:
    address = IPv6Address((int(high) & _WORD) << 64 | int(low) & _WORD)
    return address.ipv4_mapped or address


@lru_cache(1 << 12)
def spell_address(high: int, low: int) -> str:
    return str(to_address(high, low))


def to_words(text: str) -> tuple[int, int]:
    address = ip_address(text)
    packed = IPv6Address(MAPPED | int(address)).packed if address.version == 4 else address.packed
    return int.from_bytes(packed[:8], signed=True), int.from_bytes(packed[8:], signed=True)


@inline
def is_ipv4(high: int, low: int) -> bool:
    return high == 0 and low >> 32 == 0xFFFF


@inline
def is_private(high: int, low: int) -> bool:
    """RFC 1918, carrier-grade NAT and unique local addresses."""
    if not is_ipv4(high, low):
        return high >> 57 & 0x7F == 0x7E
    top = low >> 16 & 0xFFFF
    return top >> 8 == 10 or top >> 4 == 0xAC1 or top == 0xC0A8 or top >> 6 == 0x191


@inline
def address_key(salt: int, high: int, low: int) -> int:
    return mix(mix(salt, high), low)


@inline
def source_key(salt: int, layer: Record) -> int:
    return address_key(salt, layer.source_high, layer.source_low)


@inline
def target_key(salt: int, layer: Record) -> int:
    return address_key(salt, layer.target_high, layer.target_low)
