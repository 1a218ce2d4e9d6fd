"""A bounded hash table of records, for state that kernels keep between packets."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.kernels.compiling import Record, Records, inline
from aegis_core.kernels.hashing import SALT

_FILLED, _HAND, _EVICTED = range(3)


class Table(NamedTuple):
    """Entries are named by a 64-bit key made with `mix`, starting from `salt`.

    Slot 0 stays blank and stands for "absent". Slots fill in order, so memory is touched only as
    it is needed. A full table evicts an entry that has not been found lately.
    """

    entries: Records
    buckets: NDArray[np.int32]
    counters: NDArray[np.int64]
    salt: int

    @property
    def filled(self) -> Records:
        return self.entries[1 : self.counters[_FILLED] + 1]

    @property
    def evicted(self) -> int:
        return int(self.counters[_EVICTED])


def new_table(capacity: int, fields: list[tuple[Any, ...]]) -> Table:
    layout = np.dtype([("key", "i8"), ("next", "i4"), ("found", "?"), *fields], align=True)
    buckets = np.zeros(1 << (capacity - 1).bit_length(), np.int32)
    return Table(np.zeros(capacity + 1, layout), buckets, np.zeros(3, np.int64), SALT)


@inline
def find(table: Table, key: int) -> int:
    """The key's slot, or 0."""
    slot: int = table.buckets[key & len(table.buckets) - 1]
    while slot:
        entry = table.entries[slot]
        if entry.key == key:
            entry.found = True
            break
        slot = entry.next
    return slot


@inline
def has_evicted(table: Table) -> bool:
    return bool(table.counters[_EVICTED])


@inline
def peek(table: Table, key: int) -> Record:
    """The key's entry, or the blank one, which must not be written."""
    return table.entries[find(table, key)]


@inline
def claim(table: Table, key: int) -> int:
    """The key's slot. A new one is blank."""
    slot = find(table, key)
    if slot:
        return slot
    if table.counters[_FILLED] + 1 < len(table.entries):
        table.counters[_FILLED] += 1
        slot = table.counters[_FILLED]
    else:
        slot = _evict(table)
    bucket = key & len(table.buckets) - 1
    table.entries[slot].key = key
    table.entries[slot].next = table.buckets[bucket]
    table.buckets[bucket] = slot
    return slot


@inline
def _evict(table: Table) -> int:
    entries = table.entries
    slot: int = table.counters[_HAND] % (len(entries) - 1) + 1
    while entries[slot].found:
        entries[slot].found = False
        slot = slot % (len(entries) - 1) + 1
    table.counters[_HAND] = slot
    table.counters[_EVICTED] += 1

    bucket = entries[slot].key & len(table.buckets) - 1
    before = table.buckets[bucket]
    if before == slot:
        table.buckets[bucket] = entries[slot].next
    else:
        while entries[before].next != slot:
            before = entries[before].next
        entries[before].next = entries[slot].next
    entries[slot] = entries[0]
    return slot
