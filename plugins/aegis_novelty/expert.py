"""The `novelty` expert."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from aegis_core import BENIGN, UNKNOWN, AegisError, Expert, Opinion
from aegis_novelty.density import Array, Gaussians, Scale

_FILE = "density.npz"
_MOST_ROWS = 60_000
_HELD_OUT = 0.25  # to set the threshold on
_FAR_SHARE, _FAR_ROWS = 0.05, 20
_CHUNK = 4096  # rows that stay in the processor's cache


class Novelty(Expert):
    """Says `unknown` of a row that is unlike those of every class in training.

    `false_unknowns` is the share of known traffic that may be called so. `leeway` multiplies the
    threshold that follows from it, and needs no retraining. Its `benign` means only "familiar".
    """

    classes = (BENIGN, UNKNOWN)
    tallies = ("rows", "unknown")

    def __init__(
        self,
        false_unknowns: Annotated[float, Field(gt=0, lt=0.1)] = 0.005,
        leeway: PositiveFloat = 1.0,
        gaussians: Annotated[int, Field(ge=1, le=64)] = 4,
        columns: tuple[str, ...] = (),
        seed: int = 0,
    ) -> None:
        self.needs = columns
        self._false_unknowns, self._leeway = false_unknowns, leeway
        self._gaussians, self._seed = gaussians, seed
        self._rows = self._unknown = 0

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        dice = np.random.default_rng(self._seed)
        codes, names = pd.factorize(labels, sort=True)
        # Thinning must not lose a rare class, so each keeps its first rows in a random order.
        order = dice.permutation(len(rows))[: 20 * _MOST_ROWS]
        rank = pd.Series(codes[order]).groupby(codes[order]).cumcount().to_numpy()
        kept = (np.arange(len(order)) < _MOST_ROWS) | (rank < 100)
        order, rank = order[kept], rank[kept]
        held = rank % round(1 / _HELD_OUT) == 1
        sample = rows.iloc[order].to_numpy(np.float32)

        self.needs = tuple(rows.columns)
        self._scale = Scale.fit(sample[~held], dice)
        points = self._scale(sample)
        most = np.where(names == BENIGN, 2, 1) * self._gaussians  # benign is many things
        self._density = Gaussians.fit(points[~held], codes[order][~held], most, dice)
        surprise = self._density.surprise(points[held] if held.any() else points)
        self._levels = np.quantile(surprise, [0.9, 1 - self._false_unknowns], method="higher") + 1

    def judge(self, rows: pd.DataFrame) -> Opinion:
        opinion = Opinion.of_distinct(rows, self._predict)
        self._rows += len(rows)
        self._unknown += int(opinion.table.argmax(axis=1)[opinion.choice].sum())
        return opinion

    def _predict(self, rows: pd.DataFrame) -> Opinion:
        ratio = self._strangeness(rows)
        familiar = 1 / (1 + ratio)
        table = pd.DataFrame({BENIGN: familiar, UNKNOWN: ratio * familiar}, rows.index)
        return Opinion.from_probabilities(table)

    def explain(self, rows: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"strangeness (unknown above 1)": self._strangeness(rows)}, rows.index)

    def describe(self) -> dict[str, Any]:
        far = self._unknown >= max(_FAR_SHARE * self._rows, _FAR_ROWS)
        warning = (
            f"the input is far from the model's training data: {self._unknown:,} of "
            f"{self._rows:,} rows are unlike any there"
        )
        return {"rows": self._rows, "unknown": self._unknown, "warnings": [warning] * far}

    def save(self, folder: Path) -> None:
        learnt = {**asdict(self._scale), **asdict(self._density)}
        np.savez(folder / _FILE, columns=np.array(self.needs), levels=self._levels, **learnt)

    def load(self, folder: Path) -> None:
        with np.load(folder / _FILE, allow_pickle=False) as stored:
            if any(entry.compress_type for entry in stored.zip.infolist()):
                raise AegisError("its arrays are compressed, and could be of any size")
            self.needs, self._levels = tuple(map(str, stored["columns"])), stored["levels"]
            self._scale = Scale(*(stored[field.name] for field in fields(Scale)))
            self._density = Gaussians(*(stored[field.name] for field in fields(Gaussians)))

    def _strangeness(self, rows: pd.DataFrame) -> Array:
        ordinary, threshold = self._levels * self._leeway
        numbers = rows.to_numpy(np.float32)
        surprise = [
            self._density.surprise(self._scale(numbers[start : start + _CHUNK]), ordinary)
            for start in range(0, len(rows), _CHUNK)
        ]
        return np.asarray(np.concatenate([np.empty(0), *surprise]) / threshold)
