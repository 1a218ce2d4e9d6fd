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
        self.grouper: Grouper = deepcopy(base.grouper) if base else Grouper()
        self.causes: list[Cause] = base.causes if base else []
        self._places: dict[Cause, int] = base._places if base else {}
        self._earlier: dict[int, Incident] = base._incidents if base else {}
        self._incidents: dict[int, Incident] = {}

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
        flagged = np.flatnonzero(numbers)
        for number, places in by_first_appearance(numbers[flagged]):
            self.incident(number).count(frames.take(flagged[places]))
        for number, places in by_first_appearance(numbers[accused["row"]]) if accused else ():
            if number and accused:
                self.incident(number).accuse(rows_of(accused, places))

    def cases(self) -> list[Case]:
        """Those with enough evidence, in the order of their first packets."""
        merged = self.grouper.merged()
        cases: dict[int, Case] = defaultdict(lambda: Case([], []))
        for number, part in (*self._earlier.items(), *self._incidents.items()):
            if root := int(merged[number]):
                cases[root].numbers.append(number)
                cases[root].parts.append(part)
        return sorted(cases.values(), key=lambda case: case.first_row)

    def end(self, clock: int) -> NDArray[np.bool_]:
        """Forget what has ended, given that all before `clock` is gathered. Says which numbers."""
        ended = self.grouper.end(clock)
        self._incidents = {n: each for n, each in self._incidents.items() if not ended[n]}
        return ended


def rows_of(columns: Columns, rows: NDArray[np.intp]) -> dict[str, Any]:
    """`take` moves whole records, where indexing would go field by field."""
    return {name: column.take(rows) for name, column in columns.items()}


def by_first_appearance(values: NDArray[Any]) -> Iterator[tuple[int, Numbers]]:
    codes, distinct = pd.factorize(values)
    if len(distinct) == 1:
        yield int(distinct[0]), np.arange(len(values))
        return
    order = np.argsort(codes, kind="stable")
    yield from zip(
        distinct.tolist(), np.split(order, np.bincount(codes).cumsum()[:-1]), strict=False
    )
