"""A study's tables as CSV, its plots as PNG, and both in report.md."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from aegis_core.output.staging import staged_file

REPORT = "report.md"


class Report:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._parts: list[str] = []

    def text(self, markdown: str) -> None:
        self._parts.append(markdown)
        with staged_file(self._folder / REPORT) as draft:
            draft.write_text("\n\n".join(self._parts) + "\n", encoding="utf-8")

    def table(self, name: str, rows: pd.DataFrame, title: str, digits: int = 3) -> None:
        """A named index is written as a column. `digits` rounds only what report.md shows."""
        rows = rows.reset_index(drop=not any(rows.index.names))
        lines = [[_shown(value, digits) for value in line] for line in _with_header(rows)]
        lines.insert(1, ["---"] * rows.shape[1])
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        self.text(f"## {_shown(title)}\n\n{grid}")
        self.data(name, rows)

    def data(self, name: str, rows: pd.DataFrame) -> None:
        """Only as a file, for rows too many to read."""
        with staged_file(self._folder / f"{name}.csv") as draft:
            rows.map(_no_formula).rename(columns=_no_formula).to_csv(draft, index=False)
        self.text(f"[{name}.csv]({name}.csv)")

    @contextmanager
    def plot(self, name: str, title: str, rows: int = 1, columns: int = 1) -> Iterator[Any]:
        """Yields matplotlib axes, or an array of them."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context({"text.parse_math": False}):  # a label may hold "$"
            figure = Figure(figsize=(2 + 5 * columns, 4.5 * rows), layout="constrained")
            figure.suptitle(title)
            yield figure.subplots(rows, columns)
            with staged_file(self._folder / f"{name}.png") as draft:
                figure.savefig(draft, dpi=120)
        self.text(f"![{_shown(title)}]({name}.png)")


def _with_header(rows: pd.DataFrame) -> list[tuple[Any, ...]]:
    return [tuple(rows.columns), *rows.itertuples(index=False)]


def _no_formula(value: Any) -> Any:
    return re.sub(r"^(?=[=+@\t\r]|-.)", "'", value) if isinstance(value, str) else value


def _shown(value: Any, digits: int = 3) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    return re.sub(r"[\\`*<\[|&]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)))
