"""The study of the MICEM paper: does repair help, and does the score follow accuracy?"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import aegis_core
from aegis_core.tables import find_column, read_table, screen_columns
from studies.harness import Study
from studies.harness.options import whole_number
from studies.harness.tables import label_of, public_table

SWEPT = ("seeds",)
_EXPERTS = ("sda", "catboost", "moe", "random_forest")
_REPAIRS = {"raw": None, "default repair": "quality", "the paper's repair": "micem"}
_DEFECTS = ("blanks", "outliers", "contradictions", "imbalance")
_SHARES = (0, 0.05, 0.1, 0.2, 0.4)

Row = dict[str, Any]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--label", metavar="COLUMN", help="of your tables")
    parser.add_argument("--seeds", type=whole_number(1), default=3)
    parser.add_argument("--experts", nargs="+", default=_EXPERTS, metavar="NAME")


def _split(table: Path, label: str | None, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The test rows are never repaired or spoilt."""
    rows = read_table(table)
    label = find_column(rows, label, table) if label else label_of(rows, table)
    rows = rows[rows.groupby(label, observed=True)[label].transform("size") > 1]
    train, test = train_test_split(rows, test_size=0.3, random_state=seed, stratify=rows[label])
    dropped = list(screen_columns(train, label))
    return train.drop(columns=dropped), test.drop(columns=dropped), label


def _tested(
    train: pd.DataFrame, test: pd.DataFrame, label: str, expert: str, seed: int, repair: Any = None
) -> Row:
    overrides = {"experts.moe.use": expert} | ({"repair": repair} if repair is not None else {})
    summary = aegis_core.evaluate(
        train, "moe", label=label, test=test, seed=seed, overrides=overrides
    ).summary
    return dict(summary["results"]["moe"])


def repaired(table: Path, label: str | None, expert: str, data: str, seed: int) -> list[Row]:
    profile = _REPAIRS[data]
    result = _tested(
        *_split(table, label, seed),
        expert,
        seed,
        profile and aegis_core.profiles(profile)["repair"],
    )
    recalls = {f"recall of {name}": each["recall"] for name, each in result["per_class"].items()}
    figures = {"accuracy": result["accuracy"], "macro-F1": result["macro_f1"], **recalls}
    return [{"figure": name, "value": value} for name, value in figures.items()]


def spoilt(
    table: Path, label: str | None, experts: list[str], defect: str, share: float, seed: int
) -> Row:
    train, test, label = _split(table, label, seed)
    train = _spoil(train.reset_index(drop=True), label, defect, share, np.random.default_rng(seed))
    score = aegis_core.quality(train, label=label, quick=True).score
    return {
        "score": score,
        **{name: _tested(train, test, label, name, seed)["accuracy"] for name in experts},
    }


def _spoil(
    rows: pd.DataFrame, label: str, defect: str, share: float, dice: np.random.Generator
) -> pd.DataFrame:
    chosen = dice.random(len(rows)) < share
    numbers = rows.drop(columns=label).select_dtypes("number").astype(float)
    cells = chosen[:, None] & (dice.random(numbers.shape) < 0.5)
    if defect == "blanks":
        return rows.assign(**numbers.mask(cells).to_dict("series"))  # type: ignore[arg-type]
    if defect == "outliers":
        wild = numbers + numbers.std().to_numpy() * dice.normal(0, 30, numbers.shape)
        return rows.assign(**numbers.mask(cells, wild).to_dict("series"))  # type: ignore[arg-type]
    if defect == "contradictions":
        others = dice.choice(rows[label].to_numpy(), chosen.sum())
        return pd.concat([rows, rows[chosen].assign(**{label: others})], ignore_index=True)
    thinned = pd.factorize(rows[label], sort=True)[0] % 2 == 1
    return rows.iloc[np.flatnonzero(~thinned | (dice.random(len(rows)) >= share * 2.45))]


def run(study: Study) -> None:
    options, report = study.options, study.report
    seeds, experts = range(options.seeds), list(options.experts)
    report.text(
        f"# The MICEM study\n\nMeans over {options.seeds} seeds. Only the training rows are "
        "repaired or spoilt: every expert is tested on the same untouched 30%."
    )
    for number, path in enumerate(study.data or [public_table("cicids2017_multiclass.csv")], 1):
        common = {"table": path, "label": options.label}
        cells = [
            {**common, "expert": e, "data": d, "seed": s}
            for e in experts
            for d in _REPAIRS
            for s in seeds
        ]
        means = study.run(repaired, cells).pivot_table(
            "value", ["expert", "data"], "figure", sort=False
        )
        report.table(f"repair-{number}", means, f"{path.name}: raw and repaired")

        cells = [
            {**common, "experts": experts[:2], "defect": defect, "share": share, "seed": seed}
            for defect in _DEFECTS
            for share in _SHARES
            for seed in seeds
        ]
        trials = study.run(spoilt, cells)
        means = trials.groupby(["defect", "share"], sort=False)[["score", *experts[:2]]].mean()
        report.table(f"defects-{number}", means, f"{path.name}: the score, and accuracy")
        ranks = {
            d: own.corr("spearman")["score"][1:] for d, own in means.groupby("defect", sort=False)
        }
        together = pd.DataFrame(ranks).T.rename_axis("defect")
        report.table(f"together-{number}", together, "Rank correlation of the score with accuracy")
        with report.plot(f"defects-{number}", path.name, 2, 2) as grid:
            for axes, defect in zip(grid.flat, _DEFECTS, strict=True):
                means.loc[defect].plot(ax=axes, title=defect, marker="o")
