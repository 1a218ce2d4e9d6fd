"""Write a folder of simulated runs, and one file that labels them all."""

import os
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from simulator.scenario import simulate
from simulator.truth import Truth, write_labels


def corpus(
    folder: str | os.PathLike[str],
    seeds: Sequence[int],
    attacks: Sequence[str] = (),
    per_run: int = 1,
    **options: Any,
) -> list[Truth]:
    """Write `run-SEED.pcap` for each seed, and `labels.csv`. `options` go to `simulate`.

    The attacks are dealt out in turn, `per_run` to a capture.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    deck = cycle(attacks)
    runs = [
        simulate(
            Path(folder, f"run-{seed}.pcap"), seed, attacks=[*islice(deck, per_run)], **options
        )
        for seed in seeds
    ]
    write_labels(Path(folder, "labels.csv"), runs)
    return runs
