"""CatBoost as an expert, on packets or on any extractor's groups."""

from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, Pool
from pydantic import PositiveFloat, PositiveInt

from aegis_core import BENIGN, Expert, Opinion

_FILE = "trees.cbm"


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
        self._trees = CatBoostClassifier(
            iterations=iterations,
            depth=depth,
            learning_rate=learning_rate,
            loss_function="MultiClass",
            random_seed=seed,
            one_hot_max_size=255,
            # These two keep a column of identifiers from filling the model with their values.
            max_ctr_complexity=1,
            ctr_leaf_count_limit=256,
            allow_writing_files=False,
            verbose=False,
        )

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        self._trees.fit(Pool(rows, labels.to_numpy(), cat_features=self._categorical))
        self._adopt()

    def judge(self, rows: pd.DataFrame) -> Opinion:
        if self._categorical:
            pool = Pool(rows, cat_features=self._categorical)
        else:
            pool = Pool(np.asfortranarray(rows.to_numpy(np.float32)))
        probabilities = pd.DataFrame(
            self._trees.predict_proba(pool), rows.index, list(self.classes)
        )
        benign = probabilities[BENIGN] if BENIGN in self.classes else 0
        return Opinion.from_probabilities(probabilities, rows[probabilities.max(axis=1) > benign])

    def save(self, folder: Path) -> None:
        metadata = self._trees.get_metadata()
        for key in ("model_guid", "train_finish_time", "training"):  # they differ on every build
            del metadata[key]
        self._trees.save_model(str(folder / _FILE))

    def load(self, folder: Path) -> None:
        self._trees = CatBoostClassifier().load_model(str(folder / _FILE))
        self._adopt()

    def _adopt(self) -> None:
        self.needs = tuple(self._trees.feature_names_)
        self.classes = tuple(map(str, self._trees.classes_))
        self._categorical = [self.needs[index] for index in self._trees.get_cat_feature_indices()]
