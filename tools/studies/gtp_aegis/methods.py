"""Every method in the study is the profile she-cb with a few keys changed."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from aegis_core.profile.loading import Draft, read_profile

PROFILE = "she-cb"

Method = dict[str, Any]
Methods = dict[str, Method]

_NO_SIGNATURES: Method = {"experts.signatures": None}
_NO_NCRE: Method = {"experts.ncre": None}
_UNTUNED: Method = {"gate": {"use": "signature_override"}}

CATBOOST = _NO_SIGNATURES | _NO_NCRE | _UNTUNED
SURICATA = {"experts.catboost": None} | _NO_NCRE | _UNTUNED
EVERY_FEATURE = CATBOOST | {"experts.catboost": {"use": "ncre", "reads": "gtp"}}
CLOSED_SET: Methods = {"CatBoost": CATBOOST, "CatBoost + Suricata": _NO_NCRE | _UNTUNED}

GATES: Methods = {
    gate: {"gate": {"use": gate}}
    for gate in ("signature_override", "weighted_average", "stacking", "calibrated")
}
GRID: Methods = {
    f"{depth} {rate} {trees}": CATBOOST
    | {"experts.catboost": {"depth": depth, "learning_rate": rate, "iterations": trees}}
    for depth, rate, trees in product((4, 6, 8), (0.03, 0.05, 0.1), (200, 300, 500))
}

_BASELINES = {
    "Logistic regression": "logistic_regression",
    "SVM (RBF)": "svm",
    "MLP": "mlp",
    "1D CNN": "cnn_1d",
    "BiLSTM": "bilstm",
    "Decision tree": "decision_tree",
    "Random forest": "random_forest",
    "Extra trees": "extra_trees",
    "LightGBM": "lightgbm",
    "XGBoost": "xgboost",
}
_NETWORKS = ("mlp", "cnn_1d", "bilstm")
_STEPS, _BATCH = 300, 64


def draft(method: Method, settings: Sequence[str]) -> Draft:
    profile = read_profile(PROFILE, settings)
    profile.override(method)
    return profile


def sweep(share: int) -> Methods:
    surrogate = _surrogate(share)
    return {
        "CatBoost": CATBOOST,
        "Surrogate": SURICATA | surrogate,
        "SHE-CB, surrogate": surrogate,
        "SHE-CB, Suricata": {},
    }


def ablations(share: int) -> Methods:
    raw = {"columns": None, "zero_indicators": None, "reads": "gtp"}
    return {
        "CatBoost + NCRE": _NO_SIGNATURES,
        "CatBoost + surrogate": _NO_NCRE | _UNTUNED | _surrogate(share),
        "CatBoost + NCRE on raw identifiers": _NO_SIGNATURES | {"experts.ncre": raw},
        "Suricata": SURICATA,
    }


def baselines(packets: int) -> Methods:
    """Each network gets about the same number of steps, however few the packets."""
    epochs = max(_STEPS * _BATCH // max(packets, _BATCH), 5)
    training = {"epochs": epochs, "batch_size": _BATCH, "class_weights": "none"}
    return {
        title: CATBOOST
        | {
            "experts.catboost": {
                "use": use,
                "reads": "gtp",
                **(training if use in _NETWORKS else {}),
            }
        }
        for title, use in _BASELINES.items()
    }


def _surrogate(share: int) -> Method:
    """The one line by which she-cb-surrogate differs from she-cb."""
    return {"experts.signatures": {"use": "surrogate", "coverage": share / 100}}
