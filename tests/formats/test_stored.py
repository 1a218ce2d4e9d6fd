"""What each format's first version stored still opens. Never rewrite the files in 1/."""

from pathlib import Path

import pandas as pd
import pytest

import aegis_core


@pytest.fixture(autouse=True)
def stored(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "1")


def test_a_model_gives_the_same_verdicts():
    verdicts, expected = (
        aegis_core.score("flows.csv", model="flows.model").verdicts,
        pd.read_csv("expected.csv"),
    )
    assert list(verdicts["label"]) == list(expected["label"])
    assert list(verdicts["confidence"]) == pytest.approx(list(expected["confidence"]), abs=1e-4)


def test_a_profile_opens():
    assert list(aegis_core.profiles("profile.yaml")["experts"]) == ["catboost", "novelty", "ncre"]


def test_a_result_is_explained():
    assert aegis_core.explain("result", packet=3).summary["verdict"]["label"] == "benign"
