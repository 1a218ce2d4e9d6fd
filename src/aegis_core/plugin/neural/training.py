"""One training loop: seeded, on the best device, and stopped early on validation rows."""

from __future__ import annotations

import copy
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from aegis_core.errors import AegisError
from aegis_core.plugin.neural.runtime import choose_device

if TYPE_CHECKING:
    from torch import Tensor, nn

Network = TypeVar("Network", bound="nn.Module")
Loss = Callable[..., "Tensor"]

CHECKS = 20  # of the validation loss, evenly spread over a training
# So near the best, the difference is chance, and the later network has had the finer steps.
_AS_GOOD = 1.05
# Fewer validation rows cannot tell networks apart, and are better spent on learning.
_FEWEST_HELD, _MOST_HELD = 100, 20_000
_VALIDATION_BATCH = 1024

progress = logging.getLogger("aegis.progress")


@dataclass(frozen=True)
class Schedule:
    """How to train. Epochs and batch size follow the number of rows unless they are given."""

    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 0.005  # the peak: it warms up to this, then falls to nothing
    validation: float = 0.1  # the share of rows held out; 0 for no early stopping
    patience: int = 8  # checks in a row with a validation loss worse than the best
    seed: int = 0
    device: str = "auto"

    def plan(self, rows: int) -> tuple[int, int]:
        """The batch size, and the most steps."""
        batch = min(self.batch_size or int(np.clip(rows // 20, 64, 1024)), rows)
        epochs = self.epochs or int(np.clip(5000 / math.sqrt(rows), 3, 200))
        return batch, epochs * (rows // batch)


def train_network(
    build: Callable[[], Network],
    loss: Loss,
    tensors: Sequence[Tensor],
    schedule: Schedule,
    strata: NDArray[np.integer[Any]] | None = None,
    validation_loss: Loss | None = None,
) -> Network:
    """The network at its best validation loss, ready to predict.

    `tensors` have an entry for each row, and `loss(network, *batch)` is a mean over a batch of
    them. `strata` numbers each row's class, so that validation takes the same share of each.
    """
    import torch

    device = choose_device(schedule.device)
    with torch.random.fork_rng(range(torch.cuda.device_count() if device.type == "cuda" else 0)):
        torch.manual_seed(schedule.seed)
        network = build().to(device)
        strata = np.zeros(len(tensors[0]), int) if strata is None else strata
        kept, held = map(torch.from_numpy, _hold_out(strata, schedule))
        batch_size, steps = schedule.plan(len(kept))
        optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), fused=True)

        def measure(function: Loss, rows: Tensor) -> Tensor:
            return function(network, *(each.index_select(0, rows).to(device) for each in tensors))

        best, least, stale = None, math.inf, 0
        batches = enumerate(islice(_batches(kept, batch_size), steps))
        for stretch in np.array_split(np.arange(steps), min(CHECKS, steps)):
            network.train()
            for step, rows in islice(batches, len(stretch)):
                optimiser.param_groups[0]["lr"] = schedule.learning_rate * _pace(step, steps)
                optimiser.zero_grad()
                measure(loss, rows).backward()  # type: ignore[no-untyped-call]
                optimiser.step()
            network.eval()
            news = f"Training: step {stretch[-1] + 1:,} of at most {steps:,}"
            if len(held):
                with torch.no_grad():
                    latest = sum(
                        measure(validation_loss or loss, rows).item() * len(rows) / len(held)
                        for rows in torch.split(held, _VALIDATION_BATCH)
                    )
                news += f", validation loss {latest:.4f}"
                stale += 1
                if latest <= least * _AS_GOOD:
                    best, least, stale = copy.deepcopy(network.state_dict()), min(least, latest), 0
            progress.info(news)
            if stale >= schedule.patience:
                break
    if best is not None:
        network.load_state_dict(best)
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise AegisError("the training diverged; lower learning_rate")
    return network


def _hold_out(
    strata: NDArray[np.integer[Any]], schedule: Schedule
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows to learn from, and rows to validate on. A class too small to share is only learnt."""
    generator = np.random.default_rng(schedule.seed)
    wanted = min(schedule.validation * len(strata), _MOST_HELD)
    share = wanted / len(strata) if wanted >= _FEWEST_HELD else 0
    held = np.zeros(len(strata), bool)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        held[generator.choice(rows, int(len(rows) * share), replace=False)] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def _batches(rows: Tensor, size: int) -> Iterator[Tensor]:
    """Full batches for ever, shuffled anew each epoch. A short one would upset batch norm."""
    import torch

    while True:
        yield from torch.split(rows[torch.randperm(len(rows))], size)[: len(rows) // size]


def _pace(step: int, steps: int) -> float:
    """The share of the peak learning rate: up for a twentieth of the steps, then down."""
    return min((step + 1) / math.ceil(steps / 20), 1 - step / steps)
