"""A small, untidy table for experts to learn from."""

import numpy as np
import pandas as pd


def examples(classes=("benign", "flood", "scan"), rows=240):
    dice = np.random.default_rng(0)
    kinds = np.arange(rows) % len(classes)
    table = pd.DataFrame(
        {
            "size": dice.normal(200 + 400 * kinds, 60),
            "rate [1/s]": np.where(dice.random(rows) < 0.2, np.nan, dice.normal(kinds)),
            "ttl": dice.integers(60, 64, rows),
            "fixed": 7.0,
            "blank": np.nan,
        }
    )
    table.loc[:1, "rate [1/s]"] = np.inf, 1e300
    return table, pd.Series(np.array(classes)[kinds])


def probabilities(expert, rows):
    opinion = expert.judge(rows[list(expert.needs)])
    return pd.DataFrame(opinion.table[opinion.choice], opinion.index, list(opinion.classes))
