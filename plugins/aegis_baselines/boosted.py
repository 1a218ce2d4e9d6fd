"""LightGBM and XGBoost, with the budget that the GTP-AEGIS paper gives CatBoost."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from aegis_baselines.trees import LEAF, Node, Trees
from aegis_core import Expert, Opinion, Unavailable

_FILE = "trees.json"
_LARGEST = float(np.finfo(np.float32).max)


class _Boosted(Expert):
    library: str

    def __init__(
        self,
        iterations: PositiveInt = 300,
        depth: PositiveInt = 6,
        learning_rate: PositiveFloat = 0.05,
        columns: tuple[str, ...] = (),
        seed: NonNegativeInt = 0,
    ) -> None:
        if find_spec(self.library) is None:
            raise Unavailable(
                f"{self.library} is not installed; install the extra: aegis-ids[baselines]"
            )
        self.needs, self.iterations = columns, iterations
        self.settings = {"max_depth": depth, "learning_rate": learning_rate, "seed": seed}

    @abstractmethod
    def train(self, library: Any, values: NDArray[np.float32], codes: NDArray[Any]) -> Any: ...

    @abstractmethod
    def export(self, booster: Any) -> Iterator[list[Node]]: ...

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        codes, classes = pd.factorize(labels.astype(str), sort=True)
        self.needs, self.classes = tuple(rows.columns), tuple(classes)
        booster = self.train(import_module(self.library), self.values(rows), codes)
        self._trees = Trees(
            columns=self.needs, classes=self.classes, trees=list(self.export(booster))
        )

    def judge(self, rows: pd.DataFrame) -> Opinion:
        return Opinion.from_model(rows, self._trees.probabilities(self.values(rows)), self.classes)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self._trees.model_dump_json().encode() + b"\n")

    def load(self, folder: Path) -> None:
        self._trees = Trees.model_validate_json((folder / _FILE).read_bytes())
        self.needs, self.classes = self._trees.columns, self._trees.classes

    def values(self, rows: pd.DataFrame) -> NDArray[np.float32]:
        with np.errstate(over="ignore"):
            values = rows[list(self.needs)].to_numpy(np.float32, na_value=np.nan)
        return np.where(np.isinf(values), np.nan, values)


class LightGbm(_Boosted):
    """LightGBM's gradient-boosted trees."""

    library = "lightgbm"

    def train(self, library: Any, values: NDArray[np.float32], codes: NDArray[Any]) -> Any:
        settings = self.settings | {"objective": "multiclass", "num_class": len(self.classes)}
        settings |= {"deterministic": True, "force_col_wise": True, "verbosity": -1}
        return library.train(settings, library.Dataset(values, codes), self.iterations)

    def export(self, booster: Any) -> Iterator[list[Node]]:
        for tree in booster.dump_model()["tree_info"]:
            waiting, nodes = [tree["tree_structure"]], []
            for node in waiting:  # it grows as splits are met
                if "leaf_value" in node:
                    nodes.append((LEAF, node["leaf_value"], 0, 0, 0))
                    continue
                left, threshold = len(waiting), min(node["threshold"], _LARGEST)
                # In a column that had no blanks, a blank is read as 0.
                blank_left = (
                    node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
                )
                nodes.append(
                    (node["split_feature"], threshold, left, left + 1, left + 1 - blank_left)
                )
                waiting += [node["left_child"], node["right_child"]]
            yield nodes


class XgBoost(_Boosted):
    """XGBoost's gradient-boosted trees."""

    library = "xgboost"

    def train(self, library: Any, values: NDArray[np.float32], codes: NDArray[Any]) -> Any:
        settings = self.settings | {"objective": "multi:softprob", "num_class": len(self.classes)}
        settings["base_score"] = 0.5  # the same for every class, so the trees are the whole model
        return library.train(settings, library.DMatrix(values, codes), self.iterations)

    def export(self, booster: Any) -> Iterator[list[Node]]:
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        for tree in model["trees"]:
            left, right = np.array([tree["left_children"], tree["right_children"]])
            values = np.array(tree["split_conditions"], np.float32).clip(-_LARGEST, _LARGEST)
            fields: tuple[Any, ...] = (
                np.where(left < 0, LEAF, tree["split_indices"]),
                # XGBoost goes left only below the threshold.
                np.where(left < 0, values, np.nextafter(values.astype(float), -np.inf)),
                left,
                right,
                np.where(tree["default_left"], left, right),
            )
            yield list(zip(*(field.tolist() for field in fields), strict=True))
