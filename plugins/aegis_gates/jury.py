"""The votes as every gate here reads them: rules apart from models, and `unknown` set aside."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core import BENIGN, UNKNOWN, Decision, Votes

SIGNATURES = "signatures"

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp] | slice
Shares = NDArray[np.float32]  # a row for each class, and a column for each row judged


class Voice:
    """One expert's vote. Where it says `unknown`, it has no opinion here."""

    def __init__(self, votes: Votes, name: str, rule: bool, rows: Rows) -> None:
        self._vote, self._rows = votes[name], rows
        self.name, self.number, self.rule = name, votes.number(name), rule
        known = self._vote.classes - {UNKNOWN}
        self.knows = np.array([label in known for label in votes.classes])
        self.label, self.confidence = self._vote.label[rows], self._vote.confidence[rows]
        if UNKNOWN in self._vote.classes:
            self.label = np.where(self.label == votes.classes.index(UNKNOWN), -1, self.label)

    @property
    def given(self) -> Mask:
        return self.label >= 0

    @property
    def accuses(self) -> Mask:
        return self.label > 0

    @property
    def counts(self) -> Mask:
        """A rule that found nothing says little about what a model found."""
        return self.accuses if self.rule else self.given

    @cached_property
    def shares(self) -> Shares:
        """Its probabilities where it counts, and zeros elsewhere."""
        probabilities = np.ascontiguousarray(self._vote.probabilities[self._rows].T)
        return np.where(self.knows[:, None] & self.counts, probabilities, 0)


class Jury:
    def __init__(self, votes: Votes, signatures: str = SIGNATURES, rows: Rows = slice(None)):
        self.classes = votes.classes
        self.size = votes.rows if isinstance(rows, slice) else len(rows)
        self.voices = [
            Voice(votes, name, vote.by_rule or name == signatures, rows)
            for name, vote in votes.experts.items()
            # An expert that only tells familiar from unknown clears nobody.
            if vote.classes and vote.classes - {BENIGN} != {UNKNOWN}
        ]
        self.rules = [voice for voice in self.voices if voice.rule]
        self.models = [voice for voice in self.voices if not voice.rule]

    def led_by(self, name: str) -> list[Voice]:
        """The models, with this one first."""
        return sorted(self.models, key=lambda voice: voice.name != name)

    def first(self, speakers: Iterable[tuple[Voice, Mask]]) -> Decision:
        """Each row goes to the first voice whose mask holds it."""
        label = np.full(self.size, -1, np.int16)
        decision = Decision(label, np.zeros(self.size, np.float32), label.copy())
        for voice, mask in speakers:
            hand_over(decision, mask & (label < 0), voice.label, voice.confidence, voice.number)
        return decision

    def accusations(self) -> list[tuple[Voice, Mask]]:
        return [(rule, rule.accuses) for rule in self.rules]

    def shares_of(self, decision: Decision) -> Shares:
        """The probabilities of whoever decided each row."""
        shares = np.zeros((len(self.classes), self.size), np.float32)
        for voice in self.voices:
            if (chosen := decision.by == voice.number).any():
                np.copyto(shares, voice.shares, where=chosen)
        return shares

    def likeliest(self, shares: Shares) -> Decision:
        """Credited to a rule that found the label, or else to the model that was surest of it."""
        label, rows = shares.argmax(axis=0).astype(np.int16), np.arange(self.size)
        by, best = np.full(self.size, -1, np.int16), np.full(self.size, -1, np.float32)
        for voice in self.voices:
            support = voice.shares[label, rows] + (voice.rule & (voice.label == label))
            better = voice.counts & (support > best)
            by[better], best[better] = voice.number, support[better]
        label[by < 0] = -1
        return Decision(label, shares.max(axis=0), by, shares.T)


def hand_over(decision: Decision, rows: Mask, label: Any, confidence: Any, by: Any) -> None:
    np.copyto(decision.label, label, where=rows)
    np.copyto(decision.confidence, confidence, where=rows)
    np.copyto(decision.by, by, where=rows)
    if decision.probabilities is not None:
        taken = np.flatnonzero(rows)
        decision.probabilities[taken] = 0
        decision.probabilities[taken, 0] = 1 - decision.confidence[taken]
        decision.probabilities[taken, decision.label[taken]] += decision.confidence[taken]


def admit_unknown(decision: Decision, votes: Votes) -> Decision:
    """`unknown` replaces a benign verdict, and never an accusation."""
    for name, vote in votes.experts.items():
        if UNKNOWN in vote.classes:
            rows = (decision.label <= 0) & (vote.label == votes.classes.index(UNKNOWN))
            hand_over(decision, rows, vote.label, vote.confidence, votes.number(name))
    return decision


def normalised(shares: Shares) -> Shares:
    # Class by class: numpy's own sum would round differently for each batch size.
    total: Shares = np.maximum(sum(shares), np.finfo(np.float32).tiny)
    return shares / total
