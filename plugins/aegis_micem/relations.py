"""Rules such as `TotPkts = SrcPkts + DstPkts`. They are parsed, never run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core import AegisError, nearest
from aegis_core.tables import column_key
from aegis_micem.shared import Mask

LONGEST_RULE = 1000
_COMPARISON = re.compile(r"\s*(<=|>=|==|!=|[=<>≤≥])\s*")
_SIGN = re.compile(r"\s+([-+])\s+")  # a name may hold a hyphen
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_ALLOWS = {  # the signs that left less right may have
    **dict.fromkeys(("<=", "≤"), (-1, 0)),
    **dict.fromkeys((">=", "≥"), (0, 1)),
    **dict.fromkeys(("=", "=="), (0,)),
    "!=": (-1, 1),
    "<": (-1,),
    ">": (1,),
}
# Exporters round. CICIDS2017 went through a spreadsheet, and keeps three digits of large times.
_ROUNDING = 5e-3


@dataclass(frozen=True)
class Breach:
    columns: list[str]
    rows: Mask


class Rule:
    """A chain of comparisons between sums. `A|B` are two spellings; `*` matches several columns."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = _COMPARISON.split(text.strip()) if len(text) <= LONGEST_RULE else []
        self._comparisons = pieces[1::2]
        self._sums = [["+", *_SIGN.split(side)] for side in pieces[::2]]
        operands = [operand for side in self._sums for operand in side[1::2]]
        self._names = [name for name in operands if not _NUMBER.fullmatch(name)]
        if not (self._comparisons and self._names and all(operands)):
            raise AegisError(f"'{text[:80]}' is not a rule such as 'Total = Sent + Received'")
        if len(self._names) > 1 and any("*" in name for name in self._names):
            raise AegisError(f"'{text}': * is for names in a rule about one column, not a product")

    def fits(self, numbers: pd.DataFrame) -> bool:
        return all(_columns(name, numbers) for name in self._names)

    def require(self, numbers: pd.DataFrame) -> None:
        for name in self._names:
            if not _columns(name, numbers):
                raise AegisError(
                    f"there is no numeric column '{name}'; {nearest(name, numbers.columns)}"
                )

    def breach(self, numbers: pd.DataFrame) -> Breach:
        """Blanks and infinities break no rule: they have findings of their own."""
        columns: dict[str, None] = {}
        rows = np.zeros(len(numbers), bool)
        for binding in self._bindings(numbers):
            broken = self._broken(
                {name: numbers[own].to_numpy(float) for name, own in binding.items()}
            )
            if broken.any():
                rows |= broken
                columns |= dict.fromkeys(binding.values())
        return Breach(list(columns), rows)

    def _bindings(self, numbers: pd.DataFrame) -> Iterator[dict[str, str]]:
        matches = {name: _columns(name, numbers) for name in self._names}
        if len(matches) == 1:
            yield from ({self._names[0]: own} for own in matches[self._names[0]])
        else:
            yield {name: own[0] for name, own in matches.items()}

    def _broken(self, values: Mapping[str, NDArray[np.float64]]) -> Mask:
        with np.errstate(all="ignore"):
            sums = [_total(side, values) for side in self._sums]
            tests = zip(pairwise(sums), self._comparisons, strict=True)
            return np.asarray(np.any([_fails(*pair, how) for pair, how in tests], axis=0))


def _total(side: list[str], values: Mapping[str, NDArray[np.float64]]) -> Any:
    rows = len(next(iter(values.values())))
    terms = (
        (values[operand] if operand in values else float(operand)) * (1 if sign == "+" else -1)
        for sign, operand in zip(side[::2], side[1::2], strict=True)
    )
    return sum(terms, np.zeros(rows))


def _fails(left: Any, right: Any, comparison: str) -> Any:
    difference, allowed = left - right, _ALLOWS[comparison]
    suspects = np.flatnonzero(~np.isin(np.sign(difference), allowed) & np.isfinite(difference))
    fails = np.zeros(len(difference), bool)
    fails[suspects] = True
    if 0 in allowed:
        left, right = left[suspects], right[suspects]
        size = np.minimum(np.abs(left), np.abs(right))
        counted = (left % 1 == 0) & (right % 1 == 0) & (size < 1e7)  # counts are exact
        fails[suspects] = np.abs(left - right) > np.where(counted, 0, _ROUNDING * size)
    return fails


def _columns(name: str, numbers: pd.DataFrame) -> list[str]:
    patterns = ["*".join(map(column_key, each.split("*"))) for each in name.split("|")]
    return [
        column
        for column, key in ((column, column_key(column)) for column in numbers.columns)
        if any(fnmatchcase(key, pattern) for pattern in patterns)
    ]
