"""Which labels are probably wrong?"""

from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import Dataset, Defect, Indicator, Measurement
from aegis_micem.shared import NO_LABEL, class_sample, rows_of, sortable

_FOLDS = 3
_SAMPLE = 60_000
_FEWEST = 30  # rows of a class, for a forest to have an opinion on it
_CHUNK = 100_000


class LabelNoise(Indicator):
    """Finds rows to which a forest that never saw them confidently gives another class."""

    scored = False
    fits_model = True

    def __init__(self, confidence: Annotated[float, Field(gt=0.5, le=1)] = 0.85) -> None:
        self.confidence = confidence

    def measure(self, data: Dataset) -> Measurement:
        if data.label is None:
            return Measurement(lacks=NO_LABEL)
        known = np.flatnonzero(np.bincount(data.classes + 1)[1:] >= _FEWEST)
        if len(known) < 2 or data.twins.max() < _FEWEST or not data.features.size:
            return Measurement(lacks=f"it needs two classes of {_FEWEST} rows, with features")
        judged = np.flatnonzero(np.isin(data.classes, known))
        guess, sureness = _out_of_fold(data, judged)
        wrong = (guess != data.classes) & (sureness >= self.confidence)
        details = {"agreement": float((guess == data.classes)[judged].mean())}
        if not wrong.any():
            return Measurement(details=details)
        names = data.table[data.label].cat.categories
        moves = pd.DataFrame({0: names[data.classes[wrong]], 1: names[guess[wrong]]}).value_counts()
        listed = [
            {"label": given, "looks_like": other, "rows": int(count)}
            for given, other, count in moves.head(20).reset_index().itertuples(index=False)
        ]
        defect = Defect(
            "likely_wrong_labels",
            f"the label is probably wrong in {rows_of(wrong)}; most are '{listed[0]['label']}' "
            f"and look like '{listed[0]['looks_like']}'",
            "Check them against the capture. This is a model's opinion, and a quiet attack can "
            "look benign: do not relabel them unseen.",
            [data.label],
            wrong,
            "medium" if wrong.mean() >= 0.02 else "low",
            {"pairs": listed},
        )
        return Measurement(defects=[defect], details=details)


def _out_of_fold(
    data: Dataset, rows: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    from sklearn.ensemble import RandomForestClassifier

    # Copies of a row share a fold, or they would vouch for one another.
    folds = np.random.default_rng(data.seed).permutation(data.twins.max() + 1)[data.twins] % _FOLDS
    sample = class_sample(data, rows, _SAMPLE)
    guess, sureness = data.classes.copy(), np.zeros(len(data))
    for fold in range(_FOLDS):
        seen, unseen = sample[folds[sample] != fold], rows[folds[rows] == fold]
        if not len(seen):
            continue
        forest = RandomForestClassifier(32, min_samples_leaf=3, random_state=data.seed, n_jobs=-1)
        forest.fit(_matrix(data.features, seen), data.classes[seen])
        unseen = unseen[np.isin(data.classes[unseen], forest.classes_)]
        for start in range(0, len(unseen), _CHUNK):
            chunk = unseen[start : start + _CHUNK]
            # Threads add up in any order, and the last digit must not decide.
            chances = forest.predict_proba(_matrix(data.features, chunk)).round(9)
            guess[chunk], sureness[chunk] = forest.classes_[chances.argmax(1)], chances.max(1)
    return guess, sureness


def _matrix(features: pd.DataFrame, rows: NDArray[np.intp]) -> NDArray[np.float32]:
    matrix = np.empty((features.shape[1], len(rows)), np.float32)
    for place, (_, column) in zip(matrix, features.items(), strict=True):
        values = sortable(column.iloc[rows]).astype(float)
        place[:] = np.nan_to_num(values, nan=-1e30).clip(-1e30, 1e30)
    return matrix.T
