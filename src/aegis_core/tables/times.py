"""Read a column of times, however they are spelled."""

from typing import Any

import numpy as np
import pandas as pd

from aegis_core.errors import AegisError

_NUMERIC_DATE = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d\d)\b"
_HAS_DATE = r"\d{4}[-/.]\d\d?[-/.]\d|\d{8}|[A-Za-z]{3}.*\d{4}|\d-[A-Za-z]{3}-\d"
_CLOCKS = ("%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p")
_SPREADSHEET_DAYS = (32_874, 73_051)  # 1990 to 2100


def read_times(values: "pd.Series[Any]", source: object) -> "pd.Series[pd.Timestamp]":
    """Times in UTC, NaT where blank. A time that names no zone is taken to be in UTC."""
    where = f"{source}: column '{values.name}'"
    if pd.api.types.is_datetime64_any_dtype(values):
        return pd.to_datetime(values, utc=True).dt.as_unit("ns")
    if pd.api.types.is_numeric_dtype(values):
        return _from_numbers(values, where)
    codes, found = pd.factorize(values)
    times = _from_text(pd.Series(found.astype("str")).str.strip(), where)
    return pd.Series(times.array.take(codes, allow_fill=True), values.index, name=values.name)


def _from_numbers(values: "pd.Series[Any]", where: str) -> "pd.Series[pd.Timestamp]":
    """Since 1970, in the unit that their size suggests."""
    size = values.abs().max()
    if values.notna().any() and values.dropna().between(*_SPREADSHEET_DAYS).all():
        raise AegisError(
            f"{where}: {size:g} may be seconds or a spreadsheet's count of days; "
            "write times like 2024-01-31 12:00:00"
        )
    nanoseconds = (
        10**9 if not size >= 1e11 else 10**6 if size < 1e14 else 1000 if size < 1e17 else 1
    )
    if size * float(nanoseconds) >= 2**63:
        raise AegisError(f"{where}: {size:g} is not a time")
    known = values.fillna(0).to_numpy()
    whole = known.astype(np.int64)
    # A float's last digits are noise, so fractions are kept to the microsecond.
    fraction = np.round((known - whole) * nanoseconds, -3).astype(np.int64)
    times = pd.Series(
        (whole * nanoseconds + fraction).view("M8[ns]"), values.index, name=values.name
    )
    return pd.to_datetime(times.where(values.notna()), utc=True)


def _from_text(text: "pd.Series[str]", where: str) -> "pd.Series[pd.Timestamp]":
    numeric = text.str.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?")
    times = _from_numbers(pd.to_numeric(text[numeric]), where).reindex(text.index)
    dates = _year_first(text[~numeric & (text != "")], where)
    dated = dates[dates.str.contains(_HAS_DATE)]  # pandas would take 12:00 for today
    for spelling in ("ISO8601", *_CLOCKS, "mixed"):
        parsed = pd.to_datetime(dated, format=spelling, utc=True, errors="coerce")
        parsed = parsed[parsed.dt.year.between(1678, 2261)]
        times.loc[parsed.index] = parsed.dt.as_unit("ns")
        dated = dated.drop(parsed.index)
    unread = dates.index[times[dates.index].isna()]
    if len(unread):
        raise AegisError(
            f"{where}: '{text[unread[0]]}' is not a date; write it like 2024-01-31 12:00:00"
        )
    return times


def _year_first(text: "pd.Series[str]", where: str) -> "pd.Series[str]":
    """Turn 31/01/2024 round. The column as a whole must show which number is the day."""
    days = text[text.str.match(_NUMERIC_DATE)].str.replace(r"[ T,].*", "", regex=True)
    parts = days.drop_duplicates().str.extract(_NUMERIC_DATE)
    if parts.empty:
        return text
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first = (first > 12).any() or (parts[1] == ".").all()
    if not (day_first or (second > 12).any() or (first == second).all()):
        example = days[parts.index[first != second]].iloc[0]
        raise AegisError(
            f"{where}: in '{example}' the day or the month may come first; "
            "write dates like 2024-01-31"
        )
    turned = text.str.replace(_NUMERIC_DATE, r"\4-\3-\1" if day_first else r"\4-\1-\3", regex=True)
    return turned.str.replace(r"^(\d\d-\d\d?-\d\d?\b)", r"20\1", regex=True)
