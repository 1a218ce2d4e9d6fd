"""The study of the MoE CNN paper, under its own leaky protocol and under an honest one."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import pandas as pd

import aegis_core
from aegis_core.tables import find_column, read_table
from studies.harness import Study
from studies.harness.options import whole_number
from studies.harness.tables import label_of, public_table

SWEPT = ("seeds",)
_LEAKY_COLUMNS = ("Seq", "Offset")
_SWEEP = ((128, 32), (64, 32), (64, 16), (32, 16), (32, 8), (16, 8), (16, 4))
# The paper's two settings: the training share, and the options of its network.
_SETTINGS: dict[str, tuple[float, dict[str, Any], dict[str, int]]] = {
    "5G-NIDD": (0.6, {"batch_size": 1024, "class_weights": "none"}, {"experts": 128, "top": 32}),
    "NANCY": (0.7, {"batch_size": 256, "class_weights": "balanced"}, {"experts": 64, "top": 32}),
}
_PAPER = {
    "5G-NIDD": {"MoE CNN": 0.99958, "no balancing losses": 0.99855, "CNN-LSTM": 0.99810},
    "NANCY": {
        "MoE CNN": 0.79592,
        "no balancing losses": 0.78614,
        "no MoE": 0.77876,
        "dense": 0.76558,
    },
}


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--label", metavar="COLUMN", help="of your tables")
    add("--setting", choices=list(_SETTINGS), default="5G-NIDD", help="for your tables")
    add("--seeds", type=whole_number(1), default=3)
    add("--epochs", type=whole_number(1), default=40)


def trial(
    table: Path, label: str | None, setting: str, protocol: str, expert: dict[str, Any], seed: int
) -> dict[str, Any]:
    rows, keep = read_table(table), []
    label = find_column(rows, label, table) if label else label_of(rows, table)
    if protocol == "paper":
        keep = [name for name in _LEAKY_COLUMNS if name in rows]
        rows = _filled_by_class(rows, label)
    overrides = {"experts.moe": expert, "experts.moe.seed": seed}
    share = _SETTINGS[setting][0]
    results = aegis_core.evaluate(
        rows, "moe", label=label, keep=keep, train_share=share, seed=seed, overrides=overrides
    ).summary["results"]["moe"]
    return {key: results[key] for key in ("accuracy", "macro_f1", "train_seconds")}


def _filled_by_class(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    """The paper's imputation. It reads the label, of the test rows too."""
    numbers = rows.select_dtypes("number")
    return rows.fillna(numbers.groupby(rows[label], observed=True).transform("mean"))


def _methods(setting: str, epochs: int) -> dict[str, dict[str, Any]]:
    _, training, mixture = _SETTINGS[setting]
    training = {**training, "epochs": epochs}
    moe = {"use": "moe", **training, **mixture}
    return {
        "MoE CNN": moe,
        "no balancing losses": moe | {"balance": 0},
        "no MoE": {"use": "cnn", **training},
        "dense": {"use": "mlp", "hidden": [36], **training},
        "MLP": {"use": "mlp", **training},
        "CNN-LSTM": {"use": "cnn_lstm", **training},
        "CatBoost": {"use": "catboost", "learning_rate": 0.15},
        **{f"n={n}, k={k}": moe | {"experts": n, "top": k} for n, k in _SWEEP},
    }


def run(study: Study) -> None:
    options, report = study.options, study.report
    tables = {path.name: (path, options.setting) for path in study.data} or {
        "5G-NIDD, a sample of 9,000 rows": (public_table("5G_NIDD_1000.csv"), "5G-NIDD"),
        "5GC PFCP, standing in for NANCY": (public_table("pfcp_cicflowmeter_15s.csv"), "NANCY"),
    }
    report.text(
        f"# The MoE CNN study\n\nMeans over {options.seeds} seeds. The paper's protocol keeps "
        "`Seq` and `Offset`, and fills blanks by class. Both leak the label."
    )
    for number, (title, (path, setting)) in enumerate(tables.items(), 1):
        methods = _methods(setting, options.epochs)
        common = {"table": path, "label": options.label, "setting": setting}
        cells = [
            (name, {**common, "protocol": protocol, "expert": expert, "seed": seed})
            for name, expert in methods.items()
            for protocol in ("honest", "paper")
            for seed in range(options.seeds)
        ]
        rows = study.run(trial, [cell for _, cell in cells]).assign(method=[n for n, _ in cells])
        means = rows.pivot_table(["accuracy", "macro_f1"], "method", "protocol", sort=False)
        means.columns = means.columns.map(", ".join)
        if not study.data:
            means["the paper's accuracy, on its own data"] = pd.Series(_PAPER[setting])
        swept = means.index.str.startswith("n=")
        report.table(f"methods-{number}", means[~swept], f"{title}: baselines and ablations")
        report.table(f"sweep-{number}", means[swept].iloc[:, :4], f"{title}: experts and top k")
        with report.plot(f"protocols-{number}", f"{title}: accuracy") as axes:
            means[["accuracy, honest", "accuracy, paper"]][::-1].plot.barh(ax=axes, xlim=(0, 1))
