"""Put several tables under one another."""

from collections.abc import Collection, Iterable, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from aegis_core.errors import AegisError
from aegis_core.tables.names import UNNAMED, column_key, select_columns
from aegis_core.tables.reader import Reading, Source, load_table


def read_tables(sources: Source | Iterable[Source], text: Collection[str] = ()) -> pd.DataFrame:
    """One table of all their rows. Each must have the columns of the first."""
    return join_tables([load_table(source, text) for source in as_sources(sources)]).table


def as_sources(data: Source | Iterable[Source] | None) -> list[Source]:
    return [data] if isinstance(data, str | PathLike | pd.DataFrame) else list(data or ())


def join_tables(readings: Sequence[Reading]) -> Reading:
    """The readings are emptied as they are joined, so that no row is in memory twice."""
    if not readings:
        raise AegisError("no table was given")
    if len(readings) == 1:
        return readings[0]
    names = [
        name
        for name in readings[0].table.columns
        if not name.startswith(UNNAMED) or all(name in each.table for each in readings)
    ]
    starts = np.cumsum([0, *(len(each.table) for each in readings)])
    parts = [select_columns(each.table, names, each.name) for each in readings]
    own = {column_key(name): name for name in names}
    strays: dict[str, list[pd.Series[str]]] = {}
    for each, start in zip(readings, starts, strict=False):
        each.table = pd.DataFrame()
        for column, found in each.strays.items():
            if name := own.get(column_key(column)):
                strays.setdefault(name, []).append(found.set_axis(found.index + start))
    columns = {name: _stack([part.pop(name) for part in parts], readings) for name in names}
    return Reading(
        ", ".join(each.name for each in readings),
        pd.DataFrame(columns, copy=False),
        {column: pd.concat(found) for column, found in strays.items()},
    )


def _stack(parts: list["pd.Series[Any]"], readings: Sequence[Reading]) -> Any:
    worded = [isinstance(part.dtype, pd.CategoricalDtype) for part in parts]
    if not any(worded):
        return pd.concat(parts, ignore_index=True)
    for part, is_text, reading in zip(parts, worded, readings, strict=True):
        if not is_text and part.notna().any():
            raise AegisError(
                f"{reading.name}: column '{part.name}' holds no text, "
                f"but in {readings[worded.index(True)].name} it does"
            )
    alike = [
        p if w else p.astype("str").astype("category") for p, w in zip(parts, worded, strict=True)
    ]
    return union_categoricals(alike, sort_categories=True)
