"""Learn from the experts' out-of-fold probabilities what each is worth on each class."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import UNKNOWN, Decision, Votes
from aegis_gates.average import average
from aegis_gates.base import Coefficient, Learning, Learnt, Truth, thinned, tried_findings
from aegis_gates.fitting import FLOOR, logistic_regression
from aegis_gates.jury import Jury, Shares, normalised


class _Coefficients(Learnt):
    # By expert, then the class that it speaks of, then the class whose logit moves.
    coefficients: dict[str, dict[str, dict[str, Coefficient]]] = Field(default={})


class Stacking(Learning[_Coefficients]):
    """A logistic regression on every expert's probabilities.

    It learns a correction to their plain average, which is what stands where it has no data.
    """

    def __init__(self) -> None:
        self.learnt = _Coefficients()

    def weigh(self, jury: Jury) -> Decision:
        logits = _average_logits(jury)
        for expert, spoken, feature in _features(jury):
            moves = self.learnt.coefficients.get(expert, {}).get(spoken, {})
            # Not a matrix product, which would round differently for each batch size.
            for label, logit in zip(jury.classes, logits, strict=True):
                if label in moves:
                    logit += np.float32(moves[label]) * feature
        logits[np.array(jury.classes) == UNKNOWN] = -np.inf
        return jury.likeliest(normalised(np.exp(logits - logits.max(axis=0))))

    def fit(self, votes: Votes, truth: Truth) -> None:
        jury, truth, importance = thinned(votes, truth)
        self.learnt = _Coefficients(tried=tried_findings(jury))
        if not (named := list(_features(jury))):
            return
        features = np.array([feature for *_, feature in named], float)
        fitted = logistic_regression(features, _average_logits(jury), truth, importance)
        for (expert, spoken, _), moves in zip(named, fitted.T.tolist(), strict=True):
            own = self.learnt.coefficients.setdefault(expert, {})
            own[spoken] = dict(zip(jury.classes, moves, strict=True))


def _average_logits(jury: Jury) -> Shares:
    logits: Shares = np.log(average(jury, [1] * len(jury.voices)) + np.float32(FLOOR))
    return logits


def _features(jury: Jury) -> Iterator[tuple[str, str, NDArray[np.float32]]]:
    """Logarithms of probabilities, shifted so that an impossible class, or silence, is 0."""
    for voice in jury.voices:
        for label, share in zip(jury.classes, voice.shares, strict=True):
            if share.any():
                yield voice.name, label, np.log1p(share / np.float32(FLOOR))
