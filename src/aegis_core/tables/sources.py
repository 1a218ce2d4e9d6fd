"""The tables that a user names: files, folders of them, and data frames."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from aegis_core.errors import AegisError
from aegis_core.tables.files import is_table
from aegis_core.tables.reader import Source

Sources = Source | Iterable[Source]


def as_sources(data: Sources | None) -> list[Source]:
    if isinstance(data, str | PathLike | pd.DataFrame):
        return [data]
    sources = [] if data is None else list(data)
    if not all(isinstance(each, str | PathLike | pd.DataFrame) for each in sources):
        raise AegisError(f"give paths or data frames, not a {type(data).__name__} of other things")
    return sources


def find_tables(data: Sources | None) -> list[Source]:
    """With each folder replaced by the tables under it."""
    found: list[Source] = []
    for source in as_sources(data):
        if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
            found.append(source)
        elif under := [path for path in sorted(Path(source).rglob("*")) if _counts(path, source)]:
            found += under
        else:
            raise AegisError(f"{source}: the folder holds no table")
    return found


def _counts(path: Path, folder: str | PathLike[str]) -> bool:
    """Jupyter and macOS leave hidden copies. Spark names a folder of parts as if it were a file."""
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return is_table(path) and not (hidden or path.is_dir())
