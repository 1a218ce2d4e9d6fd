"""Write the study up, in the order in which its results come."""

from functools import partial

import pandas as pd

from aegis_core.learning.splits import CAPTURE
from studies.gtp_aegis import paper, plots, tables
from studies.gtp_aegis.experiments import Experiments
from studies.gtp_aegis.tables import REAL, SURROGATE
from studies.harness import Report


def write_report(report: Report, run: Experiments) -> None:
    table, top = partial(report.table, digits=1), f"at {run.largest}% of the training packets"
    report.text(
        "# The GTP-AEGIS study\n\n"
        f"The data is {'simulated' if run.simulated else 'your own'}. Each of {len(run.seeds)} "
        "seeds holds out a fifth of the captures, and figures are means over the seeds, in "
        "percent. The paper's data is different, and it was split by packet."
    )
    classes = tables.data(run)
    classes["split by time"] = classes.index.isin(run.sample.deal(CAPTURE, 0).cut_by_time)
    table("data", classes, "The packets drawn")
    if classes["split by time"].any():
        report.text("A class that fills one capture is split by time, which flatters its figures.")

    table("sweep", tables.sweep(run), "Accuracy as the training data grows")
    plots.scarcity(report, run)
    for name, method in (("surrogate", SURROGATE), ("suricata", REAL)):
        report.table(f"gain-{name}", tables.gains(run, method), f"{method}: gain over CatBoost")
    plots.gains(report, run)
    table("suricata", tables.suricata(run), "Suricata alone")
    table("recall", tables.by_class(run, "recall"), f"Recall {top}")
    table("f1", tables.by_class(run, "f1"), f"F1 {top}")
    plots.classes(report, run)
    plots.confusions(report, run)
    report.table("ablations", ablations := tables.ablations(run), "Ablations: accuracy", digits=2)
    plots.bars(report, "ablations", f"Accuracy {top}", ablations[f"{run.largest}%"])
    table("gates", tables.gates(run), f"Gates over Suricata, CatBoost and NCRE {top}")
    table("splits", tables.splits(run), f"Accuracy by how the data is split, {top}")
    table("baselines", tables.baselines(run), "The eleven baselines: accuracy")

    table("grid", grid := tables.grid(run), f"CatBoost's settings {top}, on one seed")
    report.text(
        f"Accuracy runs from {grid['accuracy'].min():.2f} to {grid['accuracy'].max():.2f}; in the "
        f"paper, from {paper.GRID[0]} to {paper.GRID[1]}."
    )
    _write_open_set(report, run)
    _write_inspection(report, run)
    everything = {name: getattr(run, name) for name in ("sweep", "by_packet", "baselines")}
    results = pd.concat(everything, names=["experiment"]).reset_index("experiment")
    report.data("trials", results[results["figure"] != "count"].drop(columns=["label", "split"]))


def _write_open_set(report: Report, run: Experiments) -> None:
    seeds = f"{len(run.few_seeds)} seeds"
    if len(run.left_out):
        title = f"Packets flagged when their class is left out of training, {seeds}"
        report.table("left-out", tables.left_out(run), title, digits=1)
    else:
        report.text("No attack was left out of training, because there is only one.")
    if len(run.unseen):
        title = f"Packets flagged of families that were never trained on, {seeds}"
        report.table("unseen", tables.unseen(run), title, digits=1)
    else:
        report.text("The unseen-family test did not run: name its classes with `--unseen`.")


def _write_inspection(report: Report, run: Experiments) -> None:
    title = "Points of accuracy that CatBoost loses when a feature is shuffled"
    report.table("importance", importance := tables.importance(run), title, digits=1)
    plots.bars(report, "importance", title, importance["importance"])
    scaling = 100 * run.importance.query("figure == 'scaling'")["value"].mean()
    report.text(f"Robust scaling moves its accuracy by {scaling:+.2f} points; in the paper, by 0.")
    title = "CPU time for each packet, from features to verdict"
    report.table("latency", tables.latency(run), title, digits=2)
