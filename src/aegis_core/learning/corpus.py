"""Labelled data, whether captures or tables, as training and evaluation see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.encoding import Encoding
from aegis_core.plugin.opinion import BENIGN, UNKNOWN
from aegis_core.plugin.votes import Votes
from aegis_core.profile.ensemble import Ensemble
from aegis_core.profile.loading import Draft
from aegis_core.tables.labels import class_key

Mask = NDArray[np.bool_]  # over a corpus's cases
Lesson = tuple[pd.DataFrame, "pd.Series[str]"]  # rows, and their labels


@dataclass
class Hearing:
    """The votes on some cases of one capture or table."""

    cases: NDArray[np.intp]
    truth: pd.Categorical
    votes: Votes
    covers: int  # how many of the chosen cases they stand for
    # What `score` makes of them, where that is more than the gate's word: see `VERDICT`.
    verdicts: NDArray[Any] | None = None


class Corpus(ABC):
    """`cases` has a row for each packet, or each row of a table.

    Its columns are `source` (a place in `sources`), `number` (the frame or row, from 1) and
    `label`; and, where they are known, `group` and `time`.
    """

    sources: list[str]
    cases: pd.DataFrame
    numbered_by: str  # what users call a case's number
    notes: list[str]

    def everything(self) -> Mask:
        return np.ones(len(self.cases), bool)

    @abstractmethod
    def assemble(
        self, draft: Draft, model: str | Path | None = None, untrained: bool = True
    ) -> Ensemble:
        """A profile's ensemble, connected to this data."""

    @abstractmethod
    def encoding(self, ensemble: Ensemble, chosen: Mask) -> tuple[Encoding, dict[str, str]]:
        """Fitted on the chosen cases alone; and the columns that it drops, with the reasons."""

    @abstractmethod
    def lesson(self, ensemble: Ensemble, name: str, chosen: Mask, seed: int) -> Lesson:
        """What the expert of this name learns from the chosen cases."""

    @abstractmethod
    def hear(self, ensemble: Ensemble, chosen: Mask, as_scored: bool = False) -> Iterator[Hearing]:
        """`as_scored` takes the verdicts through the rest of `score`, incidents included."""

    def prepare(self, ensemble: Ensemble) -> None:  # noqa: B027
        """Keep what no split changes: features, and the opinions that need no training."""

    def meet(self, ensemble: Ensemble) -> list[str]:
        """Spell the labels as a trained model does. Returns warnings about the pair."""
        uses, experts = ensemble.profile.experts, ensemble.experts
        known = {uses[n].classes.get(label, label) for n in experts for label in experts[n].classes}
        spelling = {class_key(label): label for label in known - {UNKNOWN}}
        self._respell(lambda label: spelling.get(class_key(label), label))
        warnings = []
        if all(expert.classes for expert in experts.values()):  # or it may give any class
            warnings += [
                f"'{label}' is no class of the model, so it cannot be recognised"
                for label in sorted(set(self.cases["label"].unique()) - known - {BENIGN})
            ]
        taught = ensemble.model.manifest.training.get("data") if ensemble.model else None
        warnings += [
            f"{name}: the model was trained on a file of this name; if it is the same, "
            "the figures flatter"
            for name in self.sources
            if isinstance(taught, list) and Path(name).name in taught and Path(name).is_file()
        ]
        return warnings

    def checks(self, draft: Draft, dropped: dict[str, str]) -> list[str]:
        """What a quick look at the data's quality shows."""
        return []

    def _respell(self, spell: Callable[[str], str]) -> None:
        self.cases["label"] = self.cases["label"].cat.rename_categories(spell)

    def repeats(self, train: Mask, dropped: dict[str, str]) -> Mask | None:
        """The cases whose features equal a training case's, where that can be told."""
        return None
