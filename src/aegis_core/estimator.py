"""Any profile as a scikit-learn classifier."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from aegis_core.evaluation.outcome import named
from aegis_core.learning import splits
from aegis_core.learning.fitting import Fitter
from aegis_core.learning.tables import TableCorpus
from aegis_core.pipeline.consulting import vote_on_table
from aegis_core.pipeline.gating import decide, probabilities_of
from aegis_core.plugin.opinion import TRUE_LABEL, UNKNOWN
from aegis_core.plugin.votes import Vote, Votes
from aegis_core.profile.loading import Overrides, read_profile
from aegis_core.tables import read_table


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Columns that would leak the label are dropped, as `aegis train` drops them.

    `predict` always gives one of `classes_`. `verdicts` may also say `unknown`.
    """

    def __init__(
        self,
        profile: str | Path = "catboost",
        overrides: Overrides = (),
        keep: tuple[str, ...] = (),
        seed: int = 0,
    ) -> None:
        self.profile = profile
        self.overrides = overrides
        self.keep = keep
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        table, labels = _as_table(X), column_or_1d(y, warn=True)
        check_consistent_length(table, labels)
        check_classification_targets(labels)
        self.classes_, firsts = np.unique(labels, return_index=True)
        self.n_features_in_ = table.shape[1]
        corpus = TableCorpus([table.assign(**{TRUE_LABEL: labels})], TRUE_LABEL, keep=self.keep)
        self._names = corpus.reading.table[TRUE_LABEL].iloc[firsts].tolist()  # as Aegis spells them
        fitter = Fitter(corpus, corpus.everything(), splits.STRATIFIED, self.seed)
        fitted = fitter.fit(read_profile(self.profile, self.overrides))
        self.ensemble_, self.dropped_columns_ = fitted.ensemble, fitted.dropped
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        votes = self._votes(X)
        # Here there is no `unknown`, so the experts that can say it are not heard.
        mute = Vote(votes.rows, len(votes.classes))
        known = {n: mute if UNKNOWN in vote.classes else vote for n, vote in votes.experts.items()}
        votes = Votes(votes.classes, known, votes.rows)
        shares = probabilities_of(decide(self.ensemble_.gate, votes), votes)
        own = pd.DataFrame(shares, columns=list(votes.classes)).reindex(columns=self._names)
        weights = own.fillna(0).to_numpy(np.float64) + 1e-12
        probabilities: NDArray[np.float64] = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, X: ArrayLike) -> Any:
        probabilities = self.predict_proba(X)
        return self.classes_[probabilities.argmax(axis=1)]

    def verdicts(self, X: ArrayLike) -> pd.DataFrame:
        """`label` and `confidence`, as `aegis score` gives them."""
        votes = self._votes(X)
        decision = decide(self.ensemble_.gate, votes)
        label = named(decision.label, votes.classes)
        return pd.DataFrame({"label": label, "confidence": decision.confidence})

    def _votes(self, X: ArrayLike) -> Votes:
        check_is_fitted(self)
        encoding = self.ensemble_.encoding
        table = read_table(_as_table(X), encoding.text if encoding else ())
        return vote_on_table(self.ensemble_, table, "X")


def _as_table(X: Any) -> pd.DataFrame:
    return X.rename(columns=str) if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
