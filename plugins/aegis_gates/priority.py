"""The default gate."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import Decision, Gate, Votes
from aegis_gates.jury import Jury, admit_unknown


class Priority(Gate):
    """The first expert to accuse a row decides it, in the profile's order.

    `seconded` maps an expert to its second, who has no voice of its own but must agree with any
    accusation less confident than `sure`. `yields` maps a label to one that may replace it.
    """

    def __init__(
        self,
        seconded: dict[str, str] | None = None,
        sure: Annotated[float, Field(ge=0, le=1)] = 0.9,
        yields: dict[str, str] | None = None,
    ) -> None:
        self.seconded = seconded or {}
        self.sure = sure
        self.yields = yields or {}
        self.experts = (*self.seconded, *self.seconded.values())

    def decide(self, votes: Votes) -> Decision:
        label = np.full(votes.rows, -1, np.int16)
        by = label.copy()
        confidence = np.full(votes.rows, np.inf, np.float32)
        for vote in Jury(votes).voices:
            if (name := vote.name) in self.seconded.values():
                continue
            own, certainty = vote.label, vote.confidence
            if name in self.seconded:
                alone = (
                    (own > 0) & (certainty < self.sure) & (votes[self.seconded[name]].label != own)
                )
                own, certainty = np.where(alone, 0, own), np.where(alone, 1 - certainty, certainty)
            # A benign row is as sure as its least sure expert.
            takes = (label <= 0) & ((own > 0) | (own == 0) & (certainty < confidence))
            takes |= self._replaces(votes.classes, label, own)
            np.copyto(label, own, where=takes)
            np.copyto(confidence, certainty, where=takes)
            by[takes] = vote.number
        return admit_unknown(Decision(label, confidence, by), votes)

    def explain(self, votes: Votes, decision: Decision) -> str:
        name, label = list(votes.experts)[decision.by[0]], decision.label[0]
        if label < 0:
            return f"no expert accuses it, and '{name}' finds it unlike anything in training"
        if label == 0:
            alone = [each for each in self.seconded if votes[each].accuses[0]]
            unsure = (f"; '{each}' did, but was unsure and not seconded" for each in alone)
            return f"no accusation stands{''.join(unsure)}"
        reason = f"'{name}' is the first expert whose accusation stands"
        if (second := self.seconded.get(name)) and votes[second].label[0] == label:
            return f"{reason}, and '{second}' seconds it"
        return reason + f", being over {self.sure:.0%} sure" * bool(second)

    def _replaces(
        self, classes: tuple[str, ...], earlier: NDArray[np.int16], later: NDArray[np.int16]
    ) -> NDArray[np.bool_]:
        replaces = np.zeros(len(earlier), bool)
        for weak, strong in self.yields.items():
            if weak in classes and strong in classes:
                replaces |= (earlier == classes.index(weak)) & (later == classes.index(strong))
        return replaces
