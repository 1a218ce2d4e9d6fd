"""The paper's figures 4 to 11, and the features' importance."""

from typing import Any

import numpy as np
import pandas as pd

from studies.gtp_aegis import tables
from studies.gtp_aegis.experiments import Experiments
from studies.gtp_aegis.tables import COMPARED, REAL, SURROGATE, percent
from studies.harness import Report

_SHARE = "share of the training packets (%)"


def scarcity(report: Report, run: Experiments) -> None:
    rarest = run.sample.rows["label"][~run.sample.unseen].value_counts().index[-1]
    with report.plot("scarcity", "Errors as data grows, ± one deviation", 1, 2) as (left, right):
        for axes, results, figure, title in (
            (left, run.sweep, "accuracy", "errors (%)"),
            (right, run.sweep[run.sweep["truth"] == rarest], "recall", f"{rarest} missed (%)"),
        ):
            errors = 100 - percent(results, figure, "share", "method")
            spread = percent(results, figure, "share", "method", "std")
            for name in errors.columns.intersection(["CatBoost", SURROGATE, REAL, "Surrogate"]):
                _band(axes, name, errors[name], spread[name])
            axes.set(xlabel=_SHARE, ylabel=title, ylim=(0, None))
        left.legend()


def gains(report: Report, run: Experiments) -> None:
    with report.plot("gains", "Gain over CatBoost, with 95% intervals") as axes:
        for name in (SURROGATE, REAL):
            tests = tables.gains(run, name)
            _band(axes, name, tests["gain"], tests["95% to"] - tests["gain"])
        axes.axhline(0, color="grey")
        axes.set(xlabel=_SHARE, ylabel="accuracy (points)")
        axes.legend()


def classes(report: Report, run: Experiments) -> None:
    with report.plot("classes", "Each class", 1, 2) as (left, right):
        tables.by_class(run, "recall")[COMPARED].plot.bar(ax=left, rot=30)
        left.set(title=f"Recall (%) at {run.largest}%", xlabel="", ylim=(0, 135))
        left.legend(ncols=2, loc="upper center")
        own = run.sweep[run.sweep["method"] == SURROGATE]
        _heatmap(right, percent(own, "f1", "truth", "share"))
        right.set(title=f"F1 (%) of {SURROGATE}", xlabel=_SHARE)


def confusions(report: Report, run: Experiments) -> None:
    results = tables.at_largest(run)
    with report.plot("confusion", "Verdicts on each true class (%)", 2, 2) as grid:
        for axes, name in zip(grid.flat, COMPARED, strict=True):
            counts = percent(results[results["method"] == name], "count", "truth", "label", "sum")
            counts = counts.reindex(columns=counts.index.union(counts.columns, False)).fillna(0)
            _heatmap(axes, 100 * counts.div(counts.sum(axis=1), axis=0))
            axes.set_title(name)


def bars(report: Report, name: str, title: str, values: "pd.Series[float]") -> None:
    with report.plot(name, title) as axes:
        axes.bar_label(axes.barh(values.index[::-1], values[::-1]), fmt="%.1f", padding=2)
        axes.margins(x=0.1)


def _band(axes: Any, name: str, middle: "pd.Series[float]", margin: "pd.Series[float]") -> None:
    axes.plot(middle, marker="o", label=name)
    axes.fill_between(middle.index, middle - margin, middle + margin, alpha=0.15)
    axes.set_xticks(middle.index)


def _heatmap(axes: Any, table: pd.DataFrame) -> None:
    axes.imshow(table, vmin=0, vmax=100, cmap="Blues", aspect="auto")
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=30, ha="right")
    axes.set_yticks(range(len(table)), table.index)
    for (row, column), value in np.ndenumerate(table):
        colour = "white" if value > 55 else "black"
        axes.text(column, row, f"{value:.0f}", ha="center", va="center", color=colour)
