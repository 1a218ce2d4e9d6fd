"""Cut delimited text into blocks of cells, all still text."""

import re
from collections.abc import Iterator
from io import BufferedReader, TextIOWrapper
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from aegis_core.errors import AegisError
from aegis_core.tables.columns import NULLS
from aegis_core.tables.dialect import Dialect

BLOCK = 1 << 24  # characters
MAX_LINE = 1 << 22
_MAX_LINES_IN_CELL = 1000


def as_text(file: BufferedReader) -> TextIOWrapper:
    return TextIOWrapper(file, "utf-8-sig", "replace")


def blocks(text: TextIO, source: str, size: int | None = None) -> Iterator[str]:
    """Pieces that end where a row does."""
    while block := text.read(size or BLOCK):
        lines = [block, _line(text, source)]
        quotes = sum(part.count('"') for part in lines if '"' in part)
        while quotes % 2 and lines[-1] and len(lines) < _MAX_LINES_IN_CELL:
            lines.append(_line(text, source))
            quotes += lines[-1].count('"')
        yield "".join(lines)


def _line(text: TextIO, source: str) -> str:
    line = text.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise AegisError(f"{source}: a line is longer than {MAX_LINE:,} characters")
    return line


def below_header(head: str, dialect: Dialect) -> str:
    return "".join(head.split("\n", dialect.header_lines)[dialect.header_lines :])


def cells(block: str, dialect: Dialect, source: str) -> pa.Table:
    """The block's rows, without empty ones and repeats of the header."""
    quoted = '"' in block
    if quoted and ' "' in block and re.search(rf'{re.escape(dialect.separator)} +"', block):
        # Arrow takes a quote after a space for text.
        block = _quoted_cells(dialect).sub(r"\g<cell>", block)
    data = pa.py_buffer((block or "\n").encode())
    ragged = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        bare = row.text.strip(f' \t\xa0\x1a"{dialect.separator}')
        if bare and not bare.startswith(("#", "```")):
            ragged.append(row)
        return "error" if ragged else "skip"

    try:
        table = pyarrow.csv.read_csv(
            data,
            pyarrow.csv.ReadOptions(
                column_names=dialect.names, block_size=data.size + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(dialect.names, pa.string()),
                null_values=NULLS,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        row = ragged[0]
        _refuse_open_quote(block, dialect, source)
        raise AegisError(
            f"{source}: a row has {row.actual_columns} cells and the header has "
            f"{row.expected_columns}: {row.text[:60]!r}"
        ) from error
    if quoted and table.num_rows <= block.count("\n", 0, -1):  # a cell may span lines
        _refuse_open_quote(block, dialect, source)
    return _without_echoes(table, dialect.header)


def _quoted_cells(dialect: Dialect) -> re.Pattern[str]:
    edge = rf"[^{re.escape(dialect.separator)}\n]"
    return re.compile(rf'(?<!{edge}) *(?P<cell>"(?:[^"]++|"")*+(?P<closed>"(?= *(?!{edge})))?)')


def _refuse_open_quote(block: str, dialect: Dialect, source: str) -> None:
    """Arrow would take the rows that follow for part of the cell, and say nothing."""
    for match in _quoted_cells(dialect).finditer(block):
        end = block.find("\n", *match.span())
        if not match["closed"] and 0 <= end < len(block) - 1:
            line = block[block.rfind("\n", 0, end) + 1 : end]
            raise AegisError(f"{source}: a quote is never closed in this row: {line[-80:]!r}")


def _without_echoes(table: pa.Table, header: list[str]) -> pa.Table:
    """Drop each row whose every cell is blank or the name of its column."""
    rows = pa.arange(0, table.num_rows)
    for column, name in zip(table.columns, header, strict=True):
        text = pc.utf8_trim(column.take(rows), " \t\ufeff")
        echoes = pc.is_in(text, pa.array([name, "", None]))
        rows = rows.filter(echoes.combine_chunks())
        if not len(rows):
            return table
    return table.filter(pc.invert(pc.is_in(pa.arange(0, table.num_rows), rows)))
