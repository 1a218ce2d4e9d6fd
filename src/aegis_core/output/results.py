"""The files of a scoring run."""

import json
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from aegis_core.output import eve
from aegis_core.output.staging import REPORT, SUMMARY
from aegis_core.output.tables import TEXT, TIME, TableWriter, coded, frame_columns
from aegis_core.output.wording import Summary
from aegis_core.pipeline.session import Judged
from aegis_core.plugin.opinion import FLOW, UNKNOWN
from aegis_core.profile.ensemble import Ensemble
from aegis_core.report.overview import Overview

FORMAT = 1
VERDICTS, EVE = "verdicts.parquet", "eve.json"
_INCIDENTS_CSV, _VERDICTS_CSV = "incidents.csv", "verdicts.csv"
VERDICT_SCHEMA = pa.schema(
    {
        "capture": TEXT,
        "packet": pa.int64(),
        "time": TIME,
        "label": TEXT,
        "confidence": pa.float32(),
        "decided_by": TEXT,
        "incident": pa.int32(),
    }
)
_INCIDENT_SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        **dict.fromkeys(("label", "severity"), pa.string()),
        "confidence": pa.float64(),
        **dict.fromkeys(("source", "target", "start", "end"), pa.string()),
        "packets": pa.int64(),
        **dict.fromkeys(("imsi", "apn", "evidence", "fight", "capture", "filter"), pa.string()),
    }
)


def file_names(csv: bool, report: bool) -> list[str]:
    return [VERDICTS, EVE, _INCIDENTS_CSV, *[_VERDICTS_CSV] * csv, *[REPORT] * report, SUMMARY]


class ResultFiles:
    """Writes `names` into `folder`. Without one, it keeps the verdicts in memory."""

    def __init__(
        self, folder: Path | None, names: list[str], ensemble: Ensemble, stack: ExitStack
    ) -> None:
        self._folder, self._names = folder, names if folder else []
        self._flows: Counter[str] | None = Counter() if ensemble.unit == FLOW else None
        schema = VERDICT_SCHEMA
        if ensemble.unit == FLOW:
            schema = schema.insert(1, pa.field("row", pa.int64()))
        about = {"format": FORMAT, "did_not_run": ensemble.absent}
        self._tables = [
            stack.enter_context(closing(TableWriter(folder and folder / name, schema, about)))
            for name in (VERDICTS, *{_VERDICTS_CSV}.intersection(self._names))
        ]
        self.verdicts = self._tables[0]
        self._eve = folder and stack.enter_context((folder / EVE).open("w"))

    def add(self, judged: Judged) -> None:
        verdicts = judged.verdicts
        labels = [UNKNOWN, *(label for label in judged.classes if label != UNKNOWN)]
        codes = np.array([labels.index(label) for label in (*judged.classes, UNKNOWN)])
        columns = {
            **frame_columns(list(judged.captures), judged.frames),
            "label": coded(codes[verdicts["label"]], labels),
            "confidence": pa.array(verdicts["confidence"].copy(), from_pandas=True),
            "decided_by": coded(verdicts["by"], list(judged.experts)),
            "incident": pa.array(verdicts["incident"].copy(), mask=verdicts["incident"] == 0),
        }
        if self._flows is not None:  # `packet` is a flow's first; a table's rows have none
            numbers, first = judged.frames["number"], self._flows[judged.captures[0]] + 1
            columns["packet"] = pa.array(numbers.copy(), mask=numbers == 0)
            columns["row"] = pa.array(np.arange(first, first + len(verdicts)))
            self._flows[judged.captures[0]] += len(verdicts)
        for table in self._tables:
            table.write(pa.table(columns).select(table.schema.names))
        if self._eve:
            self._eve.writelines(map(eve.line, judged.events))

    def finish(self, summary: Summary, overview: Overview) -> None:
        summary["files"] = self._names
        if not (self._folder and self._eve):
            return
        self._eve.writelines(map(eve.line, eve.closing_events(summary)))
        _write_incidents(self._folder / _INCIDENTS_CSV, summary["incidents"])
        if REPORT in self._names:
            from aegis_core.report.scoring import write_report

            write_report(self._folder, summary, overview)
        with (self._folder / SUMMARY).open("w") as file:
            json.dump(summary, file, indent=1)
            file.write("\n")


def _write_incidents(path: Path, incidents: list[dict[str, Any]]) -> None:
    rows = [{**(each["subscriber"] or {}), **each} for each in incidents]
    for row in rows:  # a file's name need not be valid text
        row["capture"] = row["capture"].encode(errors="replace").decode()
    with closing(TableWriter(path, _INCIDENT_SCHEMA, {})) as table:
        table.write(pa.Table.from_pylist(rows, _INCIDENT_SCHEMA))
