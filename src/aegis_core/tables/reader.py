"""Read a file or a data frame into numeric and categorical columns."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from aegis_core.errors import AegisError
from aegis_core.tables.columns import Built, ColumnBuilder, spelled
from aegis_core.tables.delimited import as_text, below_header, blocks, cells
from aegis_core.tables.dialect import Dialect, sniff
from aegis_core.tables.files import PARQUET_MAGIC, unpacked
from aegis_core.tables.names import UNNAMED, column_key, unique_names

Source = str | PathLike[str] | pd.DataFrame
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_MOST_CELLS = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 8


@dataclass
class Reading:
    """A table, and what had to be set aside to read it."""

    name: str
    table: pd.DataFrame
    strays: dict[str, "pd.Series[str]"] = field(default_factory=dict)  # text among numbers, by row

    def part(self, rows: slice | NDArray[np.intp]) -> "Reading":
        """Those rows, numbered afresh."""
        table = self.table.iloc[rows]
        strays = {}
        for column, found in self.strays.items():
            at = table.index.get_indexer(found.index)
            if (at >= 0).any():
                strays[column] = found[at >= 0].set_axis(at[at >= 0]).sort_index()
        table = table.reset_index(drop=True)
        for name in table.iloc[:0].select_dtypes("category").columns:
            table[name] = table[name].cat.remove_unused_categories()
        return Reading(self.name, table, strays)

    def warnings(self) -> list[str]:
        return [
            f"{self.name}: {len(found):,} cells of '{column}' are not numbers and count as blank"
            for column, found in self.strays.items()
        ]


def read_table(source: Source, text: Collection[str] = ()) -> pd.DataFrame:
    """Numbers as int64 or float64, text as categories. Columns named in `text` stay text."""
    return load_table(source, text).table


def load_table(source: Source, text: Collection[str] = ()) -> Reading:
    name = source_name(source)
    if isinstance(source, pd.DataFrame):
        return _from_typed(name, source.columns, (values for _, values in source.items()), text)
    with unpacked(name) as file:
        if not file.peek(4).startswith(PARQUET_MAGIC):
            return _from_text(name, blocks(as_text(file), name), text)
        return _from_parquet(name, pq.ParquetFile(file), text)


def source_name(source: Source) -> str:
    return "the data frame" if isinstance(source, pd.DataFrame) else fspath(source)


def _from_parquet(name: str, parquet: pq.ParquetFile, text: Collection[str]) -> Reading:
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    _refuse_too_many(name, sum(group.num_rows * group.num_columns for group in groups))
    names = [each for each in parquet.schema_arrow.names if not each.startswith("__index_level")]

    def columns() -> Iterator["pd.Series[Any]"]:
        """One at a time, so that the table is never in memory twice."""
        earlier: Counter[str] = Counter()
        for each in names:
            # A name also selects its namesakes, and a nested field of that path.
            read = parquet.read([each], use_threads=False)
            at = read.schema.get_all_field_indices(each)[earlier[each]]
            earlier[each] += 1
            yield read[at].to_pandas(date_as_object=False)

    return _from_typed(name, names, columns(), text)


def _refuse_too_many(name: str, count: int) -> None:
    """A few kilobytes, packed, can stand for billions of cells."""
    if count > _MOST_CELLS:
        raise AegisError(
            f"{name}: it has more than {_MOST_CELLS:,} cells, which this machine's memory "
            "cannot hold; use a part of it"
        )


def _from_text(name: str, pieces: Iterator[str], text: Collection[str]) -> Reading:
    head = next(pieces, "")
    dialect = sniff(head, name)
    rows = chain([below_header(head, dialect)], pieces)
    reading = convert(name, (cells(piece, dialect, name) for piece in rows), dialect, text)
    return _without_margins(_without_spare_columns(reading))


def convert(
    name: str, parsed: Iterable[pa.Table], dialect: Dialect, text: Collection[str]
) -> Reading:
    """Give blocks of cells their types, on another core while the next is being cut."""
    keys = set(map(column_key, text))
    builders = {
        column: ColumnBuilder(dialect.decimal_comma, column_key(column) in keys)
        for column in dialect.names
    }

    def add(block: pa.Table) -> None:
        for builder, column in zip(builders.values(), block.columns, strict=True):
            builder.add(column.combine_chunks())

    with ThreadPoolExecutor(1, "aegis-reader") as pool:
        pending, count = pool.submit(lambda: None), 0
        for block in parsed:
            _refuse_too_many(name, count := count + block.num_rows * block.num_columns)
            pending.result()
            pending = pool.submit(add, block)
        pending.result()
    with ThreadPoolExecutor(2, "aegis-reader") as pool:
        built = list(pool.map(ColumnBuilder.finish, builders.values()))
    return assemble(name, dict(zip(builders, built, strict=True)))


def _from_typed(
    name: str, header: Iterable[object], columns: Iterable["pd.Series[Any]"], text: Collection[str]
) -> Reading:
    keys = set(map(column_key, text))
    settled = {}
    for column, values in zip(unique_names(header), columns, strict=True):
        try:
            settled[column] = _settle(values, column_key(column) in keys)
        except UnicodeError:
            raise AegisError(f"{name}: '{column}' holds neither numbers nor UTF-8 text") from None
    return _without_spare_columns(assemble(name, settled))


def _settle(values: "pd.Series[Any]", keep_text: bool) -> Built:
    if pd.api.types.is_datetime64_any_dtype(values):
        return values.array, None
    if pd.api.types.is_timedelta64_dtype(values):
        values = values.dt.total_seconds()
    if pd.api.types.is_numeric_dtype(values) and not keep_text:
        if values.dtype.kind in "iuf" and isinstance(values.dtype, np.dtype):
            return values.to_numpy(), None
        whole = values.dtype.kind != "f" and not values.hasnans
        return values.to_numpy(np.int64) if whole else values.to_numpy(float, na_value=np.nan), None
    builder = ColumnBuilder(as_text=keep_text)
    builder.add(spelled(values))
    return builder.finish()


def assemble(name: str, columns: dict[str, Built]) -> Reading:
    table = pd.DataFrame({column: values for column, (values, _) in columns.items()}, copy=False)
    if table.empty:
        raise AegisError(f"{name}: the table has no rows")
    strays = {column: found for column, (_, found) in columns.items() if found is not None}
    return Reading(name, table, strays)


def _without_spare_columns(reading: Reading) -> Reading:
    """Drop a column that only repeats its namesake, or has neither name nor values."""
    table = reading.table
    for column in table.columns:
        stem = re.sub(r"\.\d+$", "", column)
        repeated = stem != column and stem in table and table[column].equals(table[stem])
        if repeated or (column.startswith(UNNAMED) and table[column].isna().all()):
            del table[column]
            reading.strays.pop(column, None)
    return reading


def _without_margins(reading: Reading) -> Reading:
    """Drop a row of units under the header, and a row of totals at the end."""
    table, last = reading.table, len(reading.table) - 1
    worded = sum(found.index[0] == 0 for found in reading.strays.values())
    units = worded > 1 and bool(table.iloc[:1].select_dtypes("number").isna().all(axis=None))
    corner = reading.strays.get(table.columns[0], table.iloc[:, 0]).get(last)
    totals = bool(_TOTAL.fullmatch(str(corner)))
    if not (units or totals) or last < 2:
        return reading
    return reading.part(slice(int(units), len(table) - totals))
