"""Turn a flow table's columns into the numbers that experts learn from."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.contracts import Recognition
from aegis_core.plugin.registry import Registry

MOST_VALUES = 32  # of a text column; rarer ones get no column of their own
QUANTILES = np.linspace(0, 1, 21)
_STRAY_SHARE = 0.2


class Column(BaseModel):
    name: str
    made_as: str | None = None  # the extractor's name for it
    values: list[str] | None = Field(default=None, max_length=MOST_VALUES)  # if it is text
    quantiles: list[float] = []  # of its finite values in training, in steps of 5%


class Encoding(BaseModel):
    """Numbers stay, with blanks and infinities as NaN. Text becomes a column for each value."""

    columns: list[Column] = Field(min_length=1, max_length=10_000)
    extractor: str | None = None  # the one that makes such columns from a capture
    options: dict[str, Any] = {}
    fills: dict[str, float] = {}  # for blanks, by encoded column, where the profile repairs them

    @classmethod
    def fit(cls, table: pd.DataFrame, extractor: str | None, made: Recognition) -> Self:
        columns = []
        for name, own in table.items():
            column = Column(name=str(name), made_as=made.columns.get(str(name)))
            if pd.api.types.is_numeric_dtype(own):
                finite = (numbers := _numbers(own))[np.isfinite(numbers)]
                column.quantiles = np.quantile(finite, QUANTILES).tolist() if len(finite) else []
            else:
                counts = own.value_counts(sort=False)
                counts = counts.groupby(_folded(counts.index)).sum().sort_values(kind="stable")
                column.values = sorted(map(str, counts[counts > 0].index[-MOST_VALUES:]))
            columns.append(column)
        return cls(columns=columns, extractor=extractor, options=made.options)

    @property
    def text(self) -> list[str]:
        return [column.name for column in self.columns if column.values is not None]

    @property
    def names(self) -> list[str]:
        """Of the encoded columns."""
        return [
            column.name if value is None else f"{column.name}={value}"
            for column in self.columns
            for value in ([None] if column.values is None else column.values)
        ]

    def from_extractor(self, flows: pd.DataFrame) -> pd.DataFrame:
        return self.apply(
            pd.DataFrame({each.name: flows[str(each.made_as)] for each in self.columns}, copy=False)
        )

    def from_table(self, table: pd.DataFrame, source: object) -> pd.DataFrame:
        """The user's table under the training table's names, whichever way it spells them."""
        from aegis_core.tables import select_columns

        wanted = [column.name for column in self.columns]
        try:
            chosen = select_columns(table, wanted, source)
        except AegisError:
            extractor, made = recognise(table)
            if extractor is None or extractor != self.extractor:
                raise
            known = {column.made_as: column.name for column in self.columns}
            names = {own: known[ours] for own, ours in made.columns.items() if ours in known}
            respelt = table.rename(columns=names)
            chosen = select_columns(respelt.loc[:, ~respelt.columns.duplicated()], wanted, source)
        for column in self.columns:
            own = chosen[column.name]
            if column.values is None and not pd.api.types.is_numeric_dtype(own) and own.count():
                raise AegisError(
                    f"{source}: '{column.name}' holds text, such as '{own.dropna().iloc[0]}', "
                    "where the model learnt numbers"
                )
        return chosen

    def apply(self, table: pd.DataFrame, rows: NDArray[Any] | slice = slice(None)) -> pd.DataFrame:
        """Column by column, so that a large table's `rows` are never copied whole."""
        index = table.index[rows]
        matrix = np.empty((len(self.names), len(index)), np.float32)
        for name, place, numbers in zip(self.names, matrix, self._encode(table, rows), strict=True):
            place[:] = numbers
            place[~np.isfinite(place)] = self.fills.get(name, np.nan)
        return pd.DataFrame(matrix.T, index, self.names, copy=False)

    def warnings(self, table: pd.DataFrame, source: object) -> list[str]:
        """Name the columns in which many values lie outside anything seen in training."""
        table, found = self.from_table(table, source), []
        for column in self.columns:
            own = table[column.name]
            if column.quantiles:
                numbers = _numbers(own)
                outside = (numbers < column.quantiles[0]) | (numbers > column.quantiles[-1])
            elif column.values and len(column.values) < MOST_VALUES:
                outside = own.notna().to_numpy() & (_places(own, column.values) < 0)
            else:
                continue
            found += [column.name] * bool(outside.sum() > _STRAY_SHARE * len(own))
        named = ", ".join(found[:8]) + f" and {len(found) - 8} more" * (len(found) > 8)
        return [f"{source}: far from the model's training data in {named}"] * bool(found)

    def _encode(self, table: pd.DataFrame, rows: NDArray[Any] | slice) -> Iterator[NDArray[Any]]:
        for column in self.columns:
            own = table[column.name].iloc[rows]
            if column.values is None:
                yield _numbers(own)
            else:
                places = _places(own, column.values)
                yield from (places == place for place in range(len(column.values)))


def recognise(table: pd.DataFrame) -> tuple[str | None, Recognition]:
    """The installed extractor that makes most of the table's columns, if any makes some."""
    registry = Registry()
    best: tuple[str | None, Recognition] = None, Recognition({}, {})
    for name in registry.names("extractor"):
        with suppress(AegisError), blaming(name):  # a broken one matters only if it is named
            made = registry.load("extractor", name).recognise(table)
            if made and len(made.columns) > len(best[1].columns):
                best = name, made
    return best


def _folded(values: "pd.Index[Any]") -> "pd.Index[str]":
    """`TCP` and `tcp` are one value."""
    return values.astype(str).str.normalize("NFKC").str.casefold()


def _places(column: "pd.Series[Any]", values: list[str]) -> NDArray[np.intp]:
    codes, seen = pd.factorize(column)
    return np.asarray(np.append(pd.Index(values).get_indexer(_folded(seen)), -1)[codes])


def _numbers(column: "pd.Series[Any]") -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return column.to_numpy(np.float32, na_value=np.nan)
