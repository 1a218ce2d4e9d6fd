"""The baselines learn, keep what they learnt, and say what their libraries say."""

import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from aegis_baselines import aegis_experts
from aegis_baselines.boosted import LightGbm, XgBoost
from aegis_core import Unavailable
from aegis_core.plugin.registry import Registry
from support.learners import examples, probabilities

BRIEFLY = {
    "random_forest": {"trees": 5},
    "extra_trees": {"trees": 5},
    "lightgbm": {"iterations": 10},
    "xgboost": {"iterations": 10},
    "cnn_1d": {"epochs": 40},
    "bilstm": {"epochs": 40},
}


@pytest.mark.parametrize("classes", [("benign", "flood", "scan"), ("1", "10")], ids=len)
@pytest.mark.parametrize("name", aegis_experts())
def test_it_learns_and_is_the_same_after_loading(name, classes, tmp_path):
    plugin, (rows, labels) = Registry().load("expert", name), examples(classes)
    trained, loaded = plugin(**BRIEFLY.get(name, {})), plugin()
    trained.fit(rows, labels)
    trained.save(tmp_path)
    loaded.load(tmp_path)
    before = probabilities(trained, rows)
    assert (before.idxmax(axis=1) == labels).mean() > 0.9
    parts = [probabilities(loaded, part) for part in (rows[:1], rows[1:8], rows[8:])]
    pd.testing.assert_frame_equal(pd.concat(parts), before, check_exact=True)


@pytest.mark.parametrize("plugin", [LightGbm, XgBoost])
def test_exported_trees_answer_as_their_library_does(plugin):
    (rows, labels), dice = examples(), np.random.default_rng(1)
    labels = labels.mask(dice.random(len(labels)) < 0.3, "scan")  # so that every column is used
    labels = labels.mask(rows["rate [1/s]"].isna(), "flood")
    expert, library = plugin(iterations=20), import_module(plugin.library)
    expert.fit(rows, labels)
    booster = expert.train(library, expert.values(rows), pd.factorize(labels, sort=True)[0])

    asked = pd.concat([rows, rows.mask(dice.random(rows.shape) < 0.3), -rows])
    values = expert.values(asked)
    theirs = booster.predict(library.DMatrix(values) if plugin is XgBoost else values)
    np.testing.assert_allclose(probabilities(expert, asked), theirs, atol=1e-6)


@pytest.mark.parametrize("plugin", [LightGbm, XgBoost])
def test_a_missing_library_names_its_extra(plugin, monkeypatch):
    monkeypatch.setitem(sys.modules, plugin.library, None)
    with pytest.raises(Unavailable, match=r"aegis-ids\[baselines\]"):
        plugin()


@pytest.mark.parametrize(
    "tree",
    ["[]", "[[0, 1, 0, 0, 0]]", "[[0, 1, 1, 1, 2], [-1, 0, 0, 0, 0]]"],
    ids=["empty", "loop", "outside"],
)
def test_damaged_trees_are_refused(tree, tmp_path):
    text = f'{{"columns": ["a"], "classes": ["b", "c"], "trees": [{tree}]}}'
    (tmp_path / "trees.json").write_text(text)
    with pytest.raises(ValueError, match="a tree is damaged"):
        XgBoost().load(tmp_path)
