"""The gates and the two learners, against their formulas."""

import numpy as np
import pandas as pd
import pytest

from aegis_catboost.expert import CatBoost
from aegis_core import Opinion, Vote, Votes
from aegis_core.plugin.votes import Answers
from aegis_gates.idcg import ConfidenceGate
from aegis_gates.priority import Priority
from aegis_ncre.expert import NearestCentroid

CLASSES = ("benign", "flood", "scan", "rule")
CLEAN = {"benign": 1.0}


def decide(gate, **opinions):
    """One row. Each expert gives its probabilities by class, or None."""
    experts = {name: Vote(1, len(CLASSES)) for name in opinions}
    for name, shares in opinions.items():
        if shares:
            answers = Answers(Opinion.from_probabilities(pd.DataFrame([shares])), CLASSES, {})
            experts[name].add(answers, np.array([0]), np.array([0]))
    decision = gate.decide(Votes(CLASSES, experts, 1))
    if decision.label[0] < 0:
        return None
    confidence = pytest.approx(float(decision.confidence[0]))
    return CLASSES[decision.label[0]], confidence, list(opinions)[decision.by[0]]


def flood(share):
    return {"benign": 1 - share, "flood": share}


def scan(share):
    return {"benign": 1 - share, "scan": share}


@pytest.mark.parametrize(
    ("signatures", "catboost", "ncre", "expected"),
    [
        (flood(0.92), flood(0.2), scan(0.99), ("flood", 0.85 * 0.92 + 0.15 * 0.2, "signatures")),
        ({"benign": 0.08, "rule": 0.92}, CLEAN, CLEAN, ("rule", 0.85 * 0.92, "signatures")),
        (flood(0.92), None, None, ("flood", 0.92, "signatures")),
        (CLEAN, flood(0.55), scan(0.8), ("scan", 0.7 * 0.8, "ncre")),
        (CLEAN, flood(0.55), scan(0.75), ("flood", 0.55, "catboost")),
        (CLEAN, flood(0.61), scan(0.99), ("flood", 0.61, "catboost")),
        (None, flood(0.55), CLEAN, ("flood", 0.55, "catboost")),
        (None, None, None, None),
    ],
)
def test_the_confidence_gate(signatures, catboost, ncre, expected):
    assert decide(ConfidenceGate(), signatures=signatures, catboost=catboost, ncre=ncre) == expected


@pytest.mark.parametrize(
    ("options", "a", "b", "expected"),
    [
        ({}, scan(0.6), flood(0.99), ("scan", 0.6, "a")),
        ({}, CLEAN, flood(0.6), ("flood", 0.6, "b")),
        ({}, flood(0.1), flood(0.3), ("benign", 0.7, "b")),
        ({}, None, CLEAN, ("benign", 1, "b")),
        ({}, None, None, None),
        ({"yields": {"scan": "flood"}}, scan(0.9), flood(0.6), ("flood", 0.6, "b")),
        ({"seconded": {"a": "b"}}, flood(0.8), flood(0.6), ("flood", 0.8, "a")),
        ({"seconded": {"a": "b"}}, flood(0.8), scan(0.6), ("benign", 0.2, "a")),
        ({"seconded": {"a": "b"}}, flood(0.95), CLEAN, ("flood", 0.95, "a")),
        ({"seconded": {"a": "b"}}, CLEAN, flood(0.99), ("benign", 1, "a")),
    ],
)
def test_the_priority_gate(options, a, b, expected):
    assert decide(Priority(**options), a=a, b=b) == expected


@pytest.fixture(scope="module")
def examples():
    dice = np.random.default_rng(0)
    kinds = np.arange(300) % 3
    rows = pd.DataFrame(
        {
            "size": dice.normal(200 * 3**kinds, 20),
            "fixed": 7.0,
            "teid": np.where(kinds == 2, 0, dice.integers(1, 9, 300)),
        }
    )
    return rows, pd.Series(np.array(CLASSES)[kinds])


def probabilities(expert, rows):
    opinion = expert.judge(rows[list(expert.needs)])
    return pd.DataFrame(opinion.table[opinion.choice], columns=list(opinion.classes))


def test_centroids_give_a_softmax_of_robustly_scaled_distances(examples):
    rows, labels = examples
    expert = NearestCentroid(zero_indicators=("teid",))
    expert.fit(rows, labels)

    values = rows.assign(teid=(rows["teid"] == 0) * 1.0)
    spread = (values.quantile(0.75) - values.quantile(0.25)).replace(0, 1)
    scaled = (values - values.median()) / spread
    centroids = scaled.groupby(labels).mean()
    distances = np.linalg.norm(scaled.to_numpy()[:, None] - centroids.to_numpy(), axis=2)
    temperature = np.median(np.linalg.norm(scaled - centroids.loc[labels].to_numpy(), axis=1))
    weights = np.exp(-distances / temperature)
    found = probabilities(expert, rows)
    assert list(found) == list(centroids.index)
    np.testing.assert_allclose(found, weights / weights.sum(axis=1, keepdims=True), atol=1e-5)


def test_centroids_bear_blank_and_infinite_values(examples, tmp_path):
    rows, labels = examples
    rows = rows.assign(fixed=np.nan, size=rows["size"].mask(rows.index < 3, np.inf))
    expert = NearestCentroid()
    expert.fit(rows, labels)
    expert.save(tmp_path)
    expert.load(tmp_path)
    assert (probabilities(expert, rows).idxmax(axis=1) == labels).mean() > 0.8


@pytest.mark.parametrize(
    "make",
    [
        lambda: NearestCentroid(zero_indicators=("teid",), logarithmic=True),
        lambda: CatBoost(iterations=30, depth=3),
        lambda: CatBoost(iterations=30, depth=3, categorical=("teid",)),
    ],
    ids=["ncre", "catboost", "categorical"],
)
def test_a_learner_learns_and_is_the_same_after_loading(examples, tmp_path, make):
    rows, labels = examples
    trained = make()
    trained.fit(rows, labels)
    trained.save(tmp_path)
    loaded = type(trained)()
    loaded.load(tmp_path)
    before = probabilities(trained, rows)
    assert (before.idxmax(axis=1) == labels).mean() > 0.95
    one_by_one = [probabilities(loaded, rows[start : start + 7]) for start in range(0, 300, 7)]
    pd.testing.assert_frame_equal(
        pd.concat(one_by_one, ignore_index=True), before, check_exact=True
    )
