"""`train` beside a bare CatBoost fit, its memory on a large table, and the cascade."""

import sys
from timeit import repeat

import numpy as np
import pandas as pd

import aegis_core
from aegis_core.tables import read_table
from benchmarks.tables import flow_csv
from benchmarks.timing import Bench, at_most, compare, verdict
from studies.harness.tables import PUBLIC, label_of

BARE = """
import sys, catboost, pandas
table = pandas.read_csv(sys.argv[1])
model = catboost.CatBoostClassifier(300, 0.15, 6, verbose=False, allow_writing_files=False)
model.fit(table.drop(columns="Label"), table["Label"]).save_model(sys.argv[2])
"""
PLAIN = {"experts.novelty": None}


def run(bench: Bench) -> None:
    model = bench.folder / "model"
    for rows in (10_000, int(200_000 * bench.scale)):
        table = flow_csv(bench.folder, rows, bench.seed)
        print(f"{rows:,} rows by 80 columns")
        bare = bench.time("bare CatBoost", [sys.executable, "-c", BARE, table, f"{model}.cbm"], 1)
        ours = bench.time("train", ["aegis", "train", table, "--label", "Label", "-o", model], 1)
        at_most("the time of the bare fit", ours.seconds / bare.seconds, 1.2)

    table = flow_csv(bench.folder, rows := int(2_000_000 * bench.scale), bench.seed)
    command = ["aegis", "train", table, "--label", "Label", "-o", model]
    print(f"{rows:,} rows; 20 trees, since memory does not grow with them")
    cost = bench.time("train", [*command, "--set", "experts.catboost.iterations=20"], 1)
    print(f"    within 4 GB ({verdict(cost.megabytes < 4000)})")
    table.unlink()

    for name in ("5G_NIDD_1000.csv", "cicids2017_multiclass.csv") if PUBLIC.is_dir() else ():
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
