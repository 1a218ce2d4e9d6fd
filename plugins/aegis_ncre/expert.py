"""Class probabilities from the distance to each class's centroid."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, PositiveFloat

from aegis_core import Expert, Opinion

_FILE = "centroids.json"


class _Learnt(BaseModel):
    columns: tuple[str, ...]
    zero_indicators: tuple[str, ...]
    logarithmic: bool
    median: list[FiniteFloat] = []
    spread: list[PositiveFloat] = []
    centroids: dict[str, list[FiniteFloat]] = {}
    temperature: PositiveFloat = 1.0


class NearestCentroid(Expert):
    """A softmax over distances to class centroids, in robustly scaled features.

    A column in `zero_indicators`, such as a TEID, counts only as "is it 0". `logarithmic` suits
    counts and rates that span orders of magnitude.
    """

    def __init__(
        self,
        columns: tuple[str, ...] = (),
        zero_indicators: tuple[str, ...] = (),
        logarithmic: bool = False,
    ) -> None:
        self.needs = columns
        self._learnt = _Learnt(
            columns=columns, zero_indicators=zero_indicators, logarithmic=logarithmic
        )

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        learnt = self._learnt
        learnt.columns = tuple(rows.columns)
        features = self._features(rows)
        features[np.isinf(features)] = np.nan
        features[np.isnan(features).all(axis=1)] = 0
        low, median, high = np.nanpercentile(features, [25, 50, 75], axis=1)
        learnt.median, learnt.spread = median.tolist(), np.where(high > low, high - low, 1).tolist()
        scaled = self._scaled(rows)
        codes, classes = pd.factorize(labels, sort=True)
        learnt.centroids = {
            name: scaled[:, codes == code].mean(axis=1, dtype=np.float64).tolist()
            for code, name in enumerate(classes)
        }
        own = self._distances(scaled)[codes, np.arange(len(codes))]
        learnt.temperature = float(np.median(own)) or 1.0
        self._adopt()

    def judge(self, rows: pd.DataFrame) -> Opinion:
        return Opinion.of_distinct(rows, self._predict)

    def _predict(self, rows: pd.DataFrame) -> Opinion:
        distances = self._distances(self._scaled(rows))
        weights = np.exp((distances.min(axis=0) - distances) / self._learnt.temperature)
        weights /= sum(weights)
        return Opinion.from_probabilities(pd.DataFrame(weights.T, rows.index, list(self.classes)))

    def explain(self, rows: pd.DataFrame) -> pd.DataFrame:
        distances = self._distances(self._scaled(rows))
        return pd.DataFrame(
            distances.T, rows.index, [f"distance to {each}" for each in self.classes]
        )

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self._learnt.model_dump_json() + "\n")

    def load(self, folder: Path) -> None:
        self._learnt = _Learnt.model_validate_json((folder / _FILE).read_bytes())
        self._adopt()

    def _adopt(self) -> None:
        self.needs, self.classes = self._learnt.columns, tuple(self._learnt.centroids)

    def _features(self, rows: pd.DataFrame) -> NDArray[np.float32]:
        """A row for each feature."""
        features = np.array(rows.to_numpy(np.float32).T, order="C")
        for name in self._learnt.zero_indicators:
            features[self._learnt.columns.index(name)] = rows[name] == 0
        for feature in features if self._learnt.logarithmic else ():  # each stays in the cache
            np.copysign(np.log1p(np.abs(feature)), feature, out=feature)
        return features

    def _scaled(self, rows: pd.DataFrame) -> NDArray[np.float32]:
        median, spread = np.array([self._learnt.median, self._learnt.spread], np.float32)[..., None]
        scaled: NDArray[np.float32] = (self._features(rows) - median) / spread
        scaled[~np.isfinite(scaled)] = 0  # a blank counts as the median
        return scaled

    def _distances(self, scaled: NDArray[np.float32]) -> NDArray[np.float32]:
        # Feature by feature: a matrix product would round differently for each batch size.
        centroids = np.array(list(self._learnt.centroids.values()), np.float32)
        squares = np.zeros((len(centroids), scaled.shape[1]), np.float32)
        for feature, centres in zip(scaled, centroids.T, strict=True):
            squares += (feature - centres[:, None]) ** 2
        return np.sqrt(squares)
