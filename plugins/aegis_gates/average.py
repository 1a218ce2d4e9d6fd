"""Average the experts' probabilities."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import Decision, Votes
from aegis_gates.base import Learning, Learnt, Truth, thinned, tried_findings
from aegis_gates.fitting import FLOOR, minimised
from aegis_gates.jury import Jury, Mask, Shares, Voice, normalised

Weight = Annotated[float, Field(gt=0, le=1e6)]


class _Weights(Learnt):
    weights: dict[str, Weight] = Field(default={})


class WeightedAverage(Learning[_Weights]):
    """The weighted mean of the experts' probabilities.

    Without `weights`, it learns them from out-of-fold votes. An expert not among them weighs 1.
    """

    def __init__(self, weights: dict[str, Weight] | None = None) -> None:
        self.weights = weights
        self.experts = tuple(weights or ())
        self.learnt = _Weights()

    def weigh(self, jury: Jury) -> Decision:
        weights = self.weights or self.learnt.weights
        return jury.likeliest(average(jury, [weights.get(each.name, 1) for each in jury.voices]))

    def may_overrule(self, rule: str, label: str) -> bool:
        return bool(self.weights) or super().may_overrule(rule, label)

    def fit(self, votes: Votes, truth: Truth) -> None:
        jury, truth, importance = thinned(votes, truth)
        if self.weights or not jury.voices:
            return
        heard = np.array([_heard(voice) for voice in jury.voices], float)
        shares = np.array([voice.shares for voice in jury.voices], float)
        right = np.arange(len(jury.classes))[:, None] == truth

        def log_loss(logarithms: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            weights = np.exp(logarithms)
            present = np.tensordot(weights, heard, 1) + 1e-30
            mean = np.tensordot(weights, shares, 1) / present
            hit, total = (mean * right).sum(axis=0) + FLOOR, mean.sum(axis=0) + FLOOR
            slope = importance * (1 / total - right / hit) / present
            gradient = np.tensordot(shares, slope) - np.tensordot(heard, slope * mean)
            return importance @ np.log(total / hit), weights * gradient

        weights = np.exp(minimised(log_loss, (len(jury.voices),), bound=10))
        self.learnt = _Weights(
            weights={each.name: weight for each, weight in zip(jury.voices, weights, strict=True)},
            tried=tried_findings(jury),
        )


def average(jury: Jury, weights: Sequence[float]) -> Shares:
    """A class is averaged over the experts that know it, so that ignorance is no vote against."""
    total, present = np.zeros((2, len(jury.classes), jury.size), np.float32)
    for voice, weight in zip(jury.voices, weights, strict=True):
        if voice.counts.any():
            total += np.float32(weight) * voice.shares
            present += np.float32(weight) * _heard(voice)
    return normalised(np.divide(total, present, out=total, where=present > 0))


def _heard(voice: Voice) -> Mask:
    """By class and row. A rule's finding speaks against every other class."""
    heard: Mask = (voice.knows | voice.rule)[:, None] & voice.counts
    return heard
