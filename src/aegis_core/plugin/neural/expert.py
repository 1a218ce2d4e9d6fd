"""The base of experts that are a torch network."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.contracts import Expert
from aegis_core.plugin.neural import storage
from aegis_core.plugin.neural.runtime import choose_device, require_torch
from aegis_core.plugin.neural.scaling import Floats, Scaler, Scaling
from aegis_core.plugin.neural.training import Schedule, train_network
from aegis_core.plugin.opinion import Opinion
from aegis_core.plugin.options import check_options

if TYPE_CHECKING:
    from torch import Tensor, nn

BLOCK = 512  # rows that the network is always given at once
_POWERS = {"none": 0, "root": 0.5, "balanced": 1}


class NeuralExpert(Expert):
    """Scales, trains, judges, saves and loads. A subclass only defines `network`.

    A subclass with options of its own passes the rest on as `**training`, and keeps those that
    shape the network in `layout`, so that they are saved with the weights.
    """

    def __init__(
        self,
        columns: tuple[str, ...] = (),
        scaling: Scaling = "ranks",
        class_weights: Literal["none", "root", "balanced"] = "root",
        epochs: PositiveInt | None = None,
        batch_size: Annotated[int, Field(ge=2)] | None = None,
        learning_rate: PositiveFloat = Schedule.learning_rate,
        validation: Annotated[float, Field(ge=0, le=0.5)] = Schedule.validation,
        patience: PositiveInt = Schedule.patience,
        device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto",
        seed: NonNegativeInt = 0,
    ) -> None:
        require_torch()
        self.needs = columns
        self.layout: dict[str, Any] = {}
        self.scaling: Scaling = scaling
        self.class_weights = class_weights
        self.schedule = Schedule(
            epochs, batch_size, learning_rate, validation, patience, seed, device
        )

    @abstractmethod
    def network(self, inputs: int, classes: int) -> nn.Module:
        """A new network, from rows of scaled values to a logit for each class."""

    def loss(self, network: Any, rows: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        return self.cross_entropy(network(rows), truth, weights)

    @staticmethod
    def cross_entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        from torch.nn import functional

        return (functional.cross_entropy(logits, truth, reduction="none") * weights).mean()

    def fit(self, rows: pd.DataFrame, labels: pd.Series[str]) -> None:
        import torch

        truth, classes = pd.factorize(labels.astype(str), sort=True)
        if not 2 <= len(classes) <= storage.MOST_CLASSES:
            raise AegisError(
                f"it learns 2 to {storage.MOST_CLASSES:,} classes, not {len(classes):,}"
            )
        if not 1 <= rows.shape[1] <= storage.MOST_COLUMNS:
            raise AegisError(
                f"it reads 1 to {storage.MOST_COLUMNS:,} columns, not {rows.shape[1]:,}"
            )
        self.needs, self.classes = tuple(rows.columns), tuple(classes)
        values = self._values(rows)
        self._scaler = Scaler.fit(values, self.scaling)
        weights = np.bincount(truth)[truth] ** -float(_POWERS[self.class_weights])
        arrays = self._scaler(values), truth, (weights / weights.mean()).astype(np.float32)
        self.trained = train_network(
            lambda: self.network(len(self.needs), len(self.classes)),
            self.loss,
            [torch.from_numpy(array) for array in arrays],
            self.schedule,
            strata=truth,
            validation_loss=_squared_error,
        )

    def judge(self, rows: pd.DataFrame) -> Opinion:
        answers = self.through(lambda block: self.trained(block).softmax(dim=1), rows)
        return Opinion.from_model(rows, answers, self.classes)

    def through(self, layers: Callable[[Tensor], Tensor], rows: pd.DataFrame) -> Floats:
        """What `layers`, a part of the trained network, make of the rows once they are scaled."""
        import torch

        device = next(self.trained.parameters()).device
        scaled = self.inputs(rows)
        # A matrix product rounds by its shape. With one shape, batches cannot sway a result.
        block = torch.zeros(BLOCK, scaled.shape[1], device=device)
        results = []
        with torch.inference_mode():
            for part in torch.split(scaled, BLOCK):
                block[: len(part)] = part
                results.append(layers(block)[: len(part)].cpu())
        return torch.cat(results).numpy()

    def inputs(self, rows: pd.DataFrame) -> Tensor:
        """The rows as the network is given them. While it is fitted, `network` may ask too."""
        import torch

        return torch.from_numpy(self._scaler(self._values(rows)))

    def _values(self, rows: pd.DataFrame) -> Floats:
        with np.errstate(over="ignore"):  # what float32 cannot hold is as good as infinite
            return rows[list(self.needs)].to_numpy(np.float32, na_value=np.nan)

    def save(self, folder: Path) -> None:
        description = storage.Description(
            format=storage.FORMAT, columns=self.needs, classes=self.classes, layout=self.layout
        )
        weights = [tensor.cpu().numpy() for tensor in self.trained.state_dict().values()]
        storage.write_network(folder, description, [*self._scaler, *weights])

    def load(self, folder: Path) -> None:
        import torch

        description = storage.read_description(folder)
        with blaming(str(folder / storage.DESCRIPTION)):
            self.layout = self._checked(description.layout)
        self.needs, self.classes = description.columns, description.classes
        with torch.device("meta"):  # shapes alone, until the file proves to be that large
            blanks = self.network(len(self.needs), len(self.classes)).state_dict()
        shapes = [each.shape for each in (*Scaler.blank(len(self.needs)), *blanks.values())]
        knots, heights, missing, *weights = storage.read_weights(folder, shapes)
        self._scaler = Scaler(knots, heights, missing)
        state = {
            name: torch.tensor(values, dtype=blank.dtype)
            for (name, blank), values in zip(blanks.items(), weights, strict=True)
        }
        with torch.random.fork_rng([]):  # anew, for the constants that a state leaves out
            network = self.network(len(self.needs), len(self.classes))
        network.load_state_dict(state)
        self.trained = network.to(choose_device(self.schedule.device)).eval()

    def _checked(self, layout: dict[str, Any]) -> dict[str, Any]:
        """A stored layout must pass the checks that a profile's options do."""
        if layout.keys() != self.layout.keys():
            raise AegisError(f"the layout has {sorted(layout)}, not {sorted(self.layout)}")
        options, problems = check_options(type(self), layout)
        if problems:
            raise AegisError("; ".join(f"{name}: {why}" for name, why in problems.items()))
        return type(self)(**options).layout


def _squared_error(network: nn.Module, rows: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Brier's score. Cross-entropy would let a few mislabelled rows stop the training too soon."""
    chances: Tensor = network(rows).softmax(dim=1)
    right = chances.gather(1, truth.unsqueeze(1)).squeeze(1)
    return ((chances.square().sum(dim=1) - 2 * right + 1).clamp(min=0) * weights).mean()
