"""The input-dependent confidence gate of the GTP-AEGIS paper (its Algorithm 2)."""

from itertools import product

import numpy as np

from aegis_core import Decision, Votes
from aegis_gates.base import Learning, Learnt, Share, Truth
from aegis_gates.jury import SIGNATURES, Jury, hand_over

# The paper's grid, from the pair that overrules the model least. Ties go to the earlier pair.
THETAS = (0.85, 0.80, 0.75, 0.70, 0.65, 0.55)
TAUS = (0.50, 0.55, 0.60, 0.65, 0.70)


class _Thresholds(Learnt):
    theta: Share = 0.75
    tau: Share = 0.6


class ConfidenceGate(Learning[_Thresholds]):
    """A signature that fired; else the centroids, if only they are sure; else the model.

    `theta` and `tau` are tuned for accuracy on out-of-fold votes, unless they are given.
    """

    def __init__(
        self,
        signatures: str | None = None,
        model: str | None = None,
        centroids: str | None = None,
        theta: Share | None = None,
        tau: Share | None = None,
        signature_weight: Share = 0.85,
        centroid_weight: Share = 0.70,
    ) -> None:
        self.experts = tuple(name for name in (signatures, model, centroids) if name)
        self.signatures = signatures or SIGNATURES
        self.model, self.centroids = model or "catboost", centroids
        self.theta, self.tau = theta, tau
        self.signature_weight, self.centroid_weight = signature_weight, centroid_weight
        self.learnt = _Thresholds()

    def weigh(self, jury: Jury) -> Decision:
        theta = self.learnt.theta if self.theta is None else self.theta
        return self._route(jury, theta, self.learnt.tau if self.tau is None else self.tau)

    def explain(self, votes: Votes, decision: Decision) -> str:
        jury = Jury(votes, self.signatures)
        theta = self.learnt.theta if self.theta is None else self.theta
        tau = self.learnt.tau if self.tau is None else self.tau
        name, sure = list(votes.experts)[decision.by[0]], self._model(jury).confidence[0]
        if fired := [rule.name for rule in jury.rules if rule.accuses[0]]:
            return f"'{fired[0]}' fired, and weighs {self.signature_weight} against the model"
        if sure >= tau:
            return f"no signature fired, and the model's {sure:.2f} is at least tau, {tau}"
        return f"the model's {sure:.2f} is below tau, {tau}; with theta {theta}, '{name}' decided"

    def may_overrule(self, rule: str, label: str) -> bool:
        return True  # by the paper's weights, whatever the rule's record

    def fit(self, votes: Votes, truth: Truth) -> None:
        thetas = THETAS if self.theta is None else (self.theta,)
        taus = TAUS if self.tau is None else (self.tau,)
        model = self._model(Jury(votes, self.signatures))
        doubtful = np.flatnonzero(model.confidence < max(taus))  # no other row can change
        jury = Jury(votes, self.signatures, doubtful)
        theta, tau = max(
            product(thetas, taus),
            key=lambda pair: np.count_nonzero(self._route(jury, *pair).label == truth[doubtful]),
        )
        self.learnt = _Thresholds(theta=theta, tau=tau)

    def _model(self, jury: Jury) -> Decision:
        return jury.first((model, model.given) for model in jury.led_by(self.model))

    def _route(self, jury: Jury, theta: float, tau: float) -> Decision:
        decision = self._model(jury)
        unsure = decision.confidence < tau
        challenges = [
            (voice, unsure & voice.accuses & (voice.confidence > theta))
            for voice in jury.models
            if self.centroids in (None, voice.name)
        ]
        rival = jury.first([*jury.accusations(), *challenges])
        if (contested := rival.label > 0).any():
            signed = np.isin(rival.by, [rule.number for rule in jury.rules])
            weight = np.where(signed, self.signature_weight, self.centroid_weight)
            weight = np.where(decision.label < 0, 1, weight).astype(np.float32)
            mixed = weight * jury.shares_of(rival) + (1 - weight) * jury.shares_of(decision)
            label = mixed.argmax(axis=0)
            by = np.where(label == rival.label, rival.by, decision.by)
            hand_over(decision, contested, label, mixed.max(axis=0), by)
        return decision
