"""Any scikit-learn classifier as an expert, and files that it must not load."""

import os
import pickle
from zipfile import ZIP_DEFLATED, BadZipFile

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from aegis_core import AegisError, EstimatorExpert
from support.learners import examples, probabilities

ROWS, LABELS = examples()


def expert_of(classifier, seed=0, **options):
    class Own(EstimatorExpert):
        def estimator(self):
            return classifier(**options)

    return Own(seed=seed)


def fitted(classifier, **options):
    expert = expert_of(classifier, **options)
    expert.fit(ROWS, LABELS)
    return expert


@pytest.mark.parametrize(
    ("classifier", "options"),
    [
        (GaussianNB, {}),
        (KNeighborsClassifier, {}),
        (RidgeClassifier, {}),
        (HistGradientBoostingClassifier, {"max_iter": 3}),
    ],
)
def test_a_classifier_becomes_an_expert(classifier, options, tmp_path):
    trained, loaded = fitted(classifier, **options), expert_of(classifier)
    trained.save(tmp_path)
    loaded.load(tmp_path)
    assert (probabilities(trained, ROWS).idxmax(axis=1) == LABELS).mean() > 0.7
    pd.testing.assert_frame_equal(probabilities(loaded, ROWS), probabilities(trained, ROWS))


def test_the_seed_reaches_the_estimator():
    first, again, other = (
        probabilities(fitted(RandomForestClassifier, seed=seed, n_estimators=2), ROWS)
        for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def set_root(field, value):
    def damage(forest):
        tree = forest.estimators_[0].tree_
        state = tree.__getstate__()
        state["nodes"] = state["nodes"].copy()
        state["nodes"][field][0] = value
        tree.__setstate__(state)
        forest.estimators_[0].n_features_in_ = 10**6

    return damage


def hide_in_a_set(forest):
    set_root("right_child", 10**6)(forest)
    forest.estimators_ = set(forest.estimators_)


@pytest.mark.parametrize(
    ("classifier", "damage", "cause"),
    [
        (GaussianNB, lambda model: setattr(model, "hook", os.system), "system, which is not"),
        (GaussianNB, lambda model: setattr(model, "_check_X", np.abs), "damaged GaussianNB"),
        (RandomForestClassifier, set_root("left_child", 0), "damaged Tree"),
        (RandomForestClassifier, set_root("right_child", 10**6), "damaged Tree"),
        (RandomForestClassifier, set_root("feature", 5), "damaged Tree"),
        (RandomForestClassifier, hide_in_a_set, "damaged Tree"),
        (LogisticRegression, LogisticRegression.sparsify, "sparse matrix"),
        (SVC, lambda model: setattr(model, "_intercept_", np.zeros(1)), "damaged SVC"),
    ],
)
def test_a_tampered_estimator_is_refused(classifier, damage, cause, tmp_path):
    options = {"n_estimators": 1} if classifier is RandomForestClassifier else {}
    pipeline = fitted(classifier, **options).pipeline
    damage(pipeline[-1])
    stored = {"format": 1, "columns": list(ROWS), "classes": ["a", "b", "c"], "pipeline": pipeline}
    skops.io.dump(stored, tmp_path / "estimator.skops")
    with pytest.raises(AegisError, match=cause):
        expert_of(classifier).load(tmp_path)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "estimator.skops"
    fitted(GaussianNB).save(tmp_path)
    with pytest.raises(AegisError, match="GaussianNB, which is not trusted"):
        expert_of(SVC).load(tmp_path)
    skops.io.dump(np.zeros(100_000), path, compression=ZIP_DEFLATED)
    with pytest.raises(AegisError, match="compressed"):
        expert_of(SVC).load(tmp_path)
    skops.io.dump([np.zeros(100_000)] * 50, path)
    with pytest.raises(AegisError, match="repeats its arrays"):
        expert_of(SVC).load(tmp_path)
    path.write_bytes(pickle.dumps(SVC()))
    with pytest.raises(BadZipFile):
        expert_of(SVC).load(tmp_path)
