"""Plot how the score moves from window to window."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

_MARKS = "vD^s"


def plot_trend(windows: pd.DataFrame, indicators: Sequence[str], path: Path) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.subplots()
    timed = "end" in windows
    place = pd.to_datetime(windows["end"], format="ISO8601") if timed else windows["last_row"]
    for name in indicators:
        if windows[name].notna().any():
            axes.plot(place, windows[name].astype(float), linewidth=1, alpha=0.6, label=name)
    score = windows["score"].astype(float)
    axes.plot(place, score, "o-", color="black", linewidth=2, markersize=4, label="score")
    for number, trigger in enumerate(sorted(set(windows["trigger"]) - {"cycle", "end"})):
        chosen, mark = windows["trigger"] == trigger, _MARKS[number % len(_MARKS)]
        axes.plot(place[chosen], score[chosen], mark, color="red", markersize=8, label=trigger)
    axes.set(ylim=(0, 1.02), xlabel="end of the window" + (" (UTC)" if timed else " (row)"))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=120)
