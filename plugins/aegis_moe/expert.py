"""The MoE CNN as an expert."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveInt

from aegis_core import AegisError, NeuralExpert

if TYPE_CHECKING:
    from torch import Tensor

    from aegis_moe.networks.mixture import MoeCnn

_LOAD_SAMPLE = 5_000  # rows of each class


class Moe(NeuralExpert):
    """A CNN whose features go, for each row, to the best few of many small networks."""

    trained: MoeCnn

    def __init__(
        self,
        experts: Annotated[int, Field(ge=1, le=1024)] = 64,
        top: PositiveInt = 32,
        hidden: Annotated[int, Field(ge=1, le=256)] = 16,
        balance: NonNegativeFloat = 0.1,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        if top > experts:
            raise AegisError(f"top ({top}) cannot be more than experts ({experts})")
        self.layout = {"experts": experts, "top": top, "hidden": hidden}
        self.balance = balance

    def network(self, inputs: int, classes: int) -> MoeCnn:
        from aegis_moe.networks.mixture import MoeCnn

        return MoeCnn(inputs, classes, **self.layout)

    def loss(self, network: MoeCnn, rows: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        """The paper's equation 10."""
        logits, routing = network.route(rows)
        return self.cross_entropy(logits, truth, weights) + self.balance * routing.imbalance

    def fit(self, rows: pd.DataFrame, labels: pd.Series[str]) -> None:
        super().fit(rows, labels)
        members = labels.groupby(labels.to_numpy(str)).indices
        for load, name in zip(self.trained.load_by_class, self.classes, strict=True):
            sample = members[name][:: -(-len(members[name]) // _LOAD_SAMPLE)]
            load.copy_(load.new_tensor((self._gates(rows.iloc[sample]) > 0).mean(axis=0)))

    def explain(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The experts that the gate chose for each row, heaviest first, and their weights."""
        gates = self._gates(rows)
        chosen = np.argsort(-gates, axis=1, kind="stable")[:, : self.layout["top"]]
        weights = np.take_along_axis(gates, chosen, axis=1).astype(float).round(4)
        return pd.DataFrame({"experts": chosen.tolist(), "weights": weights.tolist()}, rows.index)

    def describe(self) -> dict[str, Any]:
        """The load is the share of a class's training rows that were sent to each expert."""
        load = self.trained.load_by_class.double().round(decimals=3).tolist()
        return {**self.layout, "load_by_class": dict(zip(self.classes, load, strict=True))}

    def _gates(self, rows: pd.DataFrame) -> NDArray[np.float32]:
        return self.through(lambda block: self.trained.router(self.trained.cnn(block)).gates, rows)
