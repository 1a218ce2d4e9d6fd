"""Simulated flow tables of any size."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

_CLASSES = {"benign": 0.7, "flood": 0.15, "scan": 0.1, "slow": 0.04, "web": 0.01}


def flow_table(rows: int, seed: int, columns: int = 80) -> pd.DataFrame:
    """Long-tailed counts and rates that depend a little on the class, with blanks and repeats."""
    dice = np.random.default_rng(seed)
    kind = dice.choice(len(_CLASSES), rows, p=list(_CLASSES.values()))
    order = np.where(dice.random(rows) < 0.05, dice.integers(rows, size=rows), np.arange(rows))
    table = {}
    for number in range(columns - 1):
        centres = dice.normal(3, 0.4, len(_CLASSES))
        values = np.exp(centres[kind] + dice.standard_normal(rows, np.float32))
        if number % 10 == 9:
            values[dice.random(rows) < 0.01] = np.nan
        table[f"x{number}"] = (values.round(3) if number % 2 else values.astype(np.int64))[order]
    labels = pd.Categorical.from_codes(kind[order], pd.Index(list(_CLASSES)))
    return pd.DataFrame(table, copy=False).assign(Label=labels)


def flow_csv(folder: Path, rows: int, seed: int) -> Path:
    if not (path := folder / f"{rows}.csv").exists():
        table = flow_table(rows, seed).astype({"Label": str})
        pyarrow.csv.write_csv(pa.Table.from_pandas(table), path)
    return path
