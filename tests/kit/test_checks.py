"""The built-in plugins pass the kit's checks, and a plugin that breaks a rule fails its check."""

import pickle
import time

import numpy as np
import pandas as pd
import pytest

import aegis_core
from aegis_core import (
    Decision,
    Expert,
    Extractor,
    Gate,
    Indicator,
    Measurement,
    NeuralExpert,
    Opinion,
)
from aegis_core.plugin.options import options_of
from aegis_core.plugin.registry import Registry
from aegis_core.testing import assert_conforms, check_plugin

BRIEF = {"epochs": 1, "iterations": 5, "trees": 5, "pretraining": 1}


@pytest.mark.parametrize(("kind", "name"), aegis_core.plugins()[["kind", "name"]].values.tolist())
def test_built_in(kind, name):
    plugin = Registry().load(kind, name)
    assert_conforms(plugin, {k: v for k, v in BRIEF.items() if k in options_of(plugin)}, slowest=0)


class Sound(Expert):
    needs = ("packet_length",)

    def judge(self, rows):
        return Opinion.flag(self.flagged(rows), "big")

    def flagged(self, rows):
        return rows["packet_length"] > 1000


class Undeclared(Sound):
    def flagged(self, rows):
        return rows["ttl"] > 1


class Unprovided(Sound):
    needs = ("packet_lenght",)


class NeedsRows(Sound):
    def flagged(self, rows):
        return rows["packet_length"] > 1000 + 0 * rows["packet_length"].iloc[0]


class Improbable(Sound):
    def judge(self, rows):
        return Opinion.from_probabilities(pd.DataFrame({"benign": 0.9, "big": 0.9}, rows.index))


class Meddling(Sound):
    def flagged(self, rows):
        rows["packet_length"] -= 1000
        return rows["packet_length"] > 0


class Fickle(Sound):
    def flagged(self, rows):
        return rows["packet_length"] > np.random.default_rng().integers(2000, size=len(rows))


class ByBatch(Sound):
    def flagged(self, rows):
        return rows["packet_length"] > rows["packet_length"].mean()


class Forgetful(Sound):
    limit = 0

    def fit(self, rows, labels):
        self.limit = rows["packet_length"].median()

    def flagged(self, rows):
        return rows["packet_length"] > self.limit

    def save(self, folder):
        pass

    def load(self, folder):
        pass


class Pickling(Forgetful):
    def save(self, folder):
        (folder / "state").write_bytes(pickle.dumps(self.limit))

    def load(self, folder):
        self.limit = pickle.loads((folder / "state").read_bytes())


class Slow(Sound):
    def flagged(self, rows):
        time.sleep(0.04 * (len(rows) > 1000))
        return super().flagged(rows)


class Overconfident(Gate):
    def decide(self, votes):
        return Decision(votes["catboost"].label, np.full(votes.rows, 2.0), np.zeros(votes.rows))


class Scribbling(Extractor):
    provides = ("zero",)

    def extract(self, packets, columns):
        packets.outer["ttl"] = 0
        return {"zero": np.zeros(packets.size)}


class OffTheScale(Indicator):
    def measure(self, data):
        return Measurement(1.5)


@pytest.mark.parametrize(
    ("plugin", "check"),
    [
        (Undeclared, "missing columns"),
        (Unprovided, "missing columns"),
        (NeedsRows, "empty input"),
        (Improbable, "valid probabilities"),
        (Meddling, "input unchanged"),
        (Fickle, "repeatability"),
        (ByBatch, "any batch size"),
        (Forgetful, "save and load"),
        (Pickling, "save and load"),
        (Slow, "rows a second"),
        (Overconfident, "valid probabilities"),
        (Scribbling, "input unchanged"),
        (OffTheScale, "valid probabilities"),
    ],
)
def test_a_broken_rule_fails_its_check(plugin, check):
    results = check_plugin(plugin, slowest=100_000 * (plugin is Slow)).set_index("check")
    assert results.loc[check, "result"] == "failed"


class WithAConstant(NeuralExpert):
    def network(self, inputs, classes):
        import torch

        class Network(torch.nn.Linear):
            def forward(self, rows):
                return super().forward(rows * self.scales)

        network = Network(inputs, classes)
        network.register_buffer("scales", torch.arange(inputs), persistent=False)
        return network


def test_a_network_may_hold_more_than_its_state():
    assert_conforms(WithAConstant, {"epochs": 1}, slowest=0)


def test_the_helper_says_what_failed():
    assert_conforms(Sound, slowest=0)
    with pytest.raises(AssertionError, match="any batch size: batches of 1 gave another"):
        assert_conforms(ByBatch, slowest=0)
