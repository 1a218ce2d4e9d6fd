"""The MICEM paper's classifier. It gives no sizes or settings, so these are ours."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from pydantic import Field, PositiveInt

from aegis_core import NeuralExpert, train_network

if TYPE_CHECKING:
    from torch import Tensor, nn

Width = Annotated[int, Field(ge=1, le=4096)]


class StackedDenoisingAutoencoder(NeuralExpert):
    """Each layer learns to restore its input from a damaged copy; then all learn the labels."""

    def __init__(
        self,
        widths: Annotated[tuple[Width, ...], Field(min_length=1, max_length=8)] = (64, 48, 32),
        noise: Annotated[float, Field(ge=0, lt=1)] = 0.2,  # the share of inputs that is blanked
        pretraining: PositiveInt = 5,  # epochs for each layer
        **training: Any,
    ) -> None:
        super().__init__(**training)
        self.layout = {"widths": widths}
        self.noise, self.pretraining = noise, pretraining
        self._unlabelled: pd.DataFrame | None = None

    def fit(self, rows: pd.DataFrame, labels: pd.Series[str]) -> None:
        self._unlabelled = rows
        try:
            super().fit(rows, labels)
        finally:
            self._unlabelled = None

    def network(self, inputs: int, classes: int) -> nn.Module:
        from torch import nn

        sizes = [inputs, *self.layout["widths"]]
        layers = [nn.Sequential(nn.Linear(a, b), nn.ELU()) for a, b in pairwise(sizes)]
        if self._unlabelled is not None:
            codes = self.inputs(self._unlabelled)
            for layer in layers:
                codes = self._pretrain(layer, codes)
        return nn.Sequential(*layers, nn.Linear(sizes[-1], classes))

    def _pretrain(self, encoder: Any, inputs: Tensor) -> Tensor:
        """Returns what the trained layer makes of its inputs, for the next one."""
        import torch
        from torch import nn

        def loss(autoencoder: nn.Module, clean: Tensor) -> Tensor:
            damaged = clean * (torch.rand_like(clean) >= self.noise)
            return nn.functional.mse_loss(autoencoder(damaged), clean)

        decoder = nn.Linear(encoder[0].out_features, encoder[0].in_features)
        schedule = replace(self.schedule, epochs=self.pretraining, validation=0)
        train_network(lambda: nn.Sequential(encoder, decoder), loss, [inputs], schedule)
        with torch.no_grad():
            codes: Tensor = encoder.cpu()(inputs)
        return codes
