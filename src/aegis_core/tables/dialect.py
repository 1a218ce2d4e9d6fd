"""Work out, from its first lines, how a delimited file is written."""

import csv
import re
from dataclasses import dataclass
from io import StringIO
from itertools import islice

from aegis_core.errors import AegisError
from aegis_core.tables.names import unique_names

MAX_COLUMNS = 10_000
_SEPARATORS = ",;\t|"
_HEAD = 1 << 20  # characters
_ROWS_TO_LOOK_AT = 200
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)
# 1,234 and 1.234 may be either a thousand or about one. These spellings can only be a fraction.
_FRACTION = r"-?(\d+{0}(\d\d?|\d{{4,}})|(0|\d{{4,}}){0}\d+|\d+({1}\d{{3}})+{0}\d+)([eE].*)?"
_WITH_POINT = re.compile(_FRACTION.format(r"\.", ",") + r"|-?\d{1,3}(,\d{3}){2,}")
_WITH_COMMA = re.compile(_FRACTION.format(",", r"[.\s]"))
_EITHER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: list[str]  # as it is written
    names: list[str]
    header_lines: int  # up to and with the header
    decimal_comma: bool


def sniff(head: str, source: str) -> Dialect:
    if "\0" in head[:64]:
        raise AegisError(f"{source}: it is not a table in UTF-8; save it as CSV (UTF-8) or Parquet")
    head = head[: head.find("\n", _HEAD) + 1 or None]
    splits = {separator: _split(head, separator, source) for separator in _SEPARATORS}
    separator = max(splits, key=lambda each: _evenness([row for _, row in splits[each]]))
    lines, rows = [line for line, _ in splits[separator]], [row for _, row in splits[separator]]
    if not rows:
        raise AegisError(f"{source}: the file is empty")
    at = _find_header(rows)
    header, body = rows[at], rows[at + 1 :]
    numbers = [cell for cell in header if _NUMBER.fullmatch(cell)]
    if len(numbers) > len(header) / 2 and numbers != [str(n) for n in range(len(numbers))]:
        raise AegisError(f"{source}: line {lines[at]} holds numbers; add a line of column names")
    # A separator may end the header and not the rows, or the reverse.
    while body and len(header) > len(body[0]) and not header[-1]:
        header.pop()
    if body and all(len(row) == len(header) + 1 and not row[-1] for row in body):
        header.append("")
    if len(header) > MAX_COLUMNS:
        raise AegisError(f"{source}: it has more than {MAX_COLUMNS:,} columns")
    decimal_comma = _has_decimal_comma(body, separator, source)
    return Dialect(separator, header, unique_names(header), lines[at], decimal_comma)


def _split(head: str, separator: str, source: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the line it ends on."""
    reader = csv.reader(StringIO(head), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    try:
        return list(islice(((line, row) for line, row in rows if any(row)), _ROWS_TO_LOOK_AT))
    except csv.Error:  # a huge cell: this is not the separator, or a quote is never closed
        first = head.partition("\n")[0]
        return [(1, [cell.strip(' "') for cell in first.split(separator)])]


def _evenness(rows: list[list[str]]) -> tuple[int, int]:
    """The right separator cuts most rows into the same number of cells."""
    widths = [len(row) for row in rows if len(row) > 1]
    return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))


def _find_header(rows: list[list[str]]) -> int:
    """The first row that is about as full as the data: titles and notes are sparser."""
    filled = [1 + sum(map(bool, row[1:])) for row in rows]  # an index column has no name
    usual = sorted(filled)[len(filled) * 3 // 4]
    return next(at for at, count in enumerate(filled) if count >= 0.75 * usual)


def _has_decimal_comma(rows: list[list[str]], separator: str, source: str) -> bool:
    cells = {cell for row in rows for cell in row if "," in cell or "." in cell}
    commas = sum(bool(_WITH_COMMA.fullmatch(cell)) for cell in cells)
    points = sum(bool(_WITH_POINT.fullmatch(cell)) for cell in cells)
    if commas or points:
        return commas > points
    for cell in sorted(filter(_EITHER.fullmatch, cells)):
        if "," in cell or separator == ";":
            raise AegisError(
                f"{source}: '{cell}' may hold a decimal mark or a thousands mark; save the table "
                "with commas between cells, decimal points and no thousands marks"
            )
    return False
