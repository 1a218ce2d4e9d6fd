"""The result of `quality`, and the files that it is written to."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.data_quality.panel import Panel, Verdict
from aegis_core.output.staging import REPORT, SUMMARY, check_folder, staged_folder
from aegis_core.output.wording import plain
from aegis_core.plugin.indicator import Dataset, Defect
from aegis_core.report.studying import write_assessment
from aegis_core.version import __version__

FORMAT = 1
MOST_ROWS_LISTED = 1000
ROWS, TREND = "rows.parquet", "trend.png"
_FIELDS = [
    "kind",
    "indicator",
    "severity",
    "message",
    "advice",
    "columns",
    "count",
    "rows",
    "details",
]


@dataclass
class Assessment:
    """Rows count from 1 through all the inputs. In captures, they are frame numbers."""

    summary: dict[str, Any]  # lists the first rows of each finding
    findings: pd.DataFrame = field(repr=False)  # lists them all

    @property
    def score(self) -> float | None:
        score: float | None = self.summary["score"]
        return score

    @property
    def indicators(self) -> pd.DataFrame:
        keys = {"value": "indicators", "weight": "weights", "not_measured": "not_measured"}
        columns = {name: pd.Series(self.summary[key]) for name, key in keys.items()}
        return pd.DataFrame(columns, list(self.summary["indicators"]))

    @property
    def windows(self) -> pd.DataFrame:
        """A row for each window that was reported, with a column for each indicator."""
        windows = self.summary.get("windows", [])
        rows = pd.DataFrame([{**each, **each["indicators"]} for each in windows])
        return rows.drop(columns="indicators", errors="ignore")

    def write(self, folder: str | Path) -> None:
        files = _files("windows" in self.summary)
        with staged_folder(Path(folder), files) as draft:
            self.summary["files"] = files
            (draft / SUMMARY).write_text(json.dumps(self.summary, indent=1) + "\n")
            with (draft / ROWS).open("wb") as file:
                self._rows().to_parquet(file, index=False)
            write_assessment(draft, self.summary)
            if TREND in files:
                from aegis_core.data_quality.trend import plot_trend

                plot_trend(self.windows, list(self.summary["indicators"]), draft / TREND)

    def _rows(self) -> pd.DataFrame:
        finding = np.repeat(np.arange(len(self.findings)), self.findings["count"].to_numpy(int))
        kinds = pd.Categorical(self.findings["kind"])
        rows = {"finding": finding + 1, "kind": kinds[finding], "row": self._joined("rows")}
        inputs = pd.Categorical(
            [each["name"].encode(errors="replace").decode() for each in self.summary["inputs"]]
        )
        return pd.DataFrame({**rows, "input": inputs[self._joined("inputs")]})

    def _joined(self, column: str) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *self.findings[column]])


def check_output(folder: Path, windows: bool) -> None:
    """Before the work, which may take minutes."""
    check_folder(folder, _files(windows))


def _files(windows: bool) -> list[str]:
    return [ROWS, *[TREND] * windows, REPORT, SUMMARY]


def assess(
    panel: Panel, data: Dataset, verdict: Verdict, numbers: np.ndarray | None = None
) -> Assessment:
    """`numbers` are what the user calls the rows, if not 1, 2, 3."""
    numbers = np.arange(1, len(data) + 1) if numbers is None else numbers
    ends = [rows.stop for _, rows in data.sources]
    found = []
    for indicator, defect in verdict.defects:
        at = np.flatnonzero(defect.rows) if defect.rows is not None else np.empty(0, int)
        places = {
            "count": len(at),
            "rows": numbers[at],
            "inputs": np.searchsorted(ends, at, "right"),
        }
        found.append({**_told(indicator, defect), **places})
    sizes = data.table[data.label].value_counts() if data.label else pd.Series(dtype=int)
    measured = verdict.measurements
    summary = {
        "aegis": __version__,
        "format": FORMAT,
        "command": "quality",
        "profile": panel.name,
        "label": data.label,
        "rows": len(data),
        "columns": data.table.shape[1],
        "inputs": [
            {"name": name, "first_row": int(numbers[rows].min()), "rows": rows.stop - rows.start}
            for name, rows in data.sources
        ],
        "classes": {str(name): int(size) for name, size in sizes.items() if size},
        "dropped_columns": dict(data.dropped),
        "score": verdict.score,
        "indicators": verdict.values,
        "weights": panel.weighting.shared_out(verdict.values),
        "weighting": panel.weighting.about,
        "not_measured": {
            name: each.lacks or "it lacks its inputs"
            for name, each in measured.items()
            if each.value is None and (each.lacks or name in verdict.values)
        },
        "details": {name: dict(each.details) for name, each in measured.items() if each.details},
        "findings": [
            {key: each[key] for key in _FIELDS} | {"rows": each["rows"][:MOST_ROWS_LISTED]}
            for each in found
        ],
        "warnings": [],
    }
    return Assessment(plain(summary), pd.DataFrame(found, columns=[*_FIELDS, "inputs"]))


def _told(indicator: str, defect: Defect) -> dict[str, Any]:
    return {
        "kind": defect.kind,
        "indicator": indicator,
        "severity": defect.severity,
        "message": defect.message,
        "advice": defect.advice,
        "columns": list(defect.columns),
        "details": dict(defect.details),
    }
