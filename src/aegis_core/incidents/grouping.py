"""Decide which incident each flagged packet belongs to.

An incident is one label from one source, until that source has been quiet for a while. When
enough sources do the same to one target, their incidents become one about the target.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import SECOND, address_key
from aegis_core.kernels import Record, Records, Table, claim, inline, kernel, mix, new_table

QUIET = 600 * SECOND
MOST_INCIDENTS = 20_000  # past this, a label's further packets share one incident
_CROWD_QUIET = 120 * SECOND
_MOST_APART = 64  # sources against one target that are still told apart
_ENOUGH = 1 << 20

Numbers = NDArray[np.int64]


class Grouper:
    def __init__(self, crowd_by_label: Sequence[int]) -> None:
        self._crowd_by_label = np.array(crowd_by_label, np.int64)
        self._sources = new_table(1 << 16, [("incident", "i8"), ("clock", "i8")])
        self._targets = new_table(1 << 16, [("first", "i8"), ("clock", "i8"), ("sources", "i8")])
        # For each incident: the first one against the same target; and for that first one, how
        # many sources would make a crowd, and whether they are too many to tell apart.
        self._firsts = np.zeros(MOST_INCIDENTS + len(crowd_by_label) + 1, np.int64)
        self._crowded = np.zeros(len(self._firsts), bool)
        self._crowds = np.ones(len(self._firsts), np.int64)
        self._weights = np.zeros(len(self._firsts), np.int64)
        self._opened = np.zeros(1, np.int64)

    @property
    def overflowed(self) -> bool:
        return bool(self._opened[0] == MOST_INCIDENTS)

    def assign(
        self, labels: NDArray[np.int16], clocks: Numbers, ends: Records, fewest: Numbers
    ) -> Numbers:
        """Provisional numbers, from 1. It takes `fewest` packets like each to make an incident."""
        numbers = np.empty(len(ends), np.int64)
        state = self._sources, self._targets, self._firsts, self._crowded, self._opened
        _assign(labels, clocks, ends, self._crowd_by_label, *state, numbers)
        np.add.at(self._weights, numbers, -(-_ENOUGH // fewest))
        self._crowds[numbers] = self._crowd_by_label[labels]
        return numbers

    def merged(self) -> Numbers:
        """For each provisional number, the one that stands for it; 0 if it weighs too little."""
        firsts, weights = self._firsts, self._weights

        def by_target(amounts: NDArray[Any]) -> NDArray[Any]:
            return np.bincount(firsts, amounts)[firsts]

        # A few stray packets of bystanders must not turn one attacker into a nameless crowd.
        heavy = weights >= _ENOUGH
        spread = by_target(weights * ~heavy) >= by_target(weights) / 10
        sources = np.where(spread, by_target(weights > 0), by_target(heavy))
        crowd = self._crowded[firsts] | (sources >= self._crowds) & (firsts > 0)
        merged = np.where(crowd, firsts, np.arange(len(firsts)))
        return np.where(np.bincount(merged, self._weights)[merged] >= _ENOUGH, merged, 0)


@kernel
def _assign(
    labels: NDArray[np.int16],
    clocks: Numbers,
    ends: Records,
    crowd_by_label: Numbers,
    sources: Table,
    targets: Table,
    firsts: Numbers,
    crowded: NDArray[np.bool_],
    opened: Numbers,
    numbers: Numbers,
) -> None:
    for row in range(len(ends)):
        end, label, clock = ends[row], labels[row], clocks[row]
        target = _entry(targets, label, end.target_high, end.target_low)
        if clock - target.clock > _CROWD_QUIET:
            target.first = target.sources = 0
        target.clock = clock
        if crowded[target.first]:
            numbers[row] = target.first
            continue
        source = _entry(sources, label, end.source_high, end.source_low)
        if not source.incident or clock - source.clock > QUIET:
            if opened[0] == MOST_INCIDENTS:
                numbers[row] = MOST_INCIDENTS + label
                continue
            opened[0] += 1
            source.incident = opened[0]
            target.first = target.first or source.incident
            target.sources += 1
            firsts[source.incident] = target.first
            crowded[target.first] = target.sources >= max(crowd_by_label[label], _MOST_APART)
        source.clock = clock
        numbers[row] = source.incident


@inline
def _entry(table: Table, label: int, high: int, low: int) -> Record:
    return table.entries[claim(table, address_key(mix(table.salt, label), high, low))]
