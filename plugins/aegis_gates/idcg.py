"""The input-dependent confidence gate of the GTP-AEGIS paper (its Algorithm 2)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from aegis_core import Decision, Gate, Votes

Share = Annotated[float, Field(ge=0, le=1)]


class ConfidenceGate(Gate):
    """A signature that fired; else the centroids, if only they are sure; else the model."""

    def __init__(
        self,
        signatures: str = "signatures",
        model: str = "catboost",
        centroids: str = "ncre",
        theta: Share = 0.75,
        tau: Share = 0.6,
        signature_weight: Share = 0.85,
        centroid_weight: Share = 0.70,
    ) -> None:
        self.experts = (signatures, model, centroids)
        self.theta, self.tau = theta, tau
        self.weights = (signature_weight, centroid_weight)

    def decide(self, votes: Votes) -> Decision:
        signatures, model, centroids = (votes[name] for name in self.experts)
        overruled = (
            centroids.accuses & (centroids.confidence > self.theta) & (model.confidence < self.tau)
        )
        probabilities = model.probabilities.copy()
        by = np.full(votes.rows, votes.number(self.experts[1]))
        for name, weight, chosen in (
            (self.experts[0], self.weights[0], signatures.accuses),
            (self.experts[2], self.weights[1], overruled & ~signatures.accuses),
        ):
            if chosen.any():
                own = votes[name].probabilities[chosen]
                mixed = weight * own + (1 - weight) * probabilities[chosen]
                probabilities[chosen] = np.where(model.given[chosen, None], mixed, own)
                by[chosen] = votes.number(name)
        return Decision.from_probabilities(probabilities, by)
