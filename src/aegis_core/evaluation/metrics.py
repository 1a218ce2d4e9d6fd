"""The figures of an evaluation. `unknown` is a miss, but no false positive."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.evaluation.outcome import Outcome
from aegis_core.plugin.opinion import BENIGN, UNKNOWN, in_order

HEADLINE = ("accuracy", "macro_f1", "false_positive_rate")
_BINS, _RESAMPLES = 10, 500

Matrix = NDArray[Any]  # truth by verdict, in the last two axes; benign is first, unknown last
Figures = dict[str, Any]


def labels_of(verdicts: pd.DataFrame) -> list[str]:
    found = {*verdicts["truth"].unique(), *verdicts["label"].unique()}
    return [*in_order(found - {UNKNOWN}), UNKNOWN]


def confusion(verdicts: pd.DataFrame, labels: Sequence[str], groups: Any = 0) -> Matrix:
    """A matrix for each group, which are numbered from 0."""
    truth, given = (
        verdicts[name].cat.set_categories(labels).cat.codes.to_numpy(np.int64)
        for name in ("truth", "label")
    )
    size = len(labels)
    cells = (np.max(groups) + 1) * size * size
    return np.bincount((groups * size + truth) * size + given, minlength=cells).reshape(
        -1, size, size
    )


def headline(matrix: Matrix) -> Figures:
    """Macro-F1 is over the classes that the test cases hold."""
    hits, held, given = np.diagonal(matrix, 0, -2, -1), matrix.sum(-1), matrix.sum(-2)
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": hits.sum(-1) / held.sum(-1),
            "macro_f1": np.where(held, 2 * hits / (held + given), 0).sum(-1) / (held > 0).sum(-1),
            "false_positive_rate": matrix[..., 0, 1:-1].sum(-1) / held[..., 0],
            "unknown_rate": given[..., -1] / held.sum(-1),
        }


def per_class(matrix: Matrix, labels: Sequence[str]) -> Figures:
    hits, held, given = np.diagonal(matrix), matrix.sum(1), matrix.sum(0)
    return {
        label: {
            "precision": hits[n] / given[n] if given[n] else None,
            "recall": hits[n] / held[n] if held[n] else None,
            "f1": 2 * hits[n] / (held[n] + given[n]),
            "support": held[n],
        }
        for n, label in enumerate(labels)
        if held[n] or (given[n] and label != UNKNOWN)
    }


def measure(verdicts: pd.DataFrame) -> Figures:
    """From the columns `truth` and `label`."""
    labels = labels_of(verdicts)
    (matrix,) = confusion(verdicts, labels)
    return {**headline(matrix), "per_class": per_class(matrix, labels)}


def mean(several: Sequence[Figures]) -> Figures:
    return {str(name): value for name, value in pd.DataFrame(several).astype(float).mean().items()}


def resample(matrices: Matrix, dice: np.random.Generator) -> Figures:
    """The headline figures of bootstrap samples: of whole groups, or, with one, of its cases."""
    count, size = matrices.shape[:2]
    if count > 1:
        weights = dice.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        return headline(np.tensordot(weights.astype(float), matrices, 1))
    cells = dice.multinomial(matrices.sum(), matrices.ravel() / matrices.sum(), _RESAMPLES)
    return headline(cells.reshape(-1, size, size))


def calibration(outcome: Outcome) -> Figures:
    """Over the cases that got a class. Brier's score is summed over the classes, so from 0 to 2."""
    judged = (outcome.verdicts["label"] != UNKNOWN).to_numpy()
    if not judged.any():
        return {"ece": None, "brier": None, "bins": []}
    verdicts, probabilities = outcome.verdicts[judged], outcome.probabilities[judged]
    truth = verdicts["truth"].cat.set_categories(probabilities.columns).cat.codes.to_numpy()
    shares = probabilities.to_numpy()
    of_truth = np.where(truth >= 0, shares[np.arange(len(truth)), truth], 0)
    given = verdicts["label"].cat.set_categories(verdicts["truth"].cat.categories)
    cases = pd.DataFrame(
        {"confidence": verdicts["confidence"], "accuracy": given == verdicts["truth"]}
    )
    binned = cases.astype(float).groupby(np.minimum(cases["confidence"] * _BINS // 1, _BINS - 1))
    bins = binned.mean().assign(cases=binned.size())
    return {
        "ece": np.average((bins["confidence"] - bins["accuracy"]).abs(), weights=bins["cases"]),
        "brier": np.mean(np.square(shares).sum(axis=1) - 2 * of_truth + 1, dtype=np.float64),
        "bins": bins.to_dict("records"),
    }


def incidents(verdicts: pd.DataFrame, sources: Any) -> Figures:
    """An attack is one label in one capture. An incident with that label and one of its packets
    finds it; an incident whose packets are mostly benign is false."""
    cases = verdicts.assign(source=sources)
    flagged = cases[cases["incident"] > 0].astype({"truth": str, "label": str})
    attacks = cases.loc[cases["truth"] != BENIGN, ["source", "truth"]].drop_duplicates()
    found = flagged.loc[flagged["truth"] == flagged["label"], ["source", "truth"]].drop_duplicates()
    innocent = (flagged["truth"] == BENIGN).groupby([flagged["source"], flagged["incident"]]).mean()
    return {"attacks": len(attacks), "found": len(found), "false": int((innocent > 0.5).sum())}
