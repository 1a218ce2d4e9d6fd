"""What a quality indicator is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.plugin.opinion import Severity


@dataclass(frozen=True)
class Spread:
    """How a column's values lie in the data that others are compared with."""

    quantiles: Sequence[float] = ()  # of numbers, in even steps from the least to the greatest
    shares: Mapping[str, float] = field(default_factory=dict)  # of text, by value
    values: Sequence[str] = ()  # of text, where the shares are not known


@dataclass(frozen=True)
class Reference:
    name: str
    columns: Mapping[str, Spread]
    rows: int | None = None

    @classmethod
    def of(cls, name: str, table: pd.DataFrame) -> Self:
        columns = {}
        for column, values in table.items():
            if values.dtype.kind not in "iuf":
                shares = values.value_counts(normalize=True).dropna()
                columns[str(column)] = Spread(shares={str(k): v for k, v in shares.items() if v})
            elif len(finite := values.to_numpy()[np.isfinite(values.to_numpy())]):
                marks = np.quantile(np.sort(finite), np.linspace(0, 1, 101), method="nearest")
                columns[str(column)] = Spread(marks.tolist())
        return cls(name, columns, len(table))


@dataclass(frozen=True)
class Transport:
    """What captures record of their own loss and delay."""

    sent: int
    failed: Mapping[str, int]  # by cause
    delays: Mapping[str, float]  # mean seconds, by cause


@dataclass
class Dataset:
    """The rows to measure. Indicators share it, and must not change it."""

    table: pd.DataFrame  # numeric and categorical columns, the label's among them
    label: str | None = None  # its column is categorical, with one spelling for each class
    dropped: Mapping[str, str] = field(default_factory=dict)  # what training leaves out, and why
    strays: Mapping[str, "pd.Series[str]"] = field(default_factory=dict)  # text among numbers
    sources: Sequence[tuple[str, slice]] = ()  # each input, and its rows
    earlier: Sequence[pd.DataFrame] = ()  # the batches or windows before this one
    reference: Reference | None = None
    transport: Transport | None = None
    seed: int = 0

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def features(self) -> pd.DataFrame:
        """The columns that a model would learn from."""
        return self.table.drop(columns=[*self.dropped, *([self.label] if self.label else [])])

    @cached_property
    def numbers(self) -> pd.DataFrame:
        return self.features[list(self.features.iloc[:0].select_dtypes("number"))]

    @cached_property
    def classes(self) -> NDArray[np.intp]:
        """A code for each row's label; -1 where there is none."""
        if self.label is None:
            return np.full(len(self), -1)
        return np.asarray(self.table[self.label].cat.codes, np.intp)

    @cached_property
    def twins(self) -> NDArray[np.intp]:
        """Rows with equal features have one number. They count up in order of appearance."""
        from aegis_core.tables import row_keys

        keys = row_keys(self.features) if self.features.size else np.arange(len(self))
        return np.asarray(pd.factorize(keys)[0], np.intp)

    @cached_property
    def repeats(self) -> NDArray[np.bool_]:
        """The rows whose features an earlier row has."""
        return np.asarray(self.twins <= np.maximum.accumulate(np.append(-1, self.twins[:-1])))


@dataclass(frozen=True)
class Defect:
    """One fault of the data, where it lies, and what to do about it."""

    kind: str
    message: str
    advice: str
    columns: Sequence[str] = ()
    rows: NDArray[np.bool_] | None = None  # a mask; None if whole columns are at fault
    severity: Severity = "medium"
    details: Mapping[str, Any] = field(default_factory=dict)  # plain data, for the summary


@dataclass(frozen=True)
class Measurement:
    value: float | None = None  # from 0 (unfit) to 1
    defects: Sequence[Defect] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # plain data, for the summary
    lacks: str = ""  # why it could not measure


class Indicator(ABC):
    """Measures one side of a table's fitness for training."""

    scored: bool = True  # if not, it only finds defects, and has no weight
    fits_model: bool = False  # if so, quick checks leave it out

    @abstractmethod
    def measure(self, data: Dataset) -> Measurement: ...
