"""Deal a corpus's cases into parts: training and test, or folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.errors import AegisError

CAPTURE, GROUP, TIME, STRATIFIED, PACKET = "capture", "group", "time", "stratified", "packet"
GIVEN = "test data"
TAIL = "tail"  # each class of each capture is cut by time
LEFT_OUT = -1
_GAP = 0.1  # of a class's packets, between its parts in one capture

Numbers = NDArray[Any]


@dataclass
class Deal:
    parts: NDArray[np.int8]  # for each case
    cut_by_time: list[str] = field(default_factory=list)  # classes that fill only one capture


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**31:
        raise AegisError(f"the seed, {seed}, is not from 0 to {2**31 - 1:,}")


def honest(cases: pd.DataFrame) -> str:
    """The strictest split that the cases allow."""
    if "group" in cases:
        return CAPTURE if "time" in cases else GROUP
    return TIME if "time" in cases else STRATIFIED


def choose(cases: pd.DataFrame, asked: str | None) -> str:
    if "test" in cases:
        if asked:
            raise AegisError("--test is the split; leave out --split")
        return GIVEN
    allowed = (CAPTURE, PACKET) if honest(cases) == CAPTURE else (honest(cases),)
    if asked and asked.lower() not in allowed:
        raise AegisError(
            f"--split: this data is split by {' or '.join(allowed)}; "
            "for a table, name the column with --group or --time"
        )
    return asked.lower() if asked else allowed[0]


def deal(cases: pd.DataFrame, by: str, shares: Sequence[float], seed: int) -> Deal:
    """A class with a single case goes to the first part."""
    dice, bounds = np.random.default_rng(seed), np.cumsum(shares)[:-1]
    labels = cases["label"].cat.codes.to_numpy()
    if by == GIVEN:
        return Deal(cases["test"].to_numpy(np.int8))
    if by == TIME:
        earlier = (cases["time"].rank(method="min").to_numpy() - 1) / len(cases)
        return Deal(bounds.searchsorted(earlier, "right").astype(np.int8))
    if by in (STRATIFIED, PACKET):
        return Deal(_spread(labels, dice.permutation(len(cases)), bounds, gap=0))

    groups = pd.factorize(cases["group"])[0]
    parts, lone = _deal_groups(labels, groups, shares, dice)
    if by == GROUP:
        if groups.max() == 0:
            raise AegisError("the rows are all in one group, so they cannot be split by group")
        return Deal(parts)
    cut = np.ones(len(cases), bool) if by == TAIL else np.isin(groups, list(lone.values()))
    order = np.argsort(cases["time"].to_numpy()[cut], kind="stable")
    parts[cut] = _spread(groups[cut] * (labels.max() + 1) + labels[cut], order, bounds, _GAP)
    return Deal(parts, sorted(cases["label"].cat.categories[list(lone)]))


def _spread(kinds: Numbers, order: Numbers, bounds: Numbers, gap: float) -> NDArray[np.int8]:
    """Take the cases of each kind in this order, and cut them at the bounds."""
    like = pd.Series(kinds[order]).groupby(kinds[order])
    rank, size = like.cumcount().to_numpy(), like.transform("size").to_numpy()
    along = np.where(rank > 0, (rank + 0.5) / size, 0)
    dealt = bounds.searchsorted(along, "right")
    for bound in bounds:
        dealt[(np.abs(along - bound) < gap / 2) & (size * gap >= 1)] = LEFT_OUT
    parts = np.empty(len(order), np.int8)
    parts[order] = dealt
    return parts


def _deal_groups(
    labels: Numbers, groups: Numbers, shares: Sequence[float], dice: np.random.Generator
) -> tuple[NDArray[np.int8], dict[int, int]]:
    """Rarest class first. Also, for each class that ends up in one part, its largest group."""
    sizes = pd.DataFrame({"label": labels, "group": groups}).value_counts()
    holders = {label: own.droplevel(0) for label, own in sizes.groupby(level=0)}
    part_of = np.full(groups.max() + 1, LEFT_OUT, np.int8)
    lone: dict[Any, int] = {}
    for label in sorted(holders, key=lambda label: len(holders[label])):
        own = dice.permutation(np.sort(holders[label].index))
        held = np.bincount(part_of[own] + 1, minlength=len(shares) + 1)[1:]
        for group in own[part_of[own] == LEFT_OUT]:
            part_of[group] = np.argmin(held / np.array(shares))
            held[part_of[group]] += 1
        if np.count_nonzero(held) < 2:
            lone[label] = int(holders[label].index.to_numpy()[holders[label].argmax()])
    return part_of[groups], lone
