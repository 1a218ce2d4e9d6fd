"""Run a plan's extractors over batches of packets."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import pandas as pd

from aegis_core.capture import Packets
from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.contracts import Columns, Run
from aegis_core.profile.columns import ColumnPlan


class Extraction:
    def __init__(self, plan: ColumnPlan, run: Run) -> None:
        # Copies, so that the large tables that `start` makes go when the capture is done.
        self._extractors = {f"extractor '{n}'": copy(each) for n, each in plan.extractors.items()}
        self._wanted = run.wanted
        for culprit, extractor in self._extractors.items():
            with blaming(culprit):
                extractor.start(run)

    def extract(self, packets: Packets) -> Columns:
        columns: dict[str, Any] = {}
        for culprit, extractor in self._extractors.items():
            with blaming(culprit):
                made = extractor.extract(packets, columns)
                for name in self._wanted.intersection(extractor.provides):
                    if name not in made or len(made[name]) != packets.size:
                        raise AegisError(f"it did not give '{name}' for every packet")
                columns.update(made.items())
        return columns

    def advance(self, next_row: int, clock: int) -> None:
        for culprit, extractor in self._extractors.items():
            with blaming(culprit):
                extractor.advance(next_row, clock)

    def finish(self) -> None:
        for culprit, extractor in self._extractors.items():
            with blaming(culprit):
                extractor.finish()

    def closed(self) -> dict[str, pd.DataFrame]:
        """The groups that have closed since the last call, by group column."""
        return self._groups("closed")

    def pending(self) -> dict[str, pd.DataFrame]:
        """The groups that are still open, as they look so far."""
        return self._groups("pending")

    def _groups(self, which: str) -> dict[str, pd.DataFrame]:
        tables = {}
        for culprit, extractor in self._extractors.items():
            with blaming(culprit):
                tables.update({each: getattr(extractor, which)(each) for each in extractor.groups})
        return {group: table for group, table in tables.items() if table is not None}


def as_frame(columns: Columns, names: Iterable[str], packets: Packets) -> pd.DataFrame:
    index = pd.RangeIndex(packets.first_row, packets.first_row + packets.size)
    # A Series would be aligned by its own index.
    arrays = {name: getattr(columns[name], "array", columns[name]) for name in names}
    return pd.DataFrame(arrays, index, copy=False)
