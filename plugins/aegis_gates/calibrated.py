"""Put the experts' confidences on one scale: how often each was right when it was that sure."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import Decision, Votes
from aegis_gates.base import Coefficient, Learning, Learnt, Truth, thinned, tried_findings
from aegis_gates.fitting import FLOOR, logistic_regression
from aegis_gates.jury import Jury, Voice, hand_over


class _Curves(Learnt):
    # By expert and label: what to add to the slope and to the intercept, in log-odds.
    curves: dict[str, dict[str, tuple[Coefficient, Coefficient]]] = Field(default={})


class Calibrated(Learning[_Curves]):
    """The expert that is likeliest to be right, after Platt scaling of each of its labels."""

    def __init__(self) -> None:
        self.learnt = _Curves()

    def weigh(self, jury: Jury) -> Decision:
        decision = jury.first([])
        best = np.full(jury.size, -np.inf, np.float32)
        for voice in jury.voices:
            curves = self.learnt.curves.get(voice.name, {})
            table = np.array([curves.get(label, (0, 0)) for label in jury.classes], np.float32)
            odds = (1 + table[voice.label, 0]) * _log_odds(voice) + table[voice.label, 1]
            better = voice.counts & (odds > best)
            best[better] = odds[better]
            hand_over(decision, better, voice.label, (1 + np.tanh(odds / 2)) / 2, voice.number)
        for rule in reversed(jury.rules):  # it has the reason to show
            decision.by[rule.accuses & (rule.label == decision.label)] = rule.number
        return decision

    def fit(self, votes: Votes, truth: Truth) -> None:
        jury, truth, importance = thinned(votes, truth)
        self.learnt = _Curves(tried=tried_findings(jury))
        for voice in jury.voices:
            curves = self.learnt.curves[voice.name] = {}
            for code in np.unique(voice.label[voice.counts]):
                rows = voice.label == code
                odds = _log_odds(voice)[rows].astype(float)
                features, offset = np.array([odds, odds**0]), np.array([0 * odds, odds])
                wrong, right = logistic_regression(
                    features, offset, truth[rows] == code, importance[rows]
                )
                slope, intercept = (right - wrong).tolist()
                curves[jury.classes[code]] = slope, intercept


def _log_odds(voice: Voice) -> NDArray[np.float32]:
    confidence = voice.confidence.clip(FLOOR, 1 - FLOOR)
    odds: NDArray[np.float32] = np.log(confidence / (1 - confidence))
    return odds
