"""The MoE CNN in the paper's plain form: stock layers, and a loop over the chosen experts.

The tests hold the shipped model to its results, and the benchmark to its speed.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from aegis_moe.networks.cnn import FILTERS, as_matrix, matrix_shape
from aegis_moe.networks.mixture import LEAST_NOISE, Routing


class PlainMoeCnn(nn.Module):
    def __init__(self, inputs: int, classes: int, experts: int, top: int, hidden: int) -> None:
        super().__init__()
        self.top, self.classes = top, classes
        layers: list[nn.Module] = []
        for channels, filters in pairwise((matrix_shape(inputs)[0], *FILTERS)):
            convolution = nn.Conv1d(channels, filters, kernel_size=3, padding=1)
            layers += [convolution, nn.BatchNorm1d(filters), nn.ReLU(), nn.MaxPool1d(2)]
        self.cnn = nn.Sequential(*layers[:-1], nn.Flatten())
        self.score = nn.Linear(FILTERS[-1], experts, bias=False)
        self.noise = nn.Linear(FILTERS[-1], experts, bias=False)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(FILTERS[-1], hidden), nn.ReLU(), nn.Linear(hidden, classes))
            for _ in range(experts)
        )

    def route(self, rows: Tensor) -> tuple[Tensor, Routing]:
        x = self.cnn(as_matrix(rows))
        scores = clean = self.score(x)
        if self.training:  # equation 2
            spread = functional.softplus(self.noise(x)) + LEAST_NOISE
            scores = clean + torch.randn_like(clean) * spread
        best, chosen = scores.topk(min(self.top + 1, len(self.experts)))  # 3 and 4
        gates = torch.zeros_like(scores).scatter(
            1, chosen[:, : self.top], best[:, : self.top].softmax(dim=1)
        )

        logits = x.new_zeros(len(x), self.classes)
        for gate, expert in zip(gates.T, self.experts, strict=True):  # 1
            (given,) = gate.nonzero(as_tuple=True)
            logits.index_add_(0, given, gate[given, None] * expert(x[given]))

        imbalance = x.new_zeros(())
        if self.training:
            imbalance = _squared_variation(gates.sum(dim=0))  # 5 and 6
        if self.training and self.top < len(self.experts):  # 7 to 9
            kth, next_best = best[:, self.top - 1, None], best[:, self.top, None]
            kth_excluding = torch.where(scores >= kth, next_best, kth)
            load = torch.special.ndtr((clean - kth_excluding) / spread).sum(dim=0)
            imbalance = imbalance + _squared_variation(load)
        return logits, Routing(gates, imbalance)


def _squared_variation(values: Tensor) -> Tensor:
    return (values.std(correction=0) / values.mean()) ** 2
