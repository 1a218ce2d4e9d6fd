"""Count the different addresses in an incident, however many there are."""

from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import to_address
from aegis_core.kernels import combine

EXACT_UP_TO = 1 << 14
_ALL_UP_TO, _SAMPLE = 100, 20


class Census:
    """Keeps the addresses with the smallest hashes: a fair sample, whose spread gives the count."""

    def __init__(self) -> None:
        self._rows = np.empty((0, 3), np.int64)  # hash, high word, low word

    def add(self, high: NDArray[np.int64], low: NDArray[np.int64]) -> None:
        if (low == low[0]).all() and (high == high[0]).all():
            high, low = high[:1], low[:1]
            if self._rows[:2, 1:].tolist() == [[high[0], low[0]]]:
                return
        fresh = np.column_stack([combine(high, low, salt=0) & (1 << 62) - 1, high, low])
        self._take(fresh)

    def absorb(self, other: "Census") -> None:
        self._take(other._rows)

    def _take(self, fresh: NDArray[np.int64]) -> None:
        if not self.exact:
            fresh = fresh[fresh[:, 0] < self._rows[-1, 0]]
        rows = np.concatenate([self._rows, fresh])
        # The hash has no salt, so that every run shows one sample. Equal ones prove nothing.
        rows = rows[np.lexsort(rows.T[::-1])]
        distinct = np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)])[: len(rows)]
        self._rows = rows[distinct][: EXACT_UP_TO + 1]

    @property
    def exact(self) -> bool:
        return len(self._rows) <= EXACT_UP_TO

    @property
    def count(self) -> int:
        if self.exact:
            return len(self._rows)
        return round(EXACT_UP_TO * (1 << 62) / max(int(self._rows[-1, 0]), 1))

    @property
    def only(self) -> str | None:
        return str(self._addresses(1)[0]) if self.count == 1 else None

    def network(self) -> str | None:
        """The smallest prefix that holds them all, if it is narrow enough to mean something."""
        addresses = self._addresses(len(self._rows))
        if not self.exact or len({address.version for address in addresses}) != 1:
            return None
        numbers = [int(address) for address in addresses]
        length = addresses[0].max_prefixlen - (min(numbers) ^ max(numbers)).bit_length()
        return str(ip_network((addresses[0], length), strict=False)) if length >= 8 else None

    def describe(self) -> dict[str, Any]:
        shown = self._addresses(_ALL_UP_TO if self.count <= _ALL_UP_TO else _SAMPLE)
        sample = sorted(shown, key=lambda each: (each.version, int(each)))
        return {"count": self.count, "exact": self.exact, "sample": list(map(str, sample))}

    def _addresses(self, most: int) -> list[IPv4Address | IPv6Address]:
        return [to_address(high, low) for _, high, low in self._rows[:most].tolist()]
