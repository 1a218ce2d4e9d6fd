"""IP addresses as 64-bit integers, so that both families fit in one column.

A value below 2**32 is an IPv4 address. Any other is IPv6: with its last byte cleared it is the
/64 prefix, and the interface identifier is scrambled from the whole value. Addresses that differ
only in the last byte are therefore hosts of one /64.
"""

import ipaddress

import numpy as np

from simulator.dice import Array, Dice

FIRST_IPV6 = 1 << 32
SCRAMBLE = 0x1E3779B97F4A7C15

_PUBLIC_OCTETS = np.setdiff1d(np.arange(1, 224), [10, 100, 127, 169, 172, 192, 198, 203])
_IPV6_REGIONS = np.array([0x2400, 0x2600, 0x2800, 0x2A00, 0x2C00])


def is_ipv6(address: int) -> bool:
    return address >= FIRST_IPV6


def packed(address: int) -> bytes:
    if not is_ipv6(address):
        return address.to_bytes(4)
    return (address & ~0xFF).to_bytes(8) + (address * SCRAMBLE % 2**64).to_bytes(8)


def as_text(address: int) -> str:
    return str(ipaddress.ip_address(packed(address)))


def public(dice: Dice, count: int, ipv6: bool = False) -> Array:
    """Draw hosts from all over the internet."""
    if ipv6:
        return np.array(
            dice.choice(_IPV6_REGIONS, count) << 48 | dice.integers(1 << 50, size=count)
        )
    networks = dice.choice(_PUBLIC_OCTETS, count) << 24 | dice.integers(1 << 16, size=count) << 8
    return np.array(networks | dice.integers(1, 255, count))


def private_blocks(dice: Dice, count: int) -> list[int]:
    """Draw distinct private /14 networks."""
    spaces = [(10 << 24, 64), (100 << 24 | 64 << 16, 16), (172 << 24 | 16 << 16, 4)]
    blocks = [base + (index << 18) for base, size in spaces for index in range(size)]
    return [int(block) for block in dice.choice(blocks, count, replace=False)]
