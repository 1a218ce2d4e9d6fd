"""Each study runs whole on a user's own data, made as small as it can be."""

import pandas as pd
import pytest

from aegis_core.testing import sample_table
from studies import micem, moe
from studies.gtp_aegis import methods
from studies.harness.command import main


@pytest.fixture
def table(tmp_path):
    rows = sample_table(300).sort_values("label")
    rows.assign(Seq=range(300)).to_csv(tmp_path / "own.csv", index=False)
    return str(tmp_path / "own.csv")


def test_moe_shows_the_leak(table, tmp_path, monkeypatch):
    monkeypatch.setattr(moe, "_SWEEP", [(4, 2)])
    assert main(["moe", table, "-o", str(tmp_path / "o"), "--seeds", "1", "--epochs", "1"]) == 0
    found = pd.read_csv(tmp_path / "o/methods-1.csv", index_col="method")
    assert (
        found.loc["CatBoost", "accuracy, paper"] > 0.95 > found.loc["CatBoost", "accuracy, honest"]
    )
    assert {"MoE CNN", "dense", "CNN-LSTM"} <= set(found.index)


def test_micem_lowers_the_score_with_each_defect(table, tmp_path, monkeypatch):
    monkeypatch.setattr(micem, "_SHARES", (0, 0.4))
    assert (
        main(["micem", table, "-o", str(tmp_path / "o"), "--seeds", "1", "--experts", "ncre"]) == 0
    )
    scores = pd.read_csv(tmp_path / "o/defects-1.csv").pivot_table("score", "defect", "share")
    assert (scores[0.4] < scores[0]).all()


def test_gtp_aegis_writes_its_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(methods, "GRID", dict(list(methods.GRID.items())[:1]))
    monkeypatch.setattr(methods, "_BASELINES", {"Logistic regression": "logistic_regression"})
    small = "--captures 4 --per-class 60 --seeds 2 --shares 20 --set experts.catboost.iterations=3"
    assert main(["gtp-aegis", "-o", str(tmp_path / "o"), *small.split()]) == 0
    assert "paper: CatBoost" in pd.read_csv(tmp_path / "o/sweep.csv")
    assert (tmp_path / "o/scarcity.png").exists()
