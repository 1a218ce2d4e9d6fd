"""CatBoost as an expert, on packets or on any extractor's groups."""

from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, Pool
from pydantic import PositiveFloat, PositiveInt

from aegis_catboost.checking import check_trees
from aegis_core import Expert, Opinion

_FILE = "trees.cbm"
_ADAPTING = {"iterations": 80, "learning_rate": 0.1}


class CatBoost(Expert):
    """Gradient-boosted symmetric trees. The defaults are the GTP-AEGIS paper's."""

    def __init__(
        self,
        iterations: PositiveInt = 300,
        depth: PositiveInt = 6,
        learning_rate: PositiveFloat = 0.05,
        columns: tuple[str, ...] = (),
        categorical: tuple[str, ...] = (),
        seed: int = 0,
    ) -> None:
        self.needs = columns
        self._categorical = list(categorical)
        self._trees = CatBoostClassifier()
        self._settings = {
            "iterations": iterations,
            "depth": depth,
            "learning_rate": learning_rate,
            "loss_function": "MultiClass",
            "random_seed": seed,
            "one_hot_max_size": 255,
            # These two keep a column of identifiers from filling the model with their values.
            "max_ctr_complexity": 1,
            "ctr_leaf_count_limit": 256,
            "allow_writing_files": False,
            "verbose": False,
        }

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        self._trees = CatBoostClassifier(**self._settings).fit(self._pool(rows, labels))
        self._adopt()

    def adapt(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        """Add trees to those that it has, which stand for far more rows than it is given now."""
        further = CatBoostClassifier(
            **{**self._settings, **_ADAPTING}, class_names=list(self.classes)
        )
        self._trees = further.fit(self._pool(rows, labels), init_model=self._trees)
        self._adopt()

    def judge(self, rows: pd.DataFrame) -> Opinion:
        return Opinion.of_distinct(rows, self._predict)

    def _predict(self, rows: pd.DataFrame) -> Opinion:
        cited = rows.iloc[:, :0] if self.unit == "flow" else rows  # a flow's are in its table
        return Opinion.from_model(cited, self._trees.predict_proba(self._pool(rows)), self.classes)

    def explain(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each column's SHAP value, towards the class that the row is given."""
        pool = self._pool(rows)
        values = self._trees.get_feature_importance(pool, type="ShapValues")
        given = self._trees.predict_proba(pool).argmax(axis=1)
        names = [f"SHAP of {name}" for name in rows.columns]
        return pd.DataFrame(values[np.arange(len(rows)), given, :-1], rows.index, names)

    def _pool(self, rows: pd.DataFrame, labels: "pd.Series[str] | None" = None) -> Pool:
        truth = None if labels is None else labels.to_numpy()
        if categorical := [name for name in self._categorical if name in rows]:
            return Pool(rows, truth, cat_features=categorical)
        return Pool(
            np.asfortranarray(rows.to_numpy(np.float32)), truth, feature_names=rows.columns.tolist()
        )

    def save(self, folder: Path) -> None:
        metadata = self._trees.get_metadata()
        for key in ("model_guid", "train_finish_time", "training"):  # they differ on every build
            if key in metadata:
                del metadata[key]
        self._trees.save_model(str(folder / _FILE))

    def load(self, folder: Path) -> None:
        check_trees((folder / _FILE).read_bytes())
        self._trees = CatBoostClassifier().load_model(str(folder / _FILE))
        self._adopt()

    def _adopt(self) -> None:
        self.needs = tuple(self._trees.feature_names_)
        self.classes = tuple(map(str, self._trees.classes_))
        self._categorical = [self.needs[index] for index in self._trees.get_cat_feature_indices()]
