"""Make what indicators measure from the user's tables, and what they compare it with."""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import pandas as pd

from aegis_core.errors import AegisError
from aegis_core.model import Model
from aegis_core.plugin.indicator import Dataset, Reference, Spread
from aegis_core.tables import (
    Reading,
    Sources,
    column_key,
    find_column,
    find_tables,
    join_tables,
    load_table,
    read_labels,
    screen_columns,
)

_LABEL_NAMES = ("label", "attacktype", "class")  # taken in this order when none is named


def text_columns(label: str | None) -> list[str]:
    return [label] if label else list(_LABEL_NAMES)


def read_dataset(sources: Sources, label: str | None, keep: Collection[str] = ()) -> Dataset:
    return dataset_of(
        [load_table(each, text_columns(label)) for each in find_tables(sources)], label, keep
    )


def dataset_of(
    readings: Sequence[Reading],
    label: str | None,
    keep: Collection[str],
    dropped: Mapping[str, str] | None = None,
) -> Dataset:
    edges = pairwise(accumulate((len(each.table) for each in readings), initial=0))
    sources = [(each.name, slice(*rows)) for each, rows in zip(readings, edges, strict=True)]
    reading = join_tables(readings)
    table = reading.table.copy(deep=False)
    label = label_column(table, label, reading.name)
    if label:
        table[label] = read_labels(table[label], reading.name).astype("category")
    if dropped is None:
        dropped = screen_columns(table, label, keep)
    return Dataset(table, label, dropped, reading.strays, sources)


def label_column(table: pd.DataFrame, label: str | None, source: str) -> str | None:
    if label:
        return find_column(table, label, source)
    by_key = {column_key(name): name for name in table.columns}
    return next((by_key[name] for name in _LABEL_NAMES if name in by_key), None)


def reference_of_model(model: str | Path) -> Reference:
    """What the model keeps of its training table."""
    encoding = Model(model).manifest.encoding
    if encoding is None:
        raise AegisError(f"{model}: it was not trained on flows, so it has no columns to compare")
    columns = {
        each.name: Spread(each.quantiles, values=each.values or ()) for each in encoding.columns
    }
    return Reference(f"the training data of {model}", columns)
