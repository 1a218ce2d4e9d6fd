"""Tell a table from a capture, and open it whatever it is packed in."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from os import PathLike, fspath
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from aegis_core.errors import AegisError, naming

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = "-"
PARQUET_MAGIC = b"PAR1"
_TABLE_NAME = re.compile(
    r"\.(csv|tsv|tab|txt|binetflow|parquet|pq)(\.(gz|gzip|bz2|xz|zst|zip))?$", re.IGNORECASE
)
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstd.ZstdError)


def is_table(path: str | PathLike[str]) -> bool:
    """By its name alone, so that a missing or damaged table is reported as one."""
    return bool(_TABLE_NAME.search(fspath(path)))


@contextmanager
def unpacked(name: str) -> Iterator[BufferedReader]:
    """The table's bytes. Whatever goes wrong while they are read names the file."""
    with naming(name), ExitStack() as stack:
        file = (
            cast(BufferedReader, sys.stdin.buffer)
            if name == STANDARD_INPUT
            else stack.enter_context(Path(name).open("rb"))
        )
        try:
            head = file.peek(4)
            unpack = next((how for magic, how in _PACKINGS.items() if head.startswith(magic)), None)
            yield stack.enter_context(unpack(file)) if unpack else file
        except _DAMAGE as error:
            raise AegisError(f"{name}: damaged compression: {error}") from error
        except MemoryError as error:
            raise AegisError(f"{name}: the table does not fit in memory") from error
        except pa.ArrowException as error:
            raise AegisError(f"{name}: it cannot be read as a table: {error}") from error


def _only_member(file: BufferedReader) -> Any:
    archive = zipfile.ZipFile(file)
    tables = [
        member
        for member in archive.infolist()
        if is_table(member.filename) and not member.filename.startswith("__MACOSX/")
    ]
    if len(tables) != 1:
        raise AegisError(
            f"{file.name}: the archive holds {len(tables)} CSV, TSV or Parquet files, not one; "
            "unpack it, or save a workbook as CSV"
        )
    try:
        return archive.open(tables[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise zipfile.BadZipFile(error) from error


_PACKINGS: dict[bytes, Callable[[BufferedReader], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zX": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"PK\x03\x04": _only_member,
}
