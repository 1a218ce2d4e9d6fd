"""Apart from its expert, so that a profile can be checked without torch."""

from torch import Tensor, nn

_HIDDEN = 32


class BothWays(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, _HIDDEN, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * _HIDDEN, classes)

    def forward(self, rows: Tensor) -> Tensor:
        _, (last, _) = self.lstm(rows.unsqueeze(2))
        logits: Tensor = self.head(last.transpose(0, 1).flatten(1))
        return logits
