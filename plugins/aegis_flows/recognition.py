"""Read the names and values of a user's table."""

import math
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from aegis_flows.arithmetic import Numbers

_LONGEST_LIMIT = 3600  # seconds


def bare(name: object) -> str:
    """A column's name without its case, blanks and punctuation, or a duplicate's number."""
    return re.sub(r"\.\d+$|[\W_]", "", str(name).strip()).lower()


def match(table: pd.DataFrame, spellings: Mapping[str, str]) -> dict[str, str]:
    """From the table's names to the extractor's. `spellings` is keyed by bare names."""
    return {name: spellings[bare(name)] for name in table.columns if bare(name) in spellings}


class Values:
    """A table's columns under the extractor's names. One that it lacks reads as blank."""

    def __init__(self, table: pd.DataFrame, columns: Mapping[str, str]) -> None:
        self._rows = len(table)
        self._columns = {
            columns[str(name)]: each for name, each in table.items() if name in columns
        }

    def __getitem__(self, name: str) -> Numbers:
        if name not in self._columns:
            return np.full(self._rows, np.nan)
        return pd.to_numeric(self._columns[name], errors="coerce").to_numpy(float, na_value=np.nan)

    def texts(self, name: str) -> list[str]:
        return list(map(str, self._columns[name].unique())) if name in self._columns else []


def time_limit(seconds: Numbers, usual: int) -> int:
    """The limit at which a meter cut its flows: a round number that durations pile up under."""
    seconds = seconds[np.isfinite(seconds)]
    limit = math.ceil(seconds.max(initial=0))
    piled_up = np.count_nonzero(seconds > 0.99 * limit) >= 10 and (limit % 5 == 0 or limit == 1)
    return limit if 0 < limit <= _LONGEST_LIMIT and (piled_up or limit > usual + 1) else usual
