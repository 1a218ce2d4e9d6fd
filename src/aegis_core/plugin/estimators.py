"""The base of experts that are a scikit-learn classifier."""

import logging
import warnings
from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from aegis_core.errors import AegisError
from aegis_core.plugin.contracts import Expert
from aegis_core.plugin.opinion import Opinion

FORMAT = 1
_FILE = "estimator.skops"
_LARGEST = float(np.finfo(np.float32).max)  # trees work in float32, and refuse what overflows it


class EstimatorExpert(Expert):
    """Imputes, scales, fits, judges, saves and loads. A subclass only defines `estimator`.

    `trusted` lists any unusual classes that fitting adds to the estimator, and that a saved one may
    therefore hold. A hostile file chooses their attributes.
    """

    scaled = True  # by median and interquartile range; trees need none
    trusted: tuple[type, ...] = ()

    def __init__(self, columns: tuple[str, ...] = (), seed: NonNegativeInt = 0) -> None:
        self.needs, self.seed = columns, seed

    @abstractmethod
    def estimator(self) -> Any:
        """A new classifier. Without `predict_proba`, its decision function is put to a softmax."""

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        from sklearn.exceptions import ConvergenceWarning

        codes, classes = pd.factorize(labels.astype(str), sort=True)
        self.needs, self.classes = tuple(rows.columns), tuple(classes)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            self.pipeline = self._new_pipeline().fit(self._values(rows), codes)
        for message in dict.fromkeys(str(each.message).partition("\n")[0] for each in caught):
            logging.getLogger("aegis").warning("%s: %s", type(self).__name__, message)

    def judge(self, rows: pd.DataFrame) -> Opinion:
        shares = self._probabilities(self._values(rows))
        return Opinion.from_model(rows, shares, self.classes)

    def save(self, folder: Path) -> None:
        import skops.io

        names = {"columns": list(self.needs), "classes": list(self.classes)}
        skops.io.dump({"format": FORMAT, **names, "pipeline": self.pipeline}, folder / _FILE)
        self._read(folder / _FILE)  # better now than when someone first scores with it

    def load(self, folder: Path) -> None:
        stored = self._read(folder / _FILE)
        self.needs, self.classes = (tuple(map(str, stored[key])) for key in ("columns", "classes"))
        self.pipeline = stored["pipeline"]

    def _read(self, path: Path) -> Any:
        from aegis_core.plugin.skops_files import read_skops

        own = type((unfitted := self._new_pipeline())[-1])
        stored = read_skops(path, unfitted, self.trusted)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise AegisError(f"{path.name} is not an estimator of format {FORMAT}")
        if type(stored["pipeline"][-1]) is not own:
            raise AegisError(f"{path.name} holds no {own.__name__}")
        return stored

    def _new_pipeline(self) -> Any:
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import RobustScaler

        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        pipeline = make_pipeline(imputer, *[RobustScaler()] * self.scaled, self.estimator())
        for name, value in pipeline.get_params().items():
            if name.endswith("__random_state") and value is None:
                pipeline.set_params(**{name: self.seed})
        return pipeline

    def _probabilities(self, values: NDArray[np.float64]) -> Any:
        from scipy.special import softmax

        if not len(values):
            return np.empty((0, len(self.classes)))
        if hasattr(self.pipeline, "predict_proba"):
            return self.pipeline.predict_proba(values)
        scores = self.pipeline.decision_function(values)
        return softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, 1)

    def _values(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        values = rows[list(self.needs)].to_numpy(np.float64, na_value=np.nan)
        return np.where(np.abs(values) <= _LARGEST, values, np.nan)
