"""The incidents that are still open, under their provisional numbers."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.incidents.grouping import Grouper, Numbers
from aegis_core.incidents.incident import Cause, Incident
from aegis_core.kernels import Records
from aegis_core.plugin.contracts import Columns

_ROWS_PER_TURN = 64
_MOST_WAITING = 1 << 18


class Case(NamedTuple):
    """The provisional numbers that make up one incident, and what was gathered under them."""

    numbers: list[int]
    parts: list[Incident]

    @property
    def first_row(self) -> int:
        return min(part.first.row for part in self.parts if part.first)


class Docket:
    def __init__(self, base: "Docket | None" = None) -> None:
        """With `base`, it goes on from there, and leaves that one as it is."""
        if base:
            base._hand_out()
        self.grouper: Grouper = deepcopy(base.grouper) if base else Grouper()
        self.causes: list[Cause] = base.causes if base else []
        self._places: dict[Cause, int] = base._places if base else {}
        self._earlier: dict[int, Incident] = base._incidents if base else {}
        self._incidents: dict[int, Incident] = {}
        self._flagged: list[Columns] = []  # gathered, and not yet handed to their incidents
        self._accused: list[Columns] = []

    def number(self, cause: Cause) -> int:
        if (place := self._places.setdefault(cause, len(self.causes))) == len(self.causes):
            self.causes.append(cause)
        return place

    def incident(self, number: int) -> Incident:
        if number not in self._incidents:
            self._incidents[number] = Incident()
        return self._incidents[number]

    def gather(self, frames: Records, numbers: Numbers, accused: Columns | None) -> None:
        """Take in a batch. `numbers` gives the incident that collects each frame, or 0."""
        self._flagged.append(rows_of({"frames": frames, "number": numbers}, numbers.nonzero()[0]))
        if accused:
            self._accused.append({**accused, "number": numbers[accused["row"]]})
        # Each incident's turn costs the same however few its rows, so a crowd of them waits.
        waiting = sum(len(part["number"]) for part in self._flagged)
        if waiting >= min(_ROWS_PER_TURN * len(self._incidents), _MOST_WAITING):
            self._hand_out()

    def _hand_out(self) -> None:
        for number, rows in _by_number(self._flagged):
            self.incident(number).count(rows["frames"])
        for number, rows in _by_number(self._accused):
            self.incident(number).accuse(rows)

    def cases(self) -> list[Case]:
        """Those with enough evidence, in the order of their first packets."""
        self._hand_out()
        merged = self.grouper.merged()
        cases: dict[int, Case] = defaultdict(lambda: Case([], []))
        for number, part in (*self._earlier.items(), *self._incidents.items()):
            if root := int(merged[number]):
                cases[root].numbers.append(number)
                cases[root].parts.append(part)
        return sorted(cases.values(), key=lambda case: case.first_row)

    def end(self, clock: int) -> NDArray[np.bool_]:
        """Forget what has ended, given that all before `clock` is gathered. Says which numbers."""
        self._hand_out()
        ended = self.grouper.end(clock)
        self._incidents = {n: each for n, each in self._incidents.items() if not ended[n]}
        return ended


def rows_of(columns: Columns, rows: NDArray[np.intp]) -> dict[str, Any]:
    """`take` moves whole records, where indexing would go field by field."""
    return {name: column.take(rows) for name, column in columns.items()}


def _by_number(parts: list[Columns]) -> Iterator[tuple[int, Columns]]:
    """Each incident's rows. It empties `parts`."""
    if not parts:
        return
    whole = {name: _joined([part[name] for part in parts]) for name in parts[0]}
    parts.clear()
    for number, places in by_first_appearance(whole["number"]):
        if number:
            yield number, rows_of(whole, places) if len(places) < len(whole["number"]) else whole


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], pd.Categorical):
        return pd.api.types.union_categoricals(parts)
    return np.concatenate(parts)


def by_first_appearance(values: NDArray[Any]) -> Iterator[tuple[int, Numbers]]:
    codes, distinct = pd.factorize(values)
    if len(distinct) == 1:
        yield int(distinct[0]), np.arange(len(values))
        return
    order = np.argsort(codes, kind="stable")
    yield from zip(
        distinct.tolist(), np.split(order, np.bincount(codes).cumsum()[:-1]), strict=False
    )
