"""Any profile as a scikit-learn classifier."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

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

    `predict` always gives one of `classes_`. `verdicts` may also say `unknown`. A data frame's
    columns are matched by name, and an array's by place.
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
        table, labels = self._checked(X, reset=True), column_or_1d(y, warn=True)
        self._columns = list(table.columns)
        check_consistent_length(table, labels)
        check_classification_targets(labels)
        self.classes_, firsts = np.unique(labels, return_index=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class, and learning needs two")
        corpus = TableCorpus([table.assign(**{TRUE_LABEL: labels})], TRUE_LABEL, keep=self.keep)
        self._names = corpus.reading.table[TRUE_LABEL].iloc[firsts].tolist()  # as Aegis spells them
        if len(set(filter(pd.notna, self._names))) < len(self._names):
            raise ValueError(
                f"Aegis reads the classes {self.classes_.tolist()} as {self._names}; "
                "give each a name of its own"
            )
        fitter = Fitter(corpus, corpus.everything(), splits.STRATIFIED, self.seed)
        fitted = fitter.fit(read_profile(self.profile, self.overrides))
        self.ensemble_, self.dropped_columns_ = fitted.ensemble, fitted.dropped
        return self

    def __getstate__(self) -> dict[str, Any]:
        """What only builds plugins cannot be pickled, and predicting needs none of it."""
        state = dict(super().__getstate__())
        if "ensemble_" in state:
            state["ensemble_"] = replace(state["ensemble_"], plan=None, blanks={})
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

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
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame({"label": label, "confidence": decision.confidence}, index)

    def _votes(self, X: ArrayLike) -> Votes:
        check_is_fitted(self)
        if not (isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_")):
            X = self._checked(X, reset=False).set_axis(self._columns, axis=1)
        encoding = self.ensemble_.encoding
        return vote_on_table(self.ensemble_, read_table(X, encoding.text if encoding else ()), "X")

    def _checked(self, X: ArrayLike, reset: bool) -> pd.DataFrame:
        """Only the shape is checked: blanks and text are for the profile to deal with."""
        frame = isinstance(X, pd.DataFrame)
        checked = validate_data(
            self, X, reset=reset, skip_check_array=frame, dtype=None, ensure_all_finite=False
        )
        table = pd.DataFrame(checked)
        return table.rename(columns=str) if frame else table.add_prefix("x")
