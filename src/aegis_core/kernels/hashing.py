"""Hash several fields into one key, and count by key."""

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.kernels.compiling import inline, kernel

Keys = NDArray[np.int64]
Amounts = NDArray[np.float64]

# Attackers choose the packets, so every key starts from a value that they cannot know. No result
# depends on it: it decides only where an entry is kept.
SALT = secrets.randbits(63)


@inline
def mix(key: int, value: int) -> int:
    """Fold `value` into `key`. Start from a table's salt."""
    bits = (np.uint64(key) ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(bits ^ bits >> np.uint64(29))  # type: ignore[return-value]


def combine(*columns: NDArray[Any], salt: int = SALT) -> Keys:
    """One key per row, equal where all the columns are."""
    keys = np.full(len(columns[0]), salt, np.int64)
    for column in columns:
        _fold(keys, np.array(column, np.int64))
    return keys


class Peers:
    """Rows that agree on some columns. Each method answers, for every row, about its peers."""

    def __init__(self, *columns: NDArray[Any]) -> None:
        self.keys = combine(*columns)
        self._firsts = np.empty(len(self.keys), np.int64)
        seen = np.full(2 << len(self.keys).bit_length(), -1, np.int32)
        _find_firsts(self.keys, seen, self._firsts)

    @property
    def leads(self) -> NDArray[np.bool_]:
        """True for the first row of each set of peers."""
        return np.equal(self._firsts, np.arange(len(self._firsts)))

    def total(self, amounts: NDArray[Any] | None = None) -> Amounts:
        """The sum of `amounts`; without them, the number of rows."""
        return self._spread(_add_up, np.ones(len(self.keys), bool) if amounts is None else amounts)

    def distinct(self, *columns: NDArray[Any]) -> Amounts:
        return self.total(Peers(self.keys, *columns).leads)

    def most(self, amounts: NDArray[Any]) -> Amounts:
        return self._spread(_keep_most, amounts)

    def span(self, starts: NDArray[Any], ends: NDArray[Any]) -> Amounts:
        """From the earliest start to the latest end."""
        return self.most(ends) + self.most(-starts)

    def _spread(self, gather: Callable[[Keys, Amounts], None], amounts: NDArray[Any]) -> Amounts:
        gather(self._firsts, answers := np.array(amounts, np.float64))
        return answers


@kernel
def _fold(keys: Keys, values: Keys) -> None:
    for row in range(len(keys)):
        keys[row] = mix(keys[row], values[row])


@kernel
def _find_firsts(keys: Keys, seen: NDArray[np.int32], firsts: Keys) -> None:
    mask = len(seen) - 1
    for row in range(len(keys)):
        place = keys[row] & mask
        while seen[place] >= 0 and keys[seen[place]] != keys[row]:
            place = place + 1 & mask
        if seen[place] < 0:
            seen[place] = row
        firsts[row] = seen[place]


@kernel
def _add_up(firsts: Keys, amounts: Amounts) -> None:
    for row in range(len(firsts)):
        if firsts[row] != row:
            amounts[firsts[row]] += amounts[row]
    _hand_round(firsts, amounts)


@kernel
def _keep_most(firsts: Keys, amounts: Amounts) -> None:
    for row in range(len(firsts)):
        if amounts[row] > amounts[firsts[row]]:
            amounts[firsts[row]] = amounts[row]
    _hand_round(firsts, amounts)


@inline
def _hand_round(firsts: Keys, amounts: Amounts) -> None:
    for row in range(len(firsts)):
        amounts[row] = amounts[firsts[row]]
