"""All the experts as two matrix products: the paper's equation 1.

The first product gives every expert's hidden layer. Each is scaled by its gate, which is 0 for an
expert that was not chosen, so the second product is also the sum over the experts. Computing
the unchosen experts costs less than gathering each expert's rows would.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from aegis_moe.networks.cnn import drawn

_CACHED = 2**18  # the hidden values that a CPU is given at a time


class Experts(nn.Module):
    def __init__(self, features: int, experts: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.first = drawn(features, experts, hidden, features + 1)  # the last is the bias
        self.second = drawn(hidden, experts, hidden, classes)
        self.second_bias = drawn(hidden, experts, classes)

    def forward(self, features: Tensor, gates: Tensor) -> Tensor:
        """The logits of each row, from its features and its gate for each expert."""
        experts, hidden, _ = self.first.shape
        together = max(_CACHED // (len(features) * hidden), 1) if features.is_cpu else experts
        inputs = functional.pad(features.T, (0, 0, 0, 1), value=1)
        gates = gates.T.contiguous()
        logits = self.second_bias.T @ gates
        teams = (
            torch.split(each, together) for each in (self.first, self.second, gates.unsqueeze(1))
        )
        for first, second, gate in zip(*teams, strict=True):
            units = (first.flatten(0, 1) @ inputs).relu_().view(len(gate), hidden, -1)
            gated = units * gate if units.requires_grad else units.mul_(gate)
            logits = torch.addmm(logits, second.flatten(0, 1).T, gated.flatten(0, 1))
        return logits.T
