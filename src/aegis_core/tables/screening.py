"""Find the columns that say which row this is, or what its label is, and not how it behaved."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.tables.association import restates_label
from aegis_core.tables.names import find_column
from aegis_core.tables.positions import find_positions
from aegis_core.tables.rows import sample_rows

IDENTIFIER = "identifier"
POSITION = "row position"
ADDRESS = "address"
PORT = "port"
TIME_STAMP = "time stamp"
OTHER_LABEL = "another spelling of the label"

_SAMPLE = 20_000
_FEW = 200
_END = "(s|d|src|dst|source|dest|destination)"
# Names are matched as lower-case words with one space between them.
_BY_NAME = {
    POSITION: r"unnamed \d+( \d+)?|(row |record )?(seq|index|idx)|offset|row|no|level 0|packet"
    r"|(row|line|record|frame|packet|flow) (number|num|no)",
    IDENTIFIER: r"(.* )?(id|uid|uuid|guid|teid|seid|imsi|imei|supi|msisdn|apn|dnn)"
    r"|flowid|(tcp|udp) stream|capture|file ?(name)?",
    ADDRESS: rf"(.* )?{_END}?(ip|ipv[46]|addr|address|mac)( ?(addr|address))?"
    r"|((ip|ipv6|eth) )?(src|dst)|source|destination|id (orig|resp) h",
    PORT: rf"(.* )?{_END}?port( (no|num|number))?|port {_END}|id (orig|resp) p",
    TIME_STAMP: r"(.* )?(time ?stamp|date ?(time)?|epoch|seen( ms)?)|ts|[sl]?time"
    r"|(flow )?(start|end|last|first|stop) ?time|frame time( relative)?",
}
_BY_TEXT = {
    ADDRESS: r"(\d{1,3}\.){3}\d{1,3}(:\d+)?|([0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F.]*|.*::[0-9a-f]*",
    TIME_STAMP: r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}([ T].*)?|\d\d?:\d\d[:.]\d.*"
    r"|.*\b[A-Z][a-z]{2}\b.*\b20\d\d\b.*",
    IDENTIFIER: r".*(\d{1,3}\.){3}\d{1,3}.*",
}
_YEARS = (9.4e8, 2.3e9)  # 2000 to 2042, in seconds


def screen_columns(
    table: pd.DataFrame, label: str | None, keep: Collection[str] = ()
) -> dict[str, str]:
    """The columns that training must drop, each with its reason.

    The index must give each row's place in its file. A column that merely predicts the label
    well is not among them.
    """
    spared = {label, *(find_column(table, name, "the columns to keep") for name in keep)}
    rows = _sample(table)
    columns = [str(name) for name in table.columns if name != label]
    reasons = {name: _by_name(name) or _by_content(rows[name]) for name in columns}
    if label is not None:
        classes = rows[label].astype("category")
        for name in columns:
            if not reasons[name] and restates_label(rows[name], classes, words(name)):
                reasons[name] = OTHER_LABEL
    features = rows[[name for name in columns if not reasons[name]]]
    reasons |= dict.fromkeys(find_positions(features), POSITION)
    return {name: reason for name, reason in reasons.items() if reason and name not in spared}


def words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _sample(table: pd.DataFrame) -> pd.DataFrame:
    """Some rows, in the file's order."""
    order = np.argsort(table.index.to_numpy(), kind="stable")
    return table.iloc[order[sample_rows(len(order), _SAMPLE)]]


def _by_name(name: str) -> str | None:
    spelled = words(name)
    reason = next((why for why, names in _BY_NAME.items() if re.fullmatch(names, spelled)), None)
    if reason in (ADDRESS, PORT) and re.search(
        r"\b(is|same|per|ct|n|count|unique|distinct)\b", spelled
    ):
        return None  # a count of addresses or ports is behaviour
    return reason


def _by_content(values: "pd.Series[Any]") -> str | None:
    known = values.dropna()
    if known.empty:
        return None
    if pd.api.types.is_datetime64_any_dtype(known):
        return TIME_STAMP
    if pd.api.types.is_numeric_dtype(known):
        return TIME_STAMP if _is_epoch(known.to_numpy(float)) else None
    some = known.iloc[:: max(1, len(known) // _FEW)].astype("str")
    for reason, pattern in _BY_TEXT.items():
        if some.str.fullmatch(pattern).mean() > 0.9:
            return reason
    return IDENTIFIER if known.nunique() > max(_FEW / 4, len(known) / 2) else None


def _is_epoch(values: np.ndarray) -> bool:
    """Close together, and of the size of a recent date in s, ms, µs or ns. Zero is "none"."""
    values = values[values != 0]
    if len(values) < 10 or not _YEARS[0] < values.min() < values.max() < 1.1 * values.min():
        return False
    return any(_YEARS[0] < values.min() / 1000**power < _YEARS[1] for power in range(4))
