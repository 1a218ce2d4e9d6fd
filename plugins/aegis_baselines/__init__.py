"""The classifiers that the GTP-AEGIS paper compares itself with, but for `catboost` and `mlp`."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {
        "logistic_regression": "aegis_baselines.classic:LogisticRegression",
        "svm": "aegis_baselines.classic:SupportVectors",
        "decision_tree": "aegis_baselines.classic:DecisionTree",
        "random_forest": "aegis_baselines.classic:RandomForest",
        "extra_trees": "aegis_baselines.classic:ExtraTrees",
        "lightgbm": "aegis_baselines.boosted:LightGbm",
        "xgboost": "aegis_baselines.boosted:XgBoost",
        "cnn_1d": "aegis_baselines.networks:Convolutional",
        "bilstm": "aegis_baselines.networks:BiLstm",
    }
