"""Gather one profile's results over the repeats of an evaluation."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.evaluation import metrics
from aegis_core.evaluation.metrics import HEADLINE, Figures
from aegis_core.evaluation.outcome import Outcome
from aegis_core.learning.corpus import Corpus, Mask

_MOST_GROUPS = 1000  # beyond this, groups are pooled for the bootstrap


@dataclass
class Trials:
    corpus: Corpus
    seed: int
    outcomes: list[Outcome] = field(default_factory=list)
    repeats: list[Figures] = field(default_factory=list)
    _fresh: list[Figures] = field(default_factory=list)
    _resampled: list[Figures] = field(default_factory=list)
    _incidents: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome, repeated: Mask | None, seconds: dict[str, float]) -> None:
        verdicts = outcome.verdicts
        cases = self.corpus.cases.iloc[verdicts.index]
        groups = pd.factorize(cases["group"])[0] % _MOST_GROUPS if "group" in cases else 0
        labels = metrics.labels_of(verdicts)
        matrices = metrics.confusion(verdicts, labels, groups)
        self.outcomes.append(outcome)
        self.repeats.append({**metrics.headline(matrices.sum(0)), "rows": len(verdicts), **seconds})
        # One capture's packets are much alike, and cannot tell how the next capture will go.
        if "group" not in cases or len(matrices) > 1:
            self._resampled.append(metrics.resample(matrices, np.random.default_rng(self.seed)))
        if repeated is not None:
            fresh = verdicts[~repeated[verdicts.index]]
            (matrix,) = metrics.confusion(fresh, labels)
            self._fresh.append({**metrics.headline(matrix), "rows": len(fresh)})
        if "incident" in verdicts:
            self._incidents.update(metrics.incidents(verdicts, cases["source"]))

    def figures(self) -> Figures:
        """Means over the repeats. The confusion matrix and what follows from it are their sum."""
        pooled = self.pooled()
        labels = metrics.labels_of(pooled.verdicts)
        (matrix,) = metrics.confusion(pooled.verdicts, labels)
        figures: dict[str, Any] = {
            **metrics.mean(self.repeats),
            "rows": len(pooled.verdicts) // len(self.repeats),
            "intervals": {name: self._interval(name) for name in HEADLINE},
            "per_class": metrics.per_class(matrix, labels),
            "confusion": {"labels": labels, "matrix": matrix},
            "calibration": metrics.calibration(pooled),
            "repeats": self.repeats,
        }
        if self._fresh:
            figures["without_repeated_rows"] = metrics.mean(self._fresh)
        if counts := self._incidents:
            figures["incidents"] = dict(counts)
            figures["incident_recall"] = (
                counts["found"] / counts["attacks"] if counts["attacks"] else None
            )
        return figures

    def pooled(self) -> Outcome:
        verdicts = pd.concat(
            [each.verdicts.assign(repeat=n) for n, each in enumerate(self.outcomes)]
        ).astype({"truth": "category", "label": "category"})
        return Outcome(
            verdicts,
            pd.concat([each.probabilities for each in self.outcomes]).fillna(0),
            pd.concat([each.opinions for each in self.outcomes]),
        )

    def _interval(self, name: str) -> list[float] | None:
        """95%, by the bootstrap."""
        values = np.concatenate([[], *(each[name] for each in self._resampled)])
        values = values[np.isfinite(values)]
        return np.quantile(values, [0.025, 0.975]).tolist() if len(values) else None
