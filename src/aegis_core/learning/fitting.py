"""Fit a profile's experts and gate to the chosen cases of a corpus, and to nothing else."""

import hashlib
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.encoding import Encoding
from aegis_core.errors import AegisError, blaming
from aegis_core.learning import splits
from aegis_core.learning.corpus import Corpus, Lesson, Mask
from aegis_core.model import EXAMPLES, OPINIONS, save_model
from aegis_core.pipeline.gating import examples_for_gate, fit_gate
from aegis_core.plugin.contracts import Expert
from aegis_core.plugin.opinion import TRUE_LABEL
from aegis_core.profile.ensemble import Ensemble, NoGate
from aegis_core.profile.loading import Draft

MOST_OPINIONS = 50_000  # out-of-fold cases that a gate learns from
_HELD_OUT = 0.1
_RARE = 500


@dataclass
class Fitted:
    ensemble: Ensemble
    dropped: dict[str, str] = field(default_factory=dict)  # columns, and why
    defects: list[str] = field(default_factory=list)  # of the data
    opinions: pd.DataFrame | None = None  # out of fold, with the true labels
    examples: pd.DataFrame | None = None  # of each class, to rehearse when adapting

    def save(self, folder: Path, training: dict[str, Any]) -> None:
        ensemble = self.ensemble
        save_model(
            folder,
            ensemble.name,
            ensemble.profile,
            {name: ensemble.experts[name] for name in ensemble.blanks},
            training,
            encoding=ensemble.encoding,
            encoded=ensemble.encoded,
            gate=ensemble.gate if ensemble.gate.learns else None,
            tables={OPINIONS: self.opinions, EXAMPLES: self.examples},
        )


class Fitter:
    """Profiles fitted by one fitter share every expert that they have in common."""

    def __init__(self, corpus: Corpus, chosen: Mask, by: str, seed: int) -> None:
        """`by` is how the chosen cases are dealt into folds: see `splits`."""
        self._corpus, self._chosen, self._by, self._seed = corpus, chosen, by, seed
        self._experts: dict[tuple[object, ...], Expert] = {}
        self._fills: dict[object, dict[str, float]] = {}
        self._encodings: dict[str, tuple[Encoding, dict[str, str]]] = {}

    def fit(self, draft: Draft, for_keeps: bool = False) -> Fitted:
        """`for_keeps` checks the data first, and adds what a stored model needs later."""
        fitted = Fitted(ensemble := self._corpus.assemble(draft))
        self._corpus.prepare(ensemble)
        if ensemble.encoded:
            source = ensemble.profile.model_dump_json(include={"extractors"})
            if source not in self._encodings:
                self._encodings[source] = self._corpus.encoding(ensemble, self._chosen)
            ensemble.encoding, fitted.dropped = self._encodings[source]

        if for_keeps:
            fitted.defects = self._corpus.checks(draft, fitted.dropped)
            for defect in fitted.defects:  # now, before a long fit
                logging.getLogger("aegis").info("data quality: %s", defect)

        folds, wanted = ensemble.profile.training.folds, for_keeps or ensemble.gate.learns
        if folds == 1:
            # The same experts must come out whether or not anyone asks for their opinions.
            by = splits.TAIL if self._by == splits.CAPTURE else splits.STRATIFIED
            held = self._deal(by, [1 - _HELD_OUT, _HELD_OUT]) == 1
            fitted.ensemble = self._teach(ensemble, self._chosen & ~held)
            trials = [(fitted.ensemble, held)]
        else:
            fitted.ensemble = self._teach(ensemble, self._chosen)
            trials = self._cross_fit(ensemble, folds) if wanted else []
        if wanted:
            fitted.opinions = out_of_fold(self._corpus, trials, self._seed)
        if ensemble.gate.learns:
            if fitted.opinions is None:
                raise AegisError("there are too few rows to hold any out for the gate")
            fit_gate(ensemble.gate, fitted.opinions, ensemble.profile.experts)
        if for_keeps and ensemble.profile.training.examples and not ensemble.encoded:
            fitted.examples = self._examples(ensemble)
        return fitted

    def _examples(self, ensemble: Ensemble) -> pd.DataFrame | None:
        """One table must serve every learner, so they must all read the same rows."""
        if (
            len({(ensemble.experts[n].unit, ensemble.experts[n].needs) for n in ensemble.blanks})
            != 1
        ):
            return None
        rows, labels = self._corpus.lesson(ensemble, min(ensemble.blanks), self._chosen, self._seed)
        return draw_examples(rows, labels, ensemble.profile.training.examples, self._seed)

    def _deal(self, by: str, shares: list[float]) -> splits.Numbers:
        parts = np.full(len(self._chosen), splits.LEFT_OUT)
        cases = self._corpus.cases[self._chosen]
        if by == splits.GROUP and cases["group"].nunique() == 1:
            by = splits.STRATIFIED
        parts[self._chosen] = splits.deal(cases, by, shares, self._seed).parts
        return parts

    def _cross_fit(self, ensemble: Ensemble, folds: int) -> list[tuple[Ensemble, Mask]]:
        parts, trials = self._deal(self._by, [1 / folds] * folds), []
        for fold in range(folds):
            held, rest = parts == fold, (parts != fold) & (parts != splits.LEFT_OUT)
            learnt = self._corpus.cases["label"][rest].unique()
            if held.any() and len(set(learnt) - set(ensemble.profile.training.ignore)) > 1:
                trials.append((self._teach(ensemble, rest), held))
        return trials

    def _teach(self, ensemble: Ensemble, chosen: Mask) -> Ensemble:
        profile, experts = ensemble.profile, dict(ensemble.experts)
        common = (
            hashlib.sha256(np.packbits(chosen).tobytes()).digest(),
            profile.model_dump_json(include={"extractors", "unit", "repair"}),
            profile.training.model_dump_json(include={"ignore", "draw", "most_rows"}),
        )
        lessons: dict[tuple[object, ...], Lesson] = {}
        for name, blank in ensemble.blanks.items():
            key = (*common, profile.experts[name].model_dump_json(exclude={"classes"}))
            if key not in self._experts:
                reads = experts[name].unit, experts[name].needs
                if reads not in lessons:
                    lessons[reads] = self._lesson(ensemble, name, chosen, common)
                self._experts[key] = teach(name, blank(self._seed), *lessons[reads])
            experts[name] = self._experts[key]
        encoding = ensemble.encoding
        if encoding and common in self._fills:
            encoding = encoding.model_copy(update={"fills": self._fills[common]})
        return replace(ensemble, experts=experts, encoding=encoding)

    def _lesson(self, ensemble: Ensemble, name: str, chosen: Mask, key: object) -> Lesson:
        rows, labels = self._corpus.lesson(ensemble, name, chosen, self._seed)
        if len(rows) > (most := ensemble.profile.training.most_rows or len(rows)):
            # Classes keep their shares, but a rare one keeps enough rows to learn from.
            chances = np.maximum(most / len(rows), _RARE / labels.map(labels.value_counts()))
            kept = np.random.default_rng(self._seed).random(len(rows)) < np.asarray(chances)
            rows, labels = rows[kept], labels[kept]
        if (settings := ensemble.profile.repair) is None:
            return rows, labels
        from aegis_core.data_quality.step import repair_rows

        if name not in ensemble.encoded:  # scoring could not fill its blanks likewise
            settings = settings.model_copy(update={"blanks": "keep"})
        rows, labels, fills = repair_rows(rows, labels, settings, self._seed)
        if fills:
            self._fills[key] = fills
        return rows, labels


def teach(name: str, expert: Expert, rows: pd.DataFrame, labels: "pd.Series[str]") -> Expert:
    classes = sorted(labels.unique())
    if len(classes) < 2:
        found = f"only '{classes[0]}'" if classes else "none"
        raise AegisError(f"expert '{name}' needs two classes to learn from, and was given {found}")
    logging.getLogger("aegis.progress").info("Fitting '%s' to %s rows", name, f"{len(rows):,}")
    with blaming(f"expert '{name}'"):
        expert.fit(rows, labels)
    return expert


def draw_examples(
    rows: pd.DataFrame, labels: "pd.Series[str]", each: int, seed: int
) -> pd.DataFrame:
    distinct = rows.assign(**{TRUE_LABEL: labels}).drop_duplicates()
    return distinct.sample(frac=1, random_state=seed).groupby(TRUE_LABEL).head(each)


def out_of_fold(
    corpus: Corpus, trials: list[tuple[Ensemble, Mask]], seed: int
) -> pd.DataFrame | None:
    """A sample of each ensemble's opinions on the cases that were held out from it."""
    dice, tables = np.random.default_rng(seed), []
    share = MOST_OPINIONS / max(sum(int(held.sum()) for _, held in trials), 1)
    for ensemble, held in trials:
        for hearing in corpus.hear(replace(ensemble, gate=NoGate()), held) if held.any() else ():
            # A capture's flows are fewer than its packets, and all the more are kept.
            wanted = share * hearing.covers
            drawn = np.flatnonzero(dice.random(len(hearing.cases)) * len(hearing.cases) < wanted)
            tables.append(examples_for_gate(hearing.votes.take(drawn), hearing.truth[drawn]))
    return join_opinions(tables) if sum(map(len, tables)) else None


def join_opinions(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Where an expert spoke, a class that one table lacks had no probability."""
    whole = pd.concat(tables, ignore_index=True)
    for name in [name for name in whole.columns if ":" in name]:
        if not all(name in table for table in tables):
            own = whole.columns.str.startswith(name.partition(":")[0] + ":")
            whole[name] = whole[name].mask(
                whole[name].isna() & whole.loc[:, own].count(axis=1).gt(0), 0
            )
    return whole
