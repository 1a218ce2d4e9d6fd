"""The shipped MoE CNN beside the paper's plain form, in both of the paper's settings."""

from timeit import repeat
from typing import Any

import torch
from torch.nn import functional

from aegis_moe.networks.mixture import MoeCnn
from benchmarks.plain_moe import PlainMoeCnn
from benchmarks.timing import Bench, compare

# Inputs, classes, experts, top and batch size.
SETTINGS = {"5G-NIDD": (78, 9, 128, 32, 1024), "NANCY": (72, 5, 64, 32, 256)}
_STEPS = 20


def _speeds(network: Any, inputs: int, classes: int, batch: int, repeats: int) -> list[float]:
    rows, truth = torch.randn(batch, inputs), torch.randint(classes, (batch,))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def learn() -> None:
        logits, routing = network.route(rows)
        optimiser.zero_grad()
        (functional.cross_entropy(logits, truth) + 0.1 * routing.imbalance).backward()
        optimiser.step()

    training = min(repeat(learn, number=_STEPS, repeat=repeats + 1))
    network.eval()
    with torch.inference_mode():
        inference = min(repeat(lambda: network.route(rows), number=_STEPS, repeat=repeats + 1))
    return [batch * _STEPS / seconds for seconds in (training, inference)]


def run(bench: Bench) -> None:
    torch.manual_seed(bench.seed)
    for name, (inputs, classes, experts, top, batch) in SETTINGS.items():
        plain, ours = (
            _speeds(form(inputs, classes, experts, top, 16), inputs, classes, batch, bench.repeats)
            for form in (PlainMoeCnn, MoeCnn)
        )
        for work, theirs, mine in zip(("training", "inference"), plain, ours, strict=True):
            print(f"{name}, {work}: {mine:,.0f} rows/s, against {theirs:,.0f}")
            compare("the plain form", mine / theirs, 2)
