"""Where the training rows lie: a few Gaussians for each class, over logarithms of the columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]

_ROWS_PER_GAUSSIAN = 100
_WIDEST = 160  # more columns than this are projected down to it
_FARTHEST = 6  # standard deviations; one absurd value must not outweigh the rest of a row
_BLANK = -2
_BLUR = 1e-3  # the variance added in every direction, so that a constant column may vary a little


@dataclass
class Scale:
    unit: Array
    mean: Array
    spread: Array
    projection: Array  # empty for a narrow table

    @classmethod
    def fit(cls, rows: Array, dice: np.random.Generator) -> Self:
        width = rows.shape[1]
        sizes = pd.DataFrame(np.where((rows == 0) | np.isinf(rows), np.nan, np.abs(rows)))
        unit = sizes.median().fillna(1).clip(1e-12, 1).to_numpy(np.float32)
        logs = np.ma.masked_invalid(_logarithm(rows, unit))
        spread = logs.std(axis=0).filled(0)
        projection = dice.normal(size=(width, _WIDEST * (width > _WIDEST))) / np.sqrt(_WIDEST)
        return cls(
            unit, logs.mean(axis=0).filled(0), np.where(spread > 1e-4, spread, 0.1), projection
        )

    def __call__(self, rows: Array) -> Array:
        scaled = (_logarithm(rows, self.unit) - self.mean) / self.spread
        np.clip(scaled, -_FARTHEST, _FARTHEST, out=scaled)
        scaled[np.isnan(scaled)] = _BLANK
        points = np.ascontiguousarray(scaled, np.float64)
        return points @ self.projection if self.projection.size else points


@dataclass
class Gaussians:
    centres: Array
    whitening: Array  # a matrix for each
    volumes: Array  # log determinants, less the smallest

    @classmethod
    def fit(cls, points: Array, classes: Array, most: Array, dice: np.random.Generator) -> Self:
        """Class `n` gets up to `most[n]` of them."""
        clusters = [
            cluster
            for number in np.unique(classes)
            for cluster in _cluster(points[classes == number], int(most[number]), dice)
        ]
        whitening, volumes = [], []
        for cluster in clusters:
            offsets = cluster - cluster.mean(axis=0)
            variances, axes = np.linalg.eigh(offsets.T @ offsets / len(cluster))
            variances += _BLUR * (1 + _ROWS_PER_GAUSSIAN / len(cluster))
            whitening.append(axes / np.sqrt(variances))
            volumes.append(np.log(variances).sum())
        centres = np.array([cluster.mean(axis=0) for cluster in clusters])
        return cls(centres, np.array(whitening, np.float32), np.array(volumes) - min(volumes))

    def surprise(self, points: Array, ordinary: float = 0) -> Array:
        """Twice the negative log density under the best Gaussian, up to a constant.

        Most rows are no more than `ordinary` under the nearest one, and are spared the others.
        """
        nearest = (points @ self.centres.T - np.square(self.centres).sum(axis=1) / 2).argmax(axis=1)
        surprise = np.empty(len(points))
        for number in np.unique(nearest):
            surprise[nearest == number] = self._under(number, points[nearest == number])
        if len(odd := points[unsure := surprise.round(3) > ordinary]):
            surprise[unsure] = np.min([self._under(n, odd) for n in range(len(self.centres))], 0)
        # A matrix product's last digits vary with the size of the batch.
        return surprise.round(3)

    def _under(self, number: int, points: Array) -> Array:
        whitened = (points - self.centres[number]) @ self.whitening[number].astype(np.float64)
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened) + self.volumes[number])


def _logarithm(rows: Array, unit: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(np.copysign(np.log1p(np.abs(rows) / unit), rows))


def _cluster(points: Array, most: int, dice: np.random.Generator) -> list[Array]:
    from scipy.cluster.vq import kmeans

    count = int(np.clip(len(points) // _ROWS_PER_GAUSSIAN, 1, most))
    centres, _ = kmeans(points, count, iter=2, thresh=1e-2, seed=dice)
    nearest = (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
    return [points[nearest == number] for number in np.unique(nearest)]
