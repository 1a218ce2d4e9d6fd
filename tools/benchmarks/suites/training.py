"""`train` beside a bare CatBoost fit, and its memory on a large table."""

import sys

from benchmarks.tables import flow_csv
from benchmarks.timing import Bench, at_most, verdict

BARE = """
import sys, catboost, pandas
table = pandas.read_csv(sys.argv[1])
model = catboost.CatBoostClassifier(300, 0.15, 6, verbose=False, allow_writing_files=False)
model.fit(table.drop(columns="Label"), table["Label"]).save_model(sys.argv[2])
"""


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
