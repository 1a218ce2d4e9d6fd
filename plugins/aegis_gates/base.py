"""What holds under every gate that weighs models, and how a gate keeps what it has learnt."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from aegis_core import Decision, Gate, Votes
from aegis_gates.jury import SIGNATURES, Jury, Mask, Voice, admit_unknown, hand_over

_FILE = "gate.json"
_FEWEST_FINDINGS = 20  # before a gate may judge a rule's label by its record
_MOST_PER_CLASS = 3000

Share = Annotated[float, Field(ge=0, le=1)]
Coefficient = Annotated[float, Field(ge=-1e4, le=1e4)]
Truth = NDArray[np.int16]


class Weighing(Gate):
    """Leaves `weigh` only the rows and labels that models can speak about."""

    signatures = SIGNATURES  # this expert counts as a rule, even if it gives probabilities

    @abstractmethod
    def weigh(self, jury: Jury) -> Decision: ...

    def may_overrule(self, rule: str, label: str) -> bool:
        return True

    def decide(self, votes: Votes) -> Decision:
        jury = Jury(votes, self.signatures)
        decision = self.weigh(jury)
        if jury.rules:
            found = np.logical_or.reduce([rule.accuses for rule in jury.rules])
            if found.any():
                self._uphold(decision, jury)
            clean = jury.first((rule, rule.given) for rule in jury.rules)
            hand_over(decision, decision.label < 0, clean.label, clean.confidence, clean.by)
        return admit_unknown(decision, votes)

    def _uphold(self, decision: Decision, jury: Jury) -> None:
        """A rule's finding gives way only to another's, or to models that know its label."""
        upheld = jury.first((rule, self._beyond_dispute(rule, jury)) for rule in jury.rules)
        rows = upheld.label > 0
        for rule in jury.rules:
            rows &= ~(rule.accuses & (rule.label == decision.label))
        hand_over(decision, rows, upheld.label, upheld.confidence, upheld.by)

    def _beyond_dispute(self, rule: Voice, jury: Jury) -> Mask:
        disputable = np.array([self.may_overrule(rule.name, label) for label in jury.classes])
        stands = rule.accuses
        for model in jury.models:
            stands &= ~(model.given & (model.knows & disputable)[rule.label])
        return stands


class Learnt(BaseModel):
    """Everything is kept by name, because a gate may later meet other classes and experts."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    tried: dict[str, list[str]] = {}  # see `tried_findings`


State = TypeVar("State", bound=Learnt)


class Learning(Weighing, Generic[State]):
    learnt: State

    def may_overrule(self, rule: str, label: str) -> bool:
        return label in self.learnt.tried.get(rule, ())

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.learnt.model_dump_json() + "\n")

    def load(self, folder: Path) -> None:
        self.learnt = type(self.learnt).model_validate_json((folder / _FILE).read_bytes())


def tried_findings(jury: Jury) -> dict[str, list[str]]:
    """By rule expert, the labels that it gave often enough for a gate to learn their worth."""
    return {
        rule.name: [
            label
            for code, label in enumerate(jury.classes)
            if code and np.count_nonzero(rule.label == code) >= _FEWEST_FINDINGS
        ]
        for rule in jury.rules
    }


def thinned(votes: Votes, truth: Truth) -> tuple[Jury, Truth, NDArray[np.float64]]:
    """Few enough rows to fit on at once, with weights that restore the classes' proportions."""
    chosen, weights = [np.empty(0, np.intp)], [np.empty(0)]
    for code in range(len(votes.classes)):
        if len(own := np.flatnonzero(truth == code)):
            count = min(len(own), _MOST_PER_CLASS)
            chosen.append(np.random.default_rng(0).choice(own, count, replace=False))
            weights.append(np.full(count, len(own) / count))
    rows, weight = np.concatenate(chosen), np.concatenate(weights)
    return Jury(votes, rows=rows), truth[rows], weight * len(rows) / max(weight.sum(), 1)
