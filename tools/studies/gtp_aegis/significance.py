"""Paired tests of one method's gain over another, at several shares of the data."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats


def paired_tests(gains: pd.DataFrame) -> pd.DataFrame:
    """`gains` has a row for each share, and a column for each seed.

    Holm's correction runs over every share, whether or not it showed a gain.
    """
    tests = pd.DataFrame([_test(own) for own in gains.to_numpy()], gains.index)
    return tests.assign(**{f"{name}, Holm": holm(tests[name]) for name in ("t-test", "Wilcoxon")})


def holm(p_values: "pd.Series[float]") -> "pd.Series[float]":
    rising = p_values.sort_values(kind="stable")
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)


def _test(gains: Any) -> dict[str, float]:
    gains = gains.round(9)  # so that equal gains tie
    mean, error, freedom = gains.mean(), gains.std(ddof=1) / np.sqrt(len(gains)), len(gains) - 1
    margin = stats.t.ppf(0.975, freedom) * error
    return {
        "gain": mean,
        "95% from": mean - margin,
        "95% to": mean + margin,
        "t-test": 2 * stats.t.sf(abs(mean) / error, freedom) if error else float(mean == 0),
        "Wilcoxon": stats.wilcoxon(gains).pvalue if gains.any() else 1.0,
    }
