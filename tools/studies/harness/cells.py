"""A study is a set of cells. Each one's result is kept, so a study resumes where it stopped."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from aegis_core import AegisError, __version__
from aegis_core.output.staging import staged_file
from aegis_core.workers import Workers
from studies.harness.fingerprints import fingerprint
from studies.harness.report import Report

FORMAT = 1
_MARKER = "study.json"

Cell = Mapping[str, Any]
Work = Callable[..., Any]
# Calls `work(*shared, **cell)` for each cell. Yields its position and result, in any order.
Mapper = Callable[[Work, Sequence[Any], Sequence[Cell]], Iterable[tuple[int, Any]]]


class Study:
    def __init__(
        self,
        name: str,
        folder: Path,
        data: Sequence[Path],
        options: Namespace,
        mapper: Mapper | None = None,
    ) -> None:
        self.folder, self.data, self.options = folder, list(data), options
        self.report = Report(folder)
        self._mapper = mapper or Workers()
        self._basis = fingerprint(FORMAT, __version__, self.data)
        _claim(folder, name)

    def depend_on(self, *values: Any) -> None:
        """Later cells are redone if these change. The data and the options count already."""
        self._basis = fingerprint(self._basis, values)

    def run(
        self, work: Work, cells: Iterable[Cell], shared: Callable[[], Any] | None = None
    ) -> pd.DataFrame:
        """The rows that `work(**cell)` gives for each cell, led by the cell's own settings.

        `work` is a module-level function, and returns a frame, a dict or a list of dicts. What
        `shared()` returns is its first argument: that is made only if some cell is still to do.
        """
        wanted = list(cells)
        name = f"{work.__module__}.{work.__qualname__}"
        files = [
            self.folder / "cells" / f"{fingerprint(self._basis, name, dict(cell))[:32]}.parquet"
            for cell in wanted
        ]
        results = {file: rows for file in files if (rows := _recall(file)) is not None}
        distinct = dict(zip(files, wanted, strict=True))
        owed = [(file, cell) for file, cell in distinct.items() if file not in results]
        print(f"{work.__name__}: {len(results)} cells kept, {len(owed)} to do", file=sys.stderr)
        if owed:
            given = [shared()] if shared else []
            finished = self._mapper(work, given, [cell for _, cell in owed])
            for count, (position, result) in enumerate(finished, 1):
                file, cell = owed[position]
                with staged_file(file) as draft:
                    _as_rows(cell, result).to_parquet(draft, index=False)
                results[file] = pd.read_parquet(file)  # the very types that a resumed run reads
                print(f"{work.__name__}: {count} of {len(owed)}", file=sys.stderr)
        return pd.concat([results[file] for file in files] or [pd.DataFrame()], ignore_index=True)


def _as_rows(cell: Cell, result: Any) -> pd.DataFrame:
    rows = pd.DataFrame([result] if isinstance(result, Mapping) else result)
    settings = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in cell.items()
        if name not in rows and isinstance(value, Path | str | float | int)
    }
    return rows.assign(**settings)[[*settings, *rows]]


def _recall(file: Path) -> pd.DataFrame | None:
    with suppress(OSError, ValueError):  # a damaged cell is done again
        return pd.read_parquet(file)
    return None


def _claim(folder: Path, name: str) -> None:
    marker = json.dumps({"format": FORMAT, "study": name}) + "\n"
    if (folder / _MARKER).is_file() and (folder / _MARKER).read_text() == marker:
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise AegisError(f"{folder}: it is not this study's folder; choose a new or empty one")
    with staged_file(folder / _MARKER) as draft:
        draft.write_text(marker)
