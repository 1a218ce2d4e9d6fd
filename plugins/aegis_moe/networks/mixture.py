"""The noisy top-k gate, its two balancing losses, and the experts as two matrix products."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aegis_moe.networks.cnn import FILTERS, Cnn
from aegis_moe.networks.fused import Experts

LEAST_NOISE = 0.01  # the load loss divides by the noise's size


class Routing(NamedTuple):
    gates: Tensor  # rows by experts; 0 for the experts that were not chosen
    imbalance: Tensor  # the importance loss plus the load loss; 0 unless training


class Router(nn.Module):
    """Chooses `top` of `experts` for each row: the paper's equations 2 to 9."""

    def __init__(self, features: int, experts: int, top: int) -> None:
        super().__init__()
        self.top = top
        self.score = nn.Linear(features, experts, bias=False)
        self.noise = nn.Linear(features, experts, bias=False)
        nn.init.zeros_(self.noise.weight)

    def forward(self, features: Tensor) -> Routing:
        scores = clean = self.score(features)
        if self.training:
            spread = functional.softplus(self.noise(features)) + LEAST_NOISE
            scores = torch.addcmul(clean, torch.randn_like(clean), spread)
        sparse = self.top < scores.shape[1]
        if sparse:
            chosen = _highest(scores.detach(), self.top)
            # 0 for the chosen experts, and for the others as good as minus infinity.
            barred = (chosen - 1) * 1e30
            gates = (scores + barred).softmax(dim=1)
        else:
            gates = scores.softmax(dim=1)
        if not self.training:
            return Routing(gates, gates.new_zeros(()))
        imbalance = _unevenness(gates.sum(dim=0))
        if sparse:
            # To be chosen, an expert must beat the k-th best of the others.
            last_in = (scores - barred).min(dim=1, keepdim=True).values
            first_out = (scores - chosen * 1e30).max(dim=1, keepdim=True).values
            bar = torch.lerp(last_in, first_out, chosen)
            margin = functional.hardtanh((clean - bar) / spread, -6, 6)  # past that, exp underflows
            imbalance = imbalance + _unevenness(torch.special.ndtr(margin).sum(dim=0))
        return Routing(gates, imbalance)


def _highest(scores: Tensor, count: int) -> Tensor:
    """1 at the `count` highest scores of each row, and 0 elsewhere."""
    if scores.is_cpu:  # numpy sorts with vector instructions, eight times as fast as topk
        lowest = torch.from_numpy(np.sort(scores.numpy()))[:, -count, None]
        chosen = torch.ge(scores, lowest, out=torch.empty_like(scores))
        if chosen.sum(dim=1).eq(count).all():  # or else there is a tie to break
            return chosen
    best = scores.argsort(dim=1, descending=True, stable=True)[:, :count]
    return torch.zeros_like(scores).scatter_(1, best, 1)


def _unevenness(shares: Tensor) -> Tensor:
    """The square of the coefficient of variation."""
    return shares.var(correction=0) / shares.mean().square()


class MoeCnn(nn.Module):
    def __init__(self, inputs: int, classes: int, experts: int, top: int, hidden: int) -> None:
        super().__init__()
        self.cnn = Cnn(inputs)
        self.router = Router(FILTERS[-1], experts, top)
        self.experts = Experts(FILTERS[-1], experts, hidden, classes)
        self.load_by_class = nn.Buffer(torch.zeros(classes, experts))  # measured after training

    def route(self, rows: Tensor) -> tuple[Tensor, Routing]:
        """The logits, and how the rows were routed."""
        features = self.cnn(rows)
        routing = self.router(features)
        return self.experts(features, routing.gates), routing

    def forward(self, rows: Tensor) -> Tensor:
        return self.route(rows)[0]
