"""Run several profiles on the same splits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.errors import AegisError
from aegis_core.evaluation.metrics import HEADLINE, Figures
from aegis_core.evaluation.open_set import leave_each_out
from aegis_core.evaluation.outcome import judge
from aegis_core.evaluation.trials import Trials
from aegis_core.learning import splits
from aegis_core.learning.corpus import Corpus, Mask
from aegis_core.learning.fitting import Fitter
from aegis_core.output.wording import inert
from aegis_core.profile.ensemble import Ensemble
from aegis_core.profile.loading import Draft

TRAIN, TEST = 0, 1


@dataclass
class Protocol:
    corpus: Corpus
    drafts: Sequence[Draft]
    by: str
    train_share: float
    seeds: Sequence[int]
    dropped: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # of the first split
    warnings: list[str] = field(default_factory=list)
    _parts: list[splits.Numbers] = field(default_factory=list)
    _trials: dict[str, Trials] = field(default_factory=dict)
    _facts: dict[str, Figures] = field(default_factory=dict)  # by profile, whatever the split

    def test(self, model: str | Path | None) -> dict[str, Figures]:
        """A trained model, on every case."""
        ensembles = [self.corpus.assemble(draft, model, untrained=False) for draft in self.drafts]
        everything = self.corpus.everything()
        self._parts.append(np.full(len(everything), TEST, np.int8))
        for ensemble in ensembles:
            self.warnings += self.corpus.meet(ensemble)
            self.corpus.prepare(ensemble)
            self._try(ensemble, everything, None, 0)
        return self._figures()

    def run(self, open_set: bool = False) -> dict[str, Figures]:
        for draft in self.drafts:  # every profile is checked before any work
            self.corpus.assemble(draft)
        for seed in self.seeds:
            train, test = self._split(seed)
            fitter = Fitter(self.corpus, train, self._folds_by(), seed)
            for draft in self.drafts:
                began = perf_counter()
                fitted = fitter.fit(draft)
                seconds = perf_counter() - began
                self.dropped |= fitted.dropped
                repeated = self.corpus.repeats(train, fitted.dropped)
                self._try(fitted.ensemble, test, repeated, seconds)
        results = self._figures()
        if self.by == splits.PACKET:
            self._add_honest(results)
        for draft in self.drafts if open_set else ():
            train, test = self._parts[0] == TRAIN, self._parts[0] == TEST
            results[draft.name]["open_set"] = leave_each_out(
                self.corpus, draft, train, test, self._folds_by(), self.seeds[0]
            )
        return results

    def splits(self) -> pd.DataFrame:
        names = pd.Index(["left out", "train", "test"])
        places = self._places(np.arange(len(self.corpus.cases)))
        return pd.concat(
            [
                places.assign(repeat=repeat, part=pd.Categorical.from_codes(parts + 1, names))
                for repeat, parts in enumerate(self._parts)
            ],
            ignore_index=True,
        )

    def predictions(self) -> pd.DataFrame:
        tables = []
        for name, trials in self._trials.items():
            pooled = trials.pooled()
            parts = (self._places(pooled.verdicts.index), pooled.verdicts, pooled.opinions)
            table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
            table.insert(0, "profile", name)
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def _places(self, cases: Any) -> pd.DataFrame:
        own = self.corpus.cases.iloc[cases]
        codes, names = pd.factorize(pd.Index(map(inert, self.corpus.sources)))
        source = pd.Categorical.from_codes(codes[own["source"]], names)
        return pd.DataFrame({"capture": source, self.corpus.numbered_by: own["number"].to_numpy()})

    def _folds_by(self) -> str:
        return splits.honest(self.corpus.cases) if self.by == splits.GIVEN else self.by

    def _split(self, seed: int) -> tuple[Mask, Mask]:
        cases = self.corpus.cases
        dealt = splits.deal(cases, self.by, [self.train_share, 1 - self.train_share], seed)
        train, test = dealt.parts == TRAIN, dealt.parts == TEST
        if not (train.any() and test.any()):
            raise AegisError(
                f"{', '.join(self.corpus.sources)}: too few rows to split by {self.by}"
            )
        taught, tested = set(cases["label"][train].unique()), set(cases["label"][test].unique())
        for classes, remark in (
            (
                dealt.cut_by_time,
                "fills only one capture, so it is split by time, with a gap; its figures flatter",
            ),
            (sorted(tested - taught), "is in no training row, so it cannot be recognised"),
            (sorted(taught - tested), "is in no test row, so it is not measured"),
        ):
            self.warnings += [f"'{label}' {remark}" for label in classes]
        self.details = self.details or {
            "train_rows": train.sum(),
            "test_rows": test.sum(),
            "split_by_time": dealt.cut_by_time,
        }
        self._parts.append(dealt.parts)
        return train, test

    def _try(self, ensemble: Ensemble, test: Mask, repeated: Mask | None, fitting: float) -> None:
        began = perf_counter()
        outcome = judge(self.corpus, ensemble, test, as_scored=True)
        seconds = {"train_seconds": fitting, "test_seconds": perf_counter() - began}
        trials = self._trials.setdefault(ensemble.name, Trials(self.corpus, self.seeds[0]))
        trials.add(outcome, repeated, seconds)
        self._facts[ensemble.name] = {"unit": ensemble.unit, "did_not_run": ensemble.absent}

    def _figures(self) -> dict[str, Figures]:
        for name, facts in self._facts.items():
            self.warnings += [
                f"{name}: '{each}' did not run: {why}" for each, why in facts["did_not_run"].items()
            ]
        if len({facts["unit"] for facts in self._facts.values()}) > 1:
            self.warnings.append(
                "some of these profiles judge packets and some flows, so compare their incidents, "
                "not their accuracy"
            )
        return {
            name: {**trials.figures(), **self._facts[name]} for name, trials in self._trials.items()
        }

    def _add_honest(self, results: dict[str, Figures]) -> None:
        honest = Protocol(self.corpus, self.drafts, splits.CAPTURE, self.train_share, self.seeds)
        for name, figures in honest.run().items():
            results[name]["split_by_capture"] = {
                key: figures[key] for key in (*HEADLINE, "per_class")
            }
        self.warnings += [
            "a split by packet tests on the attacks that were trained on; "
            "expect the figures of the split by capture",
            *honest.warnings,
        ]
