"""The habits of IP stacks.

A host's stack follows from its address alone. Attackers and bystanders thus share one
population of TTLs, windows, options and IP identifiers, and none of these marks an attack.
"""

import numpy as np
from numba import njit

from simulator.addresses import SCRAMBLE
from simulator.dice import Array, Dice

NO_OPTIONS, MSS_ONLY, WINDOWS, LINUX, APPLE = range(5)
"""Layouts of SYN options. Those from WINDOWS on scale windows; from LINUX on, carry timestamps."""

ZERO_IDENT, FLOW_IDENT, HOST_IDENT, RANDOM_IDENT = range(4)

STACK = np.dtype(
    [
        (name, "i8")
        for name in ("ttl", "hops", "window", "scale", "mss", "options", "ident", "df", "ack_every")
    ]
)
_STACKS = 256


def draw_stacks(dice: Dice) -> Array:
    stacks = np.zeros(_STACKS, STACK)
    stacks["options"] = dice.choice(5, _STACKS, p=[0.06, 0.1, 0.18, 0.48, 0.18])
    stacks["ttl"] = dice.choice([64, 128, 255], _STACKS, p=[0.7, 0.2, 0.1])
    stacks["hops"] = dice.scales(1, 26, _STACKS) - 1
    usual = dice.choice([8192, 14600, 29200, 42340, 64240, 65535], _STACKS)
    small = dice.choice([512, 1024, 2048, 2920, 4096, 5840, 16384], _STACKS)
    window = np.where(stacks["options"] >= WINDOWS, usual, small)
    odd = dice.random(_STACKS) < 0.15
    stacks["window"] = np.where(odd, dice.integers(512, 65536, _STACKS), window)
    stacks["scale"] = dice.integers(2, 11, _STACKS)
    stacks["mss"] = dice.choice([1220, 1360, 1380, 1400, 1440, 1460, 1460, 1460], _STACKS)
    stacks["ident"] = dice.choice(4, _STACKS, p=[0.15, 0.45, 0.2, 0.2])
    stacks["df"] = (stacks["ident"] == ZERO_IDENT) | (dice.random(_STACKS) < 0.65)
    stacks["ack_every"] = dice.choice([1, 2, 2, 2, 2, 4, 8], _STACKS)
    return stacks


@njit(cache=True)
def scramble(value: int) -> int:
    # Unsigned, because the compiler may assume that a signed product never overflows.
    return int(np.int64(np.uint64(value) * np.uint64(SCRAMBLE)))


@njit(cache=True)
def scatter(value: int) -> int:
    """Hash an integer to 16 bits."""
    mixed = scramble(value)
    return scramble(mixed ^ mixed >> 29) >> 40 & 0xFFFF


@njit(cache=True)
def stack_index(host: int) -> int:
    return scatter(host) % _STACKS
