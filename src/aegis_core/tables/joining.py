"""Put several tables under one another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from aegis_core.errors import AegisError
from aegis_core.tables.columns import Built, ColumnBuilder, spelled
from aegis_core.tables.names import UNNAMED, column_key, select_columns
from aegis_core.tables.reader import Reading, assemble


def join_tables(readings: Sequence[Reading]) -> Reading:
    """Each must have the columns of the first. They are emptied, so that no row is held twice."""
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
    for each in readings:
        each.table = pd.DataFrame()
    columns = {name: _stack([part.pop(name) for part in parts]) for name in names}
    joined = assemble(", ".join(each.name for each in readings), columns)
    own = {column_key(name): name for name in names}
    for each, start in zip(readings, starts, strict=False):
        for column, found in each.strays.items():
            if name := own.get(column_key(column)):
                moved = found.set_axis(found.index + start)
                joined.strays[name] = pd.concat([joined.strays.get(name), moved]).sort_index()
    return joined


def _stack(parts: list["pd.Series[Any]"]) -> Built:
    if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return union_categoricals(parts, sort_categories=True), None
    if len({part.dtype.kind in "iuf" or part.dtype.kind for part in parts}) == 1:
        return pd.concat(parts, ignore_index=True), None
    builder = ColumnBuilder()  # numbers in one table and text in another: the rows decide
    for part in parts:
        builder.add(spelled(part))
    return builder.finish()
