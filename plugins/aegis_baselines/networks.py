"""The paper's two deep baselines. It gives no layouts, so these are small, usual ones."""

from typing import Any

from aegis_core import NeuralExpert


class Convolutional(NeuralExpert):
    """Two convolutions along the row of features, then a dense layer."""

    def network(self, inputs: int, classes: int) -> Any:
        from torch import nn

        return nn.Sequential(
            nn.Unflatten(1, (1, inputs)),
            nn.Conv1d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(16, 32, 3, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * inputs, classes),
        )


class BiLstm(NeuralExpert):
    """A bidirectional LSTM that reads the row of features as a sequence."""

    def network(self, inputs: int, classes: int) -> Any:
        from aegis_baselines.recurrent import BothWays

        return BothWays(classes)
