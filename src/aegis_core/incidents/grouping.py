"""Decide which incident each flagged packet belongs to.

An incident is one label from one source, until that source has been quiet for a while. Incidents
that begin against the same target are a family. With enough sources, a family is one incident.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import SECOND, address_key
from aegis_core.kernels import Records, Table, claim, kernel, mix, new_table

QUIET = 600 * SECOND
MOST_INCIDENTS = 20_000  # open at once; past this, a label's further packets share one incident
_MOST_LABELS = 1024
_CROWD_QUIET = 120 * SECOND
_MOST_APART = 64  # sources against one target that are still told apart
_ENOUGH = 1 << 20

# What is known of each provisional number. `first` heads its family, and alone holds `target`
# and `crowded`, which says that the sources are too many to tell apart.
_SLOT = np.dtype(
    [
        *((name, "i8") for name in ("first", "source", "target", "crowd", "weight", "clock")),
        ("crowded", "?"),
    ],
    align=True,
)

Numbers = NDArray[np.int64]


class Grouper:
    def __init__(self) -> None:
        self._sources = new_table(1 << 16, [("incident", "i8"), ("clock", "i8")])
        self._targets = new_table(1 << 16, [("first", "i8"), ("clock", "i8"), ("sources", "i8")])
        self._slots = np.zeros(MOST_INCIDENTS + _MOST_LABELS + 1, _SLOT)

    @property
    def size(self) -> int:
        """Every provisional number is less."""
        return len(self._slots)

    @property
    def overflowed(self) -> bool:
        return bool(self._slots["first"][MOST_INCIDENTS + 1 :].any())

    def assign(
        self,
        labels: NDArray[np.int16],
        clocks: Numbers,
        ends: Records,
        fewest: Numbers,
        crowds: Numbers,
    ) -> Numbers:
        """Provisional numbers, from 1. It takes `fewest` packets like each to make an incident."""
        numbers = np.empty(len(ends), np.int64)
        free: Numbers = np.flatnonzero(self._slots["first"][1 : MOST_INCIDENTS + 1] == 0) + 1
        state = self._sources, self._targets, self._slots, free
        _assign(labels, clocks, ends, -(-_ENOUGH // fewest), crowds, *state, numbers)
        return numbers

    def merged(self) -> Numbers:
        """For each provisional number, the one that stands for it; 0 if it weighs too little."""
        slots = self._slots[: np.flatnonzero(self._slots["first"]).max(initial=0) + 1]
        firsts, weights = slots["first"], slots["weight"]

        def by_family(amounts: NDArray[Any]) -> NDArray[Any]:
            return np.bincount(firsts, amounts).take(firsts)

        # A few stray packets of bystanders must not turn one attacker into a nameless crowd.
        heavy = weights >= _ENOUGH
        spread = by_family(weights * ~heavy) >= by_family(weights) / 10
        sources = np.where(spread, by_family(weights > 0), by_family(heavy))
        crowd = slots["crowded"][firsts] | (sources >= slots["crowd"]) & (firsts > 0)
        merged: Numbers = np.where(crowd, firsts, np.arange(len(firsts)))
        merged[np.bincount(merged, weights)[merged] < _ENOUGH] = 0
        return np.concatenate([merged, np.zeros(self.size - len(merged), np.int64)])

    def end(self, clock: int) -> NDArray[np.bool_]:
        """Free the numbers of the families that have long been quiet, and say which they were."""
        firsts, latest = self._slots["first"], np.zeros(self.size, np.int64)
        np.maximum.at(latest, firsts, self._slots["clock"])
        ended: NDArray[np.bool_] = (firsts > 0) & (latest[firsts] + QUIET < clock)
        self._slots[ended] = 0
        return ended


@kernel
def _assign(
    labels: NDArray[np.int16],
    clocks: Numbers,
    ends: Records,
    weights: Numbers,
    crowds: Numbers,
    sources: Table,
    targets: Table,
    slots: Records,
    free: Numbers,
    numbers: Numbers,
) -> None:
    taken = 0
    for row in range(len(ends)):
        end, label, clock = ends[row], labels[row], clocks[row]
        aim = address_key(mix(targets.salt, label), end.target_high, end.target_low)
        target = targets.entries[claim(targets, aim)]
        if clock - target.clock > _CROWD_QUIET or slots[target.first].target != aim:
            target.first = target.sources = 0
        target.clock = clock
        number = target.first
        if not slots[number].crowded:
            who = address_key(mix(sources.salt, label), end.source_high, end.source_low)
            source = sources.entries[claim(sources, who)]
            number = source.incident
            if slots[number].source != who or clock - source.clock > QUIET:
                if taken == len(free):
                    number = MOST_INCIDENTS + min(label, _MOST_LABELS)
                    slots[number].first = number
                else:
                    number = source.incident = free[taken]
                    taken += 1
                    target.first = target.first or number
                    target.sources += 1
                    slots[number].first, slots[number].source = target.first, who
                    head = slots[target.first]
                    head.target, head.crowded = aim, target.sources >= max(crowds[row], _MOST_APART)
            source.clock = clock
        slot = slots[number]
        slot.weight += weights[row]
        slot.crowd, slot.clock, numbers[row] = crowds[row], clock, number
