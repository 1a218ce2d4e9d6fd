"""Write tables batch by batch, on another core."""

import json
import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from aegis_core.capture.records import NO_TIME

TIME = pa.timestamp("ns", "UTC")
TEXT = pa.dictionary(pa.int32(), pa.string())


class TableWriter:
    """Parquet or CSV, by the file's name. Without a file, it keeps the table in memory."""

    def __init__(self, path: Path | None, schema: pa.Schema, about: dict[str, Any]) -> None:
        self.schema = schema
        self.kept: list[pa.Table] = []
        self._pool = ThreadPoolExecutor(1, "aegis-writer")
        self._pending: Future[None] | None = None
        self._writer: Any = None
        # As bytes, because a file's name need not be valid text.
        self._file: Any = path and pa.OSFile(os.fsencode(path), "wb")
        if path and path.suffix.lower() == ".csv":
            self._header = _inert(pa.chunked_array([schema.names])).to_pylist()
            plain = zip(
                self._header, (pa.string() if t == TEXT else t for t in schema.types), strict=True
            )
            self._writer = pyarrow.csv.CSVWriter(self._file, pa.schema(plain))
        elif path:
            texts = [field.name for field in schema if _is_text(field.type)]
            self._writer = pq.ParquetWriter(
                self._file,
                schema.with_metadata({"aegis": json.dumps(about)}),
                use_dictionary=texts,
                write_statistics=False,
            )

    def write(self, table: pa.Table) -> None:
        self._wait()
        self._pending = self._pool.submit(self._write, table)

    def close(self) -> None:
        try:
            self._wait()
        finally:
            self._pool.shutdown()
            if self._writer:
                with self._file:
                    self._writer.close()

    def _wait(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def _write(self, table: pa.Table) -> None:
        table = table.cast(self.schema)
        if self._writer is None:
            self.kept.append(table)
        elif isinstance(self._writer, pq.ParquetWriter):
            self._writer.write_table(table)
        else:
            columns = [_inert(each) if _is_text(each.type) else each for each in table.columns]
            self._writer.write_table(pa.table(columns, self._header))


def _is_text(kind: pa.DataType) -> bool:
    return kind in (TEXT, pa.string(), pa.large_string())


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Keep a spreadsheet from running text as a formula."""
    text = column.cast(pa.string()) if column.type == TEXT else column
    escaped = pc.replace_substring_regex(text, r"^([=+@\t\r]|-.)", r"'\1")
    return pc.if_else(pc.match_substring_regex(text, r"^-\d+(\.\d+)?$"), text, escaped)


def coded(codes: NDArray[Any], names: list[str]) -> pa.Array:
    """Text from codes; -1 is null."""
    missing = codes < 0
    indices = pa.array(codes.astype(np.int32), mask=missing if missing.any() else None)
    # A file's name need not be valid text.
    return pa.DictionaryArray.from_arrays(
        indices, [n.encode(errors="replace").decode() for n in names]
    )


def frame_columns(captures: list[str], frames: NDArray[Any]) -> dict[str, pa.Array]:
    """The columns that say which packet a row is about."""
    time = frames["time"].copy()
    missing = time == NO_TIME
    return {
        "capture": coded(frames["capture"], captures),
        "packet": pa.array(frames["number"].copy()),
        "time": pa.array(time, TIME, mask=missing if missing.any() else None),
    }
