import logging
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from aegis_core import AegisError, Schedule, train_network
from aegis_core.plugin.neural.runtime import choose_device
from aegis_core.plugin.neural.scaling import Scaler
from aegis_moe.baselines import Cnn, CnnLstm, Mlp
from aegis_moe.expert import Moe

SMALL = {"experts": 8, "top": 2, "epochs": 6}


def fitted(expert, flows):
    rows, labels = flows
    expert.fit(rows[:600], labels[:600])
    return expert


def verdicts(expert, rows):
    return np.array(expert.classes)[expert.judge(rows).table.argmax(axis=1)]


@pytest.fixture(scope="module")
def moe(flows):
    return fitted(Moe(**SMALL), flows)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(Moe, SMALL), (Cnn, {}), (CnnLstm, {"units": 16}), (Mlp, {"hidden": (40,)})],
)
def test_it_learns_and_judges_alike_in_any_batches_and_after_loading(
    kind, options, flows, tmp_path
):
    rows, labels = flows
    expert = fitted(kind(**options | {"epochs": 10, "learning_rate": 0.02}), flows)
    assert (verdicts(expert, rows) == labels)[600:].mean() > 0.95

    whole = expert.judge(rows).table
    pieces = [expert.judge(rows[a:b]).table for a, b in [(0, 1), (1, 1), (1, 38), (38, 900)]]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)

    expert.save(tmp_path)
    loaded = kind()
    loaded.load(tmp_path)
    np.testing.assert_array_equal(loaded.judge(rows[rows.columns[::-1]]).table, whole)
    assert loaded.describe() == expert.describe()


def test_the_seed_alone_decides_the_result(moe, flows):
    before = torch.random.get_rng_state()
    again, other = (fitted(Moe(**SMALL, seed=seed), flows).judge(flows[0]).table for seed in (0, 1))
    np.testing.assert_array_equal(again, moe.judge(flows[0]).table)
    assert not np.array_equal(other, again)
    assert torch.equal(torch.random.get_rng_state(), before)


def test_the_routing_of_rows_adds_up_to_the_load_by_class(moe, flows):
    rows, labels = (each[:600] for each in flows)
    routing = moe.explain(rows[labels == "scan"])
    assert routing.index.equals(rows.index[labels == "scan"])
    weights = np.array(routing["weights"].tolist())
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-3)
    assert (weights[:, 0] >= weights[:, 1]).all()
    load = np.bincount(np.concatenate(routing["experts"].tolist()), minlength=8) / len(routing)
    np.testing.assert_allclose(moe.describe()["load_by_class"]["scan"], load, atol=1e-3)


def test_the_balancing_losses_spread_the_load(flows):
    def busiest(balance):
        expert = fitted(Moe(experts=16, top=2, epochs=10, balance=balance), flows)
        return expert.explain(flows[0])["experts"].explode().value_counts().max()

    assert busiest(1) < 0.75 * busiest(0)


def test_class_weights_settle_rows_that_look_the_same():
    rows, labels = pd.DataFrame({"a": np.zeros(100)}), pd.Series(["benign"] * 90 + ["rare"] * 10)
    for class_weights, share in {"none": 0.1, "root": 0.25, "balanced": 0.5}.items():
        expert = Mlp(
            (), class_weights=class_weights, batch_size=100, learning_rate=0.1, validation=0
        )
        expert.fit(rows, labels)
        assert expert.judge(rows).table[0, 1] == pytest.approx(share, abs=0.02)


def test_classes_of_one_row_are_learnt():
    rows, labels = pd.DataFrame({"a": [0, 1e38, np.nan]}), pd.Series(["benign", "big", "gap"])
    expert = Moe(experts=4, top=2, epochs=40)
    expert.fit(rows, labels)
    assert verdicts(expert, rows).tolist() == labels.tolist()


def test_what_cannot_be_learnt_is_an_error(flows):
    rows, labels = flows
    with pytest.raises(AegisError, match="classes, not 1"):
        Mlp().fit(rows, labels.str[:0])
    with pytest.raises(AegisError, match="diverged"):
        Mlp(epochs=2, learning_rate=1e30).fit(rows, labels)
    with pytest.raises(AegisError, match=r"top \(32\) cannot be more"):
        Moe(experts=8)


def test_training_stops_when_validation_worsens_and_keeps_the_best(caplog):
    seen = []

    def worsening(network, rows):
        seen.append(network.weight.item())
        return torch.tensor([3.0, 1.0, 2.0, 2.0, 2.0][len(seen) - 1])

    with caplog.at_level(logging.INFO, "aegis.progress"):
        network = train_network(
            lambda: torch.nn.Linear(1, 1),
            lambda network, rows: network(rows).mean(),
            [torch.ones(1000, 1)],
            Schedule(epochs=40, batch_size=900, patience=3),
            validation_loss=worsening,
        )
    assert len(set(seen)) == 5
    assert network.weight.item() == seen[1]
    assert caplog.messages[-1] == "Training: step 10 of at most 40, validation loss 2.0000"


@pytest.mark.parametrize("scaling", ["ranks", "min-max"])
def test_scaling_keeps_order_and_bounds_whatever_comes(scaling):
    values = np.array([[-np.inf, -3e38, -1, 0, 1e-30, 5, 3e38, np.inf, np.nan]], np.float32).T
    for known in (values, values[2:6]):
        scaled = Scaler.fit(known, scaling)(values)[:, 0]
        assert (np.abs(scaled) < 5).all()
        assert (np.diff(scaled[:-1]) >= 0).all()
        assert scaled[0] < scaled[-2]


def test_rare_values_in_a_long_tail_stay_apart():
    values = np.append(np.arange(100_000) % 1000, [1e6, 1e9]).astype(np.float32)[:, None]
    scaled = Scaler.fit(values, "ranks")(np.array([[999], [1e6], [1e9]], np.float32))
    assert (np.diff(scaled[:, 0]) > 0.2).all()


def test_a_gpu_is_used_if_there_is_one_and_never_pretended(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    assert [choose_device(name).type for name in ("auto", "cuda:0", "cpu")] == [
        "cuda",
        "cuda",
        "cpu",
    ]
    with pytest.raises(AegisError, match="no GPU named cuda:1"):
        choose_device("cuda:1")


def test_without_torch_the_experts_are_listed_and_name_the_extra():
    script = """
import sys
sys.modules["torch"] = None
import aegis_core, aegis_moe.expert
listed = aegis_core.plugins().set_index("name").loc[["moe", "cnn", "cnn_lstm", "mlp"]]
assert not any(listed["problem"]) and all("epochs" in each for each in listed["options"])
aegis_moe.expert.Moe()
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "Unavailable: torch is not installed; install the extra: aegis-ids[neural]" in error
