"""Which trials the study runs."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd

from aegis_core.learning.splits import CAPTURE, PACKET
from studies.gtp_aegis import methods, paper, trials
from studies.gtp_aegis.sample import Sample
from studies.harness import Study
from studies.harness.cells import Work

_FEW_SEEDS = 3  # for the experiments that the paper ran once


class Experiments:
    def __init__(self, study: Study, sample: Sample) -> None:
        self._study, self.sample = study, sample
        self.simulated = not study.data
        self.seeds = range(study.options.seeds)
        self.few_seeds = self.seeds[:_FEW_SEEDS]
        self.shares = sorted(set(study.options.shares))
        self.largest = self.shares[-1]
        study.depend_on(sample.rows.drop(columns="labels", errors="ignore"))

    @cached_property
    def sweep(self) -> pd.DataFrame:
        """The paper's two headline shares also have the ablations and the other gates."""
        cells = []
        for share in self.shares:
            chosen = methods.sweep(share)
            if share in (10, self.largest):
                chosen |= methods.ablations(share) | methods.GATES
            cells += [{"methods": chosen, "share": share, "seed": seed} for seed in self.seeds]
        return self._run(trials.trial, cells)

    @cached_property
    def by_packet(self) -> pd.DataFrame:
        chosen = methods.sweep(self.largest)
        return self._at_largest(trials.trial, self.seeds, {"methods": chosen, "split": PACKET})

    @cached_property
    def baselines(self) -> pd.DataFrame:
        shares = [share for share in self.shares if share in (*paper.SHARES, self.largest)]
        cells = [
            {"methods": methods.baselines(packets), "share": share, "seed": seed}
            for share in shares
            for packets in [int(self.sample.split(CAPTURE, share, 0)[0].sum())]
            for seed in self.seeds
        ]
        own = self.sweep[self.sweep["share"].isin(shares) & (self.sweep["method"] == "CatBoost")]
        return pd.concat([self._run(trials.trial, cells), own], ignore_index=True)

    @cached_property
    def grid(self) -> pd.DataFrame:
        cells = [{"methods": {name: method}} for name, method in methods.GRID.items()]
        return self._at_largest(trials.trial, self.seeds[:1], *cells)

    @cached_property
    def left_out(self) -> pd.DataFrame:
        attacks = self.sample.attacks if len(self.sample.attacks) > 1 else []
        cells = [{"methods": methods.CLOSED_SET, "without": attack} for attack in attacks]
        return self._at_largest(trials.trial, self.few_seeds, *cells)

    @cached_property
    def unseen(self) -> pd.DataFrame:
        cells = [{"methods": methods.CLOSED_SET, "unseen": True}] * bool(self.sample.unseen.any())
        return self._at_largest(trials.trial, self.few_seeds, *cells)

    @cached_property
    def importance(self) -> pd.DataFrame:
        return self._at_largest(trials.importance, self.few_seeds, {})

    @cached_property
    def latency(self) -> pd.DataFrame:
        chosen = {name: methods.sweep(self.largest)[name] for name in paper.MICROSECONDS}
        return self._at_largest(trials.latency, self.seeds[:1], {"methods": chosen})

    def _at_largest(self, work: Work, seeds: range, *cells: dict[str, Any]) -> pd.DataFrame:
        seeded = ({**cell, "share": self.largest, "seed": seed} for cell in cells for seed in seeds)
        return self._run(work, seeded)

    def _run(self, work: Work, cells: Iterable[dict[str, Any]]) -> pd.DataFrame:
        return self._study.run(work, cells, lambda: self.sample)
