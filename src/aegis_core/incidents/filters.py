"""Wireshark display filters that select an incident's packets."""

import numpy as np
from numpy.typing import NDArray

SHORT_LIST = 40
LONGEST_LIST = 10_000  # about what fits in one command-line argument

PROTOCOLS = {1: "icmp", 6: "tcp", 17: "udp", 58: "icmpv6", 132: "sctp"}


class FrameList:
    """An incident's frame numbers in one capture, as runs, while there are few enough."""

    def __init__(self) -> None:
        self._runs = np.empty((0, 2), np.int64)
        self.first = self.last = 0

    def add(self, numbers: NDArray[np.int64]) -> None:
        self._take(numbers[:, None].repeat(2, axis=1), int(numbers[0]), int(numbers[-1]))

    def absorb(self, other: "FrameList") -> None:
        self._take(other._runs, other.first, other.last)
        if len(other._runs) > LONGEST_LIST:
            self._runs = other._runs

    def _take(self, more: NDArray[np.int64], first: int, last: int) -> None:
        self.first, self.last = min(self.first or first, first), max(self.last, last)
        if len(self._runs) <= LONGEST_LIST:
            runs = np.concatenate([self._runs, more])
            runs = runs[np.argsort(runs[:, 0], kind="stable")]
            edges = np.ones(len(runs) + 1, bool)  # before each run that touches no earlier one
            edges[1:-1] = runs[1:, 0] > runs[:-1, 1] + 1
            joined = runs[edges[:-1]]
            joined[:, 1] = runs[edges[1:], 1]
            self._runs = joined[: LONGEST_LIST + 1].copy()

    def filter(self, terms: list[str], terms_suffice: bool) -> str:
        """List the frames where that is short, or where the terms would also match bystanders."""
        if len(self._runs) <= (SHORT_LIST if terms_suffice else LONGEST_LIST):
            runs = (f"{a}..{b}" if b > a else str(a) for a, b in self._runs.tolist())
            return f"frame.number in {{{', '.join(runs)}}}"
        return " && ".join([*terms, f"frame.number in {{{self.first}..{self.last}}}"])


def address_term(address: str, field: str) -> str:
    return f"{'ipv6' if ':' in address else 'ip'}.{field} == {address}"


def protocol_terms(protocol: int, port: int | None) -> list[str]:
    if (name := PROTOCOLS.get(protocol)) is None:
        return []
    if name.startswith("icmp"):
        return [name]
    # An ICMP error quotes the attacker's header, and Wireshark would match the quotation.
    return [f"{name}.dstport == {port}" if port else name, "!icmp", "!icmpv6"]
