"""Remove duplicates, add rows by SMOTE, remove outliers and fill blanks, in that order."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.data_quality.oversampling import NEIGHBOURS, Rows, strata_of, synthesise
from aegis_core.data_quality.settings import RepairSettings
from aegis_core.plugin.indicator import Dataset
from aegis_core.plugin.opinion import BENIGN
from aegis_core.tables import POSITION, TIME_STAMP, Contexts, outlyingness, row_keys

Mask = NDArray[np.bool_]
NOT_APPLICABLE = "none"  # for a text column
_MOST_GROWTH = 2  # of the attack classes, by default


@dataclass(frozen=True)
class Fill:
    value: Any
    reason: str


@dataclass(frozen=True)
class Repaired:
    table: pd.DataFrame  # its blanks are not yet filled
    origin: Rows  # the input's row for each, or for a synthetic one a row of its kind
    synthetic: Mask
    duplicates: Rows  # the input's rows that were removed, and why
    outliers: Rows
    fills: dict[str, Fill]
    bounds: dict[str, tuple[float, float]]  # to put in place of infinities


def log_of(table: Path) -> Path:
    """Where `aegis repair` tells what it did to make this table."""
    return table.with_suffix(".changes.csv")


def repair_dataset(data: Dataset, settings: RepairSettings) -> Repaired:
    attack = _is_attack(data)
    strata = strata_of(data)
    copies = pd.Series(data.twins * (data.classes.max() + 2) + data.classes).duplicated().to_numpy()
    # SMOTE needs different rows to draw lines between.
    fertile = (np.bincount(strata, ~copies) > NEIGHBOURS)[strata] & (data.classes >= 0)
    twice, duplicates = np.zeros((2, len(data)), bool)
    if settings.duplicates != "keep":
        twice = _recorded_twice(data)
        restored = fertile & (settings.smote != "none")
        # Copies are a class's weight, and its votes where another class has the same row.
        safe = ~_is_disputed(data) & (~attack | restored)
        duplicates = twice | copies & (safe | (settings.duplicates == "all"))

    wanted = _wanted(data, settings, strata, ~twice, ~duplicates, attack, fertile)
    made, models = synthesise(data, strata, np.flatnonzero(fertile & ~copies), wanted)
    origin = np.append(np.flatnonzero(~duplicates), models)
    synthetic = np.arange(len(origin)) >= len(origin) - len(models)
    table = data.table[~duplicates]
    table = (
        pd.concat([table, made], ignore_index=True) if len(made) else table.reset_index(drop=True)
    )

    far = _outliers(
        table[list(data.numbers)], data.classes[origin], attack[origin], settings, data.seed
    )
    return Repaired(
        table[~far].reset_index(drop=True),
        origin[~far],
        synthetic[~far],
        np.flatnonzero(duplicates),
        origin[far & ~synthetic],
        dict(_fills(data)) if settings.blanks == "fill" else {},
        dict(_bounds(data)) if settings.blanks == "fill" else {},
    )


def _is_attack(data: Dataset) -> Mask:
    """A row without a label may be one."""
    names = data.table[data.label].cat.categories if data.label else pd.Index([])
    return np.asarray(np.append(names != BENIGN, True)[data.classes])


def _recorded_twice(data: Dataset) -> Mask:
    """With the same time or position too, a copy is not a second flow."""
    if {POSITION, TIME_STAMP}.isdisjoint(data.dropped.values()):
        return np.zeros(len(data), bool)
    return pd.Series(row_keys(data.table)).duplicated().to_numpy()


def _is_disputed(data: Dataset) -> Mask:
    first = data.classes[~data.repeats][data.twins]
    return np.asarray(np.bincount(data.twins, first != data.classes)[data.twins] > 0)


def _wanted(
    data: Dataset,
    settings: RepairSettings,
    strata: Rows,
    counted: Mask,
    kept: Mask,
    attack: Mask,
    fertile: Mask,
) -> Rows:
    """How many rows to add to each stratum."""
    weights = np.zeros(len(data))
    if settings.smote == "attacks":
        # All attacks grow alike, since one that grew alone would take recall from its neighbours.
        growth = np.clip((kept & ~attack).sum() / max(1, (counted & attack).sum()), 1, _MOST_GROWTH)
        weights = (growth * counted - kept) * (attack & fertile)
    elif settings.smote == "even":
        classes = data.classes + 1
        sizes, parents = np.bincount(classes, kept), np.bincount(classes, kept & fertile)
        weights = ((sizes[1:].max(initial=0) - sizes) / np.maximum(parents, 1))[classes] * (
            kept & fertile
        )
    return np.rint(np.bincount(strata, weights)).astype(np.intp)


def _outliers(
    numbers: pd.DataFrame, classes: Rows, attack: Mask, settings: RepairSettings, seed: int
) -> Mask:
    far = np.zeros(len(numbers), bool)
    if settings.outliers == "keep":
        return far
    groups = {
        "benign": [~attack],
        "each_class": (classes == each for each in np.unique(classes)),
        "all_rows": [~far],
    }[settings.outliers_among]
    for rows in map(np.flatnonzero, groups):
        if most := int(settings.most_outliers * len(rows)):
            distance, _ = outlyingness(numbers.iloc[rows], settings.outliers, seed)
            worst = np.argsort(-distance, kind="stable")[:most]
            far[rows[worst[distance[worst] > 1]]] = True
    return far


def _fills(data: Dataset) -> Iterator[tuple[str, Fill]]:
    """One value for a column, chosen without the label, so that scoring can use it too."""
    contexts = None
    for name in data.features.columns:
        column = data.features[name]
        blank, is_text = column.isna().to_numpy(), name not in data.numbers
        known = column.dropna() if is_text else column[np.isfinite(column)]
        if not blank.any() or known.empty:
            continue
        contexts = contexts or Contexts(data.features)
        if 2 * contexts.expected(blank).sum() >= blank.sum():
            # The blank says something, so it stays apart from every real value.
            apart = NOT_APPLICABLE if is_text else min(0, np.floor(known.min()) - 1)
            yield name, Fill(apart, "not applicable")
        elif is_text:
            yield name, Fill(known.mode().iloc[0], "the most common value")
        else:
            yield name, Fill(known.quantile(0.5, interpolation="lower"), "the median")


def _bounds(data: Dataset) -> Iterator[tuple[str, tuple[float, float]]]:
    for name in data.numbers.columns:
        values = data.numbers[name].to_numpy()
        if np.isinf(values).any() and len(finite := values[np.isfinite(values)]):
            yield name, (finite.min(), finite.max())
