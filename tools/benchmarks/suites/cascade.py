"""The cascade beside plain CatBoost, from a data frame to verdicts, on public tables."""

from timeit import repeat

import numpy as np
import pandas as pd

import aegis_core
from aegis_core.tables import read_table
from benchmarks.timing import Bench, compare, verdict
from studies.harness.tables import PUBLIC, label_of

PLAIN = {"experts.novelty": None}


def run(bench: Bench) -> None:
    if not PUBLIC.is_dir():
        print(f"not measured, for want of {PUBLIC}")
        return
    for name in ("5G_NIDD_1000.csv", "cicids2017_multiclass.csv"):
        _cascade(bench, name)


def _cascade(bench: Bench, name: str) -> None:
    table = read_table(PUBLIC / name)
    label = label_of(table, PUBLIC / name)
    held = np.random.default_rng(bench.seed).random(len(table)) < 0.3
    many = table[held].sample(int(1_000_000 * bench.scale), replace=True, ignore_index=True)
    print(f"the cascade on {name} (real), its test rows drawn {len(many):,} times")
    found = {}
    for profile, overrides in (("catboost", PLAIN), ("catboost-cascade", {})):
        path = bench.folder / profile
        aegis_core.train(table[~held], profile, label=label, output=path, overrides=overrides)
        accuracy = (
            aegis_core.evaluate(table[held], label=label, model=path).results["accuracy"].item()
        )
        found[profile] = _rows_a_second(many, str(path), bench.repeats), accuracy
        print(f"{profile:<28} {found[profile][0]:9,.0f} rows/s, accuracy {accuracy:.4f}")
    (plain, before), (cascade, after) = found.values()
    compare("plain CatBoost", cascade / plain, 2)
    print(f"    {100 * (after - before):+.2f} points ({verdict(before - after <= 0.002)})")


def _rows_a_second(rows: pd.DataFrame, model: str, repeats: int) -> float:
    return len(rows) / min(
        repeat(lambda: aegis_core.score(rows, model=model), number=1, repeat=repeats)
    )
