"""What a gate is given, and what it returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.plugin.opinion import Finding, Opinion

NO_LABEL = -1

Places = NDArray[np.intp]


class Answers:
    """An opinion's answers, over the classes of the whole ensemble."""

    def __init__(self, opinion: Opinion, classes: tuple[str, ...], renamed: Mapping[str, str]):
        self.opinion = opinion
        self.classes = frozenset(renamed.get(own, own) for own in opinion.classes)
        self.table = np.zeros((len(opinion.table) + 1, len(classes)), np.float32, order="F")
        for own, column in zip(opinion.classes, opinion.table.T, strict=True):
            self.table[:-1, classes.index(renamed.get(own, own))] += column
        self.label = self.table.argmax(axis=1).astype(np.int16)
        self.confidence = self.table.max(axis=1)
        # The extra, last answer is what a choice of -1 picks.
        self.label[-1], self.table[-1] = NO_LABEL, np.nan


class Vote:
    """One expert's opinions on one batch. Labels index `Votes.classes`, where benign is 0."""

    def __init__(self, rows: int, width: int) -> None:
        self.label = np.full(rows, NO_LABEL, np.int16)
        self.confidence = np.zeros(rows, np.float32)
        self._width = width
        self._sources: list[Answers] = []
        self._source = np.full(rows, -1, np.int32)
        self._position = np.zeros(rows, np.intp)  # in the source's index

    @property
    def given(self) -> NDArray[np.bool_]:
        return self.label >= 0

    @property
    def accuses(self) -> NDArray[np.bool_]:
        return self.label > 0

    @property
    def classes(self) -> frozenset[str]:
        """Those that the expert chose among. Its probability of any other is 0."""
        return frozenset().union(*(answers.classes for answers in self._sources))

    @property
    def by_rule(self) -> bool:
        """Whether it reports findings, so that its benign means only "nothing found"."""
        return bool(self._sources) and all(each.opinion.findings for each in self._sources)

    @cached_property
    def probabilities(self) -> NDArray[np.float32]:
        """A row for each row and a column for each class; NaN where there is no opinion."""
        result = np.full((len(self.label), self._width), np.nan, np.float32)
        for number, answers in enumerate(self._sources):
            rows = np.flatnonzero(self._source == number)
            result[rows] = answers.table[answers.opinion.choice[self._position[rows]]]
        return result

    def add(self, answers: Answers, rows: Places, positions: Places) -> None:
        """Take in the opinion's entries at `positions`, as being about `rows` of the batch."""
        choice = answers.opinion.choice[positions].astype(np.intp)
        label, confidence = answers.label[choice], answers.confidence[choice]
        if self._sources or not answers.opinion.index.is_unique:
            strength = _strength(label, confidence)
            better = np.flatnonzero(strength > _strength(self.label[rows], self.confidence[rows]))
            if not answers.opinion.index.is_unique:  # the last write wins
                better = better[np.argsort(-strength[better], kind="stable")[::-1]]
            rows, positions = rows[better], positions[better]
            label, confidence = label[better], confidence[better]
        self.label[rows], self.confidence[rows] = label, confidence
        self._source[rows], self._position[rows] = len(self._sources), positions
        self._sources.append(answers)

    def take(self, rows: Places) -> "Vote":
        part = Vote(0, self._width)
        part.label, part.confidence = self.label[rows], self.confidence[rows]
        part._sources = self._sources
        part._source, part._position = self._source[rows], self._position[rows]
        return part

    def findings(self, rows: Places) -> Iterator[tuple[Finding, Places]]:
        """Each finding among `rows`, with where in `rows` it was made."""
        for number, answers in enumerate(self._sources):
            if not answers.opinion.findings:
                continue
            places = np.flatnonzero(self._source[rows] == number)
            choices = pd.Series(answers.opinion.choice[self._position[rows[places]]])
            for choice, among in choices.groupby(choices).indices.items():
                if finding := answers.opinion.findings[int(choice)]:  # type: ignore[call-overload]
                    yield finding, places[among]

    def evidence(self, row: int) -> dict[Any, Any]:
        if self._source[row] < 0:
            return {}
        return self._sources[int(self._source[row])].opinion.facts(self._position[row])


def _strength(label: NDArray[np.int16], confidence: NDArray[np.float32]) -> NDArray[np.float64]:
    return 2.0 * np.sign(label) + confidence.astype(np.float64)


@dataclass(frozen=True)
class Votes:
    """Every expert's vote on one batch, in the profile's order."""

    classes: tuple[str, ...]  # benign, then the union of the experts' other classes
    experts: dict[str, Vote]  # an optional expert that did not run has no opinions
    rows: int

    @classmethod
    def from_opinions(
        cls,
        opinions: Mapping[str, Opinion | None],
        index: "pd.Index[int]",
        classes: tuple[str, ...],
    ) -> Self:
        """The votes on the rows of `index`."""
        votes = {name: Vote(len(index), len(classes)) for name in opinions}
        for name, opinion in opinions.items():
            if opinion is not None:
                rows = index.get_indexer(opinion.index)
                positions = np.flatnonzero(rows >= 0)
                votes[name].add(Answers(opinion, classes, {}), rows[positions], positions)
        return cls(classes, votes, len(index))

    def __getitem__(self, expert: str) -> Vote:
        return self.experts[expert]

    def take(self, rows: Places) -> "Votes":
        """The votes on some of the rows."""
        return Votes(
            self.classes, {n: vote.take(rows) for n, vote in self.experts.items()}, len(rows)
        )

    def number(self, expert: str) -> int:
        """The value of `Decision.by` that names this expert."""
        return list(self.experts).index(expert)


@dataclass(frozen=True)
class Decision:
    label: NDArray[np.int16]  # -1 where no expert had an opinion
    confidence: NDArray[np.float32]
    by: NDArray[np.int16]  # the expert that decided: see `Votes.number`
    probabilities: NDArray[Any] | None = None  # of each class, if the gate works them out

    @classmethod
    def from_probabilities(cls, probabilities: NDArray[Any], by: NDArray[Any]) -> Self:
        """The likeliest class of each row. A row of NaN gets no label."""
        confidence = probabilities.max(axis=1).astype(np.float32)
        label = np.where(np.isnan(confidence), NO_LABEL, probabilities.argmax(axis=1))
        return cls(label.astype(np.int16), confidence, by.astype(np.int16), probabilities)
