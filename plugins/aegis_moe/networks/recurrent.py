"""The CNN-LSTM baseline."""

from torch import Tensor, nn

from aegis_moe.networks.cnn import Cell, as_maps, matrix_shape


class Recurrent(nn.Module):
    def __init__(self, inputs: int, classes: int, filters: int, units: int) -> None:
        super().__init__()
        self.cell = Cell(matrix_shape(inputs)[0], filters, last=False)
        self.lstm = nn.LSTM(filters, units)
        self.dense = nn.Linear(units, classes)

    def forward(self, rows: Tensor) -> Tensor:
        states, _ = self.lstm(self.cell(as_maps(rows)).transpose(1, 2))
        logits: Tensor = self.dense(states[-1])
        return logits
