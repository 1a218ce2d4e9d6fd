"""Find the rows of a table that are equal, where there are enough to be worth it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Places = NDArray[np.intp]

_SAMPLE = 1024
_dice = np.random.default_rng()  # unseeded, so that no attacker can aim at a benign row's key


def find_repeats(rows: pd.DataFrame) -> tuple[Places, Places] | None:
    """The first row of each kind, and each row's kind. It looks only at tables of float32."""
    if len(rows) < 2 * _SAMPLE or set(rows.dtypes) != {np.dtype(np.float32)}:
        return None
    if len(pd.unique(_keys(rows.iloc[:: len(rows) // _SAMPLE]))) > 0.75 * _SAMPLE:
        return None
    kinds = pd.factorize(_keys(rows))[0]
    return np.flatnonzero(np.diff(np.maximum.accumulate(kinds), prepend=-1)), kinds


def _keys(rows: pd.DataFrame) -> NDArray[np.uint64]:
    """Two different rows share a key once in 2**33 draws at worst."""
    keys = np.zeros(len(rows), np.uint64)
    factors = _dice.integers(1 << 64, size=rows.shape[1], dtype=np.uint64)
    for column, factor in zip(rows.to_numpy().T, factors, strict=True):
        bits = column.view(np.uint32)
        keys += (bits ^ bits >> 16) * factor  # a round number's low bits are all 0
    return keys
