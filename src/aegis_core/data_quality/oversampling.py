"""SMOTE, among rows of one kind, so that no row is half TCP and half UDP."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.plugin.indicator import Dataset
from aegis_core.tables import OTHER_LABEL, row_keys

Rows = NDArray[np.intp]
NEIGHBOURS = 5
_MOST_PARENTS = 5000  # of a stratum: the search for neighbours is quadratic
_MOST_CODES = 3


def strata_of(data: Dataset) -> Rows:
    """Rows of a stratum have the same class, text, flags and blanks."""
    features = data.features
    copied = features.columns.difference(_measurements(data), sort=False)
    kinds = {f"={name}": features[name] for name in copied}
    for name in data.numbers.columns:
        if not (finite := np.isfinite(values := features[name].to_numpy())).all():
            kinds[f"?{name}"] = pd.Series(np.where(finite, 0, values))
    return np.asarray(pd.factorize(row_keys(pd.DataFrame({**kinds, "class": data.classes})))[0])


def _measurements(data: Dataset) -> list[str]:
    """The columns in which a value between two others makes sense."""
    numbers = data.numbers
    return [
        name
        for name in numbers.columns
        if any(part.nunique() > _MOST_CODES for part in (numbers[name].iloc[:200], numbers[name]))
    ]


def synthesise(
    data: Dataset, strata: Rows, parents: Rows, wanted: Rows
) -> tuple[pd.DataFrame, Rows]:
    """`wanted[s]` new rows for stratum s, and for each a real row of its stratum."""
    names = _measurements(data)
    if not (names and wanted.any()):
        return data.table.iloc[:0], np.empty(0, np.intp)
    from imblearn.over_sampling import SMOTE

    parents = np.random.default_rng(data.seed).permutation(parents[wanted[strata[parents]] > 0])
    parents = parents[pd.Series(parents).groupby(strata[parents]).cumcount() < _MOST_PARENTS]
    values = data.numbers[names].iloc[parents].to_numpy(float)
    values = np.where(np.isfinite(values), values, 0)
    scale = np.abs(values).mean(axis=0)
    scale = 2.0 ** np.ceil(np.log2(np.where(scale, scale, 1)))  # a power of two loses no digit
    kinds, first, sizes = np.unique(strata[parents], return_index=True, return_counts=True)
    targets = dict(zip(kinds.tolist(), (sizes + wanted[kinds]).tolist(), strict=True))
    smote = SMOTE(sampling_strategy=targets, k_neighbors=NEIGHBOURS, random_state=data.seed)
    # The library refuses a lone class, so a row of no stratum comes along.
    points, of = np.vstack([values / scale, np.zeros(len(names))]), np.append(strata[parents], -1)
    points, of = (each[len(parents) + 1 :] for each in smote.fit_resample(points, of))

    models = parents[first][np.searchsorted(kinds, of)]
    made = data.table.iloc[models].reset_index(drop=True)
    for name, column in zip(names, (points * scale).T, strict=True):
        kind = made[name].dtype if made[name].dtype.kind == "f" else float
        made[name] = np.where(np.isfinite(made[name]), column, made[name]).astype(kind)
    for name, reason in data.dropped.items():
        if reason != OTHER_LABEL:  # no such flow was ever seen
            whole = made[name].dtype.kind in "iu"
            made[name] = (made[name].convert_dtypes() if whole else made[name]).mask(
                made.index >= 0
            )
    return made, models
