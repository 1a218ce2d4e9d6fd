"""The MICEM paper's printed values, from tables that are built to have them."""

import numpy as np
import pandas as pd
import pytest

from aegis_core import AegisError, Dataset, profiles, quality
from aegis_core.data_quality.settings import QualitySettings
from aegis_core.data_quality.weights import weighting
from aegis_micem.classes import Balance, Diversity
from aegis_micem.consistency import Consistency
from aegis_micem.delivery import Timeliness, Transmission
from aegis_micem.integrity import Integrity

NAMES = ["integrity", "accuracy", "consistency", "diversity", "balance"]
VALUES = dict(zip(NAMES, [0.9741, 0.9992, 0.9998, 0.9018, 0.4105], strict=True))


def near(value, digits=4):
    return pytest.approx(value, abs=0.6 * 10**-digits)


@pytest.mark.parametrize(
    ("now", "before", "expected"), [(517.59, 545.8, 0.9483), (621.46, 689.3, 0.9016)]
)
def test_mutation_and_integrity(now, before, expected):
    table = pd.DataFrame({"x": [now] * 9999 + [np.nan]})
    found = Integrity(every_blank=True).measure(
        Dataset(table, earlier=[pd.DataFrame({"x": [before]})])
    )
    assert (found.details["nulls"], found.details["mutation"]) == (near(0.9999), near(expected))
    assert found.value == near({0.9483: 0.9741, 0.9016: 0.95075}[expected])


def test_consistency():
    table = pd.DataFrame({"low": np.arange(10_000.0), "high": np.arange(10_000.0) + 1})
    table.loc[:5, "high"] = -1
    table["label"] = pd.Categorical(["benign", "flood"] * 5000)
    found = Consistency(rules={"order": "low <= high"}).measure(Dataset(table, "label"))
    assert (found.details["relation"], found.value) == (near(0.9994), near(0.9998))


def test_diversity_and_balance():
    shares = [0.73, 0.005, 0.0044, 0.13, 0.00054, 0.000025, 0.0012, 0.042, 0.086]
    sizes = np.rint(np.array(shares) * 200_000).astype(int)
    data = Dataset(
        pd.DataFrame({"label": pd.Categorical(np.repeat(list("abcdefghi"), sizes))}), "label"
    )
    diversity = Diversity().measure(data)
    # The printed shares add up to 0.9992, and a table's to 1.
    assert (diversity.details["entropy"], diversity.value) == (near(0.9019, 3), near(0.9019, 3))
    assert Balance().measure(data).value == near(0.4105, 3)
    even = Dataset(pd.DataFrame({"label": pd.Categorical(list("abcdefghi"))}), "label")
    assert Diversity().measure(even).value == 1


def test_timeliness_and_transmission():
    data = Dataset(pd.DataFrame({"delay": [0.01, 0.03], "lost": [1, 2], "sent": [40, 60]}))
    assert Timeliness(0.01, "delay").measure(data).value == near(0.5)
    assert Timeliness(1, "delay").measure(data).value == 1
    assert Transmission("lost", "sent").measure(data).value == near(0.97)


def test_scores_under_each_weighting():
    assert weighting(QualitySettings(), NAMES).score(VALUES) == near(0.8571)
    printed = dict(zip(NAMES, [0.087, 0.172, 0.358, 0.363, 0.02], strict=True))
    assert weighting(QualitySettings(weights=printed), NAMES).score(VALUES) == near(0.9501)
    ahp = weighting(QualitySettings(ahp=profiles("micem")["quality"]["ahp"]), NAMES)
    assert list(ahp.shared_out(VALUES).values()) == near([0.1291, 0.2553, 0.5302, 0.0538, 0.0316])
    assert ahp.score(VALUES) == near(0.9724)
    assert ahp.about["lambda_max"] == near(5.29, 2)
    assert ahp.about["consistency_ratio"] == pytest.approx(
        0.065, abs=0.001
    )  # it rounds lambda first


def test_an_inconsistent_matrix_names_the_comparison_at_odds():
    ahp = profiles("micem")["quality"]["ahp"]
    ahp["matrix"][2][4], ahp["matrix"][4][2] = "1/9", 9
    with pytest.raises(AegisError, match=r"consistency.*balance"):
        quality(pd.DataFrame({"x": [1, 2]}), overrides={"quality.ahp": ahp})
