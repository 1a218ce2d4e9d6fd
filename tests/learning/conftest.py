import numpy as np
import pandas as pd
import pytest

from simulator import corpus


@pytest.fixture(scope="session")
def quick():
    return {"experts.catboost.iterations": 25}


@pytest.fixture(scope="session")
def flows():
    """Three classes that overlap a little, sorted by class, with columns that give them away."""
    dice, kind = np.random.default_rng(0), np.repeat([0, 1, 2], 300)
    return pd.DataFrame(
        {
            "Seq": np.arange(900),
            "Src IP": [f"10.0.{k}.{n % 200}" for n, k in enumerate(kind)],
            "Timestamp": pd.date_range("2026-01-01", periods=900, freq="min").astype(str),
            "bytes": dice.normal(kind * 2.5, 1).round(3),
            "seconds": dice.exponential(1, 900).round(3),
            "Proto": dice.choice(["tcp", "udp"], 900),
            "site": dice.integers(10, size=900),
            "Attack Type": np.array(["Normal", "DoS", "Probe"])[kind],
            "Label": np.array(["BENIGN", "flood", "scan"])[kind],
        }
    )


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """Eight small captures, four to an attack, with labels.csv."""
    folder = tmp_path_factory.mktemp("runs")
    corpus(folder, range(7000, 7008), ["syn_flood", "syn_scan"], subscribers=5, packets=2000)
    return folder
