"""Match columns by name, whatever its case, spacing and punctuation."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from aegis_core.errors import AegisError, nearest

UNNAMED = "Unnamed: "  # as pandas has it, so that a table matches its re-saved copy


def column_key(name: object) -> str:
    """What all spellings of a name have in common."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


def unique_names(header: Iterable[object]) -> list[str]:
    """Trimmed names, with one made up for a blank and `.1` put after a repeat."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = stem = str(cell).strip("\ufeff \t\r\n\xa0") or f"{UNNAMED}{position}"
        repeats = 0
        while name in names:
            repeats += 1
            name = f"{stem}.{repeats}"
        names[name] = None
    return list(names)


def find_column(table: pd.DataFrame, name: str, source: object) -> str:
    """The table's own spelling of `name`."""
    return _find(table, [name], source)[0]


def select_columns(table: pd.DataFrame, names: Iterable[str], source: object) -> pd.DataFrame:
    """Those columns, in that order and under those names. Nothing is copied."""
    names = list(names)
    found = zip(names, _find(table, names, source), strict=True)
    return pd.DataFrame({name: table[own] for name, own in found}, table.index, copy=False)


def _find(table: pd.DataFrame, names: list[str], source: object) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for column in table.columns:
        spellings.setdefault(column_key(column), []).append(column)
    matches = [
        # The reader keeps `X.1` only where it differs from `X`.
        [name]
        if name in table
        else spellings.get(column_key(name)) or _namesake(name, spellings, names)
        for name in names
    ]
    missing = [name for name, match in zip(names, matches, strict=True) if not match]
    if len(missing) == 1:
        hint = nearest(missing[0], map(str, table.columns))
        raise AegisError(f"{source}: there is no column '{missing[0]}'; {hint}")
    if missing:
        raise AegisError(f"{source}: {len(missing)} columns are missing: {_quoted(missing)}")
    for name, match in zip(names, matches, strict=True):
        if len(match) > 1:
            raise AegisError(f"{source}: '{name}' could be any of {_quoted(match)}")
    return [match[0] for match in matches]


def _namesake(name: str, spellings: dict[str, list[str]], wanted: list[str]) -> list[str]:
    stem = name.removesuffix(".1")
    return spellings.get(column_key(stem), []) if stem in wanted else []


def _quoted(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
