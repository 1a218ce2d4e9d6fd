"""The paper's own two experts: the surrogate, which can never score, and NCRE."""

import numpy as np
import pandas as pd
import pytest

from aegis_core import TRUE_LABEL
from aegis_ncre.expert import NearestCentroid
from aegis_surrogate.expert import Surrogate
from support.learners import examples, probabilities

ROWS = pd.DataFrame({TRUE_LABEL: pd.Categorical(["benign", "flood", "scan", "never seen"])})


def fitted(labels=("benign", "flood", "scan"), **options):
    expert = Surrogate(**options)
    expert.fit(pd.DataFrame({TRUE_LABEL: labels}), pd.Series(labels))
    return expert


def test_its_probabilities_are_the_papers(tmp_path):
    fitted(coverage=1).save(tmp_path)
    loaded = Surrogate()
    loaded.load(tmp_path)
    silent = [0.8, 0.1, 0.1]
    expected = [silent, [0.04, 0.92, 0.04], [0.04, 0.04, 0.92], silent]
    np.testing.assert_allclose(probabilities(loaded, ROWS), expected, atol=1e-6)
    np.testing.assert_allclose(probabilities(fitted(coverage=0), ROWS), [silent] * 4, atol=1e-6)


def test_each_attack_is_covered_by_its_own_draw():
    labels = [f"attack {number}" for number in range(500)]
    few, more, subset, other = (
        set(fitted(chosen, coverage=coverage, seed=seed).describe()["covered"])
        for chosen, coverage, seed in (
            (labels, 0.1, 0),
            (labels, 0.2, 0),
            (labels[::2], 0.2, 0),
            (labels, 0.2, 1),
        )
    )
    assert len(more) == pytest.approx(100, abs=25)
    assert few < more != other
    assert subset == more & set(labels[::2])


def test_score_refuses_it_and_says_why(aegis, capture):
    outcome = aegis("score", capture, "-p", "she-cb-surrogate")
    assert outcome.status == 2
    assert "it reads the true labels" in outcome.err


def test_centroids_explain_a_row_by_its_distance_to_each_class():
    (rows, labels), expert = examples(), NearestCentroid()
    rows = rows[["size", "ttl"]]
    expert.fit(rows, labels)
    nearest = expert.explain(rows[5:]).idxmin(axis=1)
    assert nearest.equals("distance to " + probabilities(expert, rows[5:]).idxmax(axis=1))
