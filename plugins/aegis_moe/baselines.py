"""The networks that the paper compares with, and its ablations."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from aegis_core import NeuralExpert

if TYPE_CHECKING:
    from torch import nn

Units = Annotated[int, Field(ge=1, le=4096)]


class Mlp(NeuralExpert):
    """A multilayer perceptron. With no hidden layers it is one dense layer."""

    def __init__(
        self,
        hidden: Annotated[tuple[Units, ...], Field(max_length=16)] = (128, 64),
        **training: Any,
    ) -> None:
        super().__init__(**training)
        self.layout = {"hidden": hidden}

    def network(self, inputs: int, classes: int) -> nn.Module:
        from torch import nn

        layers: list[nn.Module] = []
        for sizes in pairwise((inputs, *self.layout["hidden"], classes)):
            layers += [nn.Linear(*sizes), nn.ReLU()]
        return nn.Sequential(*layers[:-1])


class Cnn(NeuralExpert):
    """The CNN of `moe`, with one dense layer in place of the mixture of experts."""

    def network(self, inputs: int, classes: int) -> nn.Module:
        from torch import nn

        from aegis_moe.networks import cnn

        return nn.Sequential(cnn.Cnn(inputs), nn.Linear(cnn.FILTERS[-1], classes))


class CnnLstm(NeuralExpert):
    """A convolution over the input matrix, an LSTM along its width, and a dense layer."""

    def __init__(self, filters: Units = 32, units: Units = 64, **training: Any) -> None:
        super().__init__(**training)
        self.layout = {"filters": filters, "units": units}

    def network(self, inputs: int, classes: int) -> nn.Module:
        from aegis_moe.networks.recurrent import Recurrent

        return Recurrent(inputs, classes, **self.layout)
