"""A bounded hash table of records, for state that kernels keep between packets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.kernels.compiling import Record, Records, inline, kernel
from aegis_core.kernels.hashing import SALT
from aegis_core.kernels.memory import Fields, record_type, reserve

_FILLED, _HAND, _EVICTED, _MASK = range(4)
_FIRST_BUCKETS = 1 << 10


class Table(NamedTuple):
    """Entries are named by a 64-bit key made with `mix`, starting from `salt`.

    Slot 0 stays blank and stands for "absent". Slots fill in order and the buckets grow with them,
    so memory is touched only as it is needed. A full table evicts an entry not found lately.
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


def new_table(capacity: int, fields: Fields) -> Table:
    layout = record_type([("key", "i8"), ("next", "i4"), ("found", "?"), *fields])
    buckets = reserve(2 << (capacity - 1).bit_length(), np.int32)
    counters = np.array([0, 0, 0, min(len(buckets), _FIRST_BUCKETS) - 1], np.int64)
    return Table(reserve(capacity + 1, layout), buckets, counters, SALT)


@inline
def find(table: Table, key: int) -> int:
    """The key's slot, or 0."""
    slot: int = table.buckets[key & table.counters[_MASK]]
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
    return find(table, key) or _add(table, key)


@kernel
def _add(table: Table, key: int) -> int:
    counters = table.counters
    if counters[_FILLED] + 1 < len(table.entries):
        if 2 * counters[_FILLED] > counters[_MASK]:
            _grow(table)
        counters[_FILLED] += 1
        slot: int = counters[_FILLED]
    else:
        slot = _evict(table)
    table.entries[slot].key = key
    _link(table, slot)
    return slot


@inline
def _link(table: Table, slot: int) -> None:
    bucket = table.entries[slot].key & table.counters[_MASK]
    table.entries[slot].next, table.buckets[bucket] = table.buckets[bucket], slot


@inline
def _grow(table: Table) -> None:
    for bucket in range(table.counters[_MASK] + 1):
        table.buckets[bucket] = 0
    table.counters[_MASK] = min(4 * table.counters[_MASK] + 3, len(table.buckets) - 1)
    for slot in range(1, table.counters[_FILLED] + 1):
        _link(table, slot)


@inline
def _evict(table: Table) -> int:
    entries = table.entries
    slot: int = table.counters[_HAND] % (len(entries) - 1) + 1
    while entries[slot].found:
        entries[slot].found = False
        slot = slot % (len(entries) - 1) + 1
    table.counters[_HAND] = slot
    table.counters[_EVICTED] += 1

    bucket = entries[slot].key & table.counters[_MASK]
    before = table.buckets[bucket]
    if before == slot:
        table.buckets[bucket] = entries[slot].next
    else:
        while entries[before].next != slot:
            before = entries[before].next
        entries[before].next = entries[slot].next
    entries[slot] = entries[0]
    return slot
