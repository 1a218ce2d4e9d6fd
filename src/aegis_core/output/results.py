"""The files of a scoring run: verdicts.parquet, eve.json and summary.json."""

import json
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import to_json

from aegis_core.output.staging import SUMMARY
from aegis_core.output.tables import TEXT, TIME, TableWriter, coded, frame_columns
from aegis_core.pipeline.session import Judged
from aegis_core.plugin.opinion import FLOW, UNKNOWN

FORMAT = 1
VERDICTS, EVE = "verdicts.parquet", "eve.json"
FILES = (VERDICTS, EVE, SUMMARY)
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
_INCIDENT_SID = 9_900_000
_EVE_SEVERITY = {"high": 1, "medium": 2, "low": 3}
_NO_TIME = "1970-01-01T00:00:00.000000+0000"


class ResultFiles:
    """Writes into `folder`. Without one, it keeps the verdicts in memory."""

    def __init__(
        self, folder: Path | None, absent: dict[str, str], stack: ExitStack, unit: str
    ) -> None:
        self._folder = folder
        self._flows: Counter[str] | None = Counter() if unit == FLOW else None
        schema = (
            VERDICT_SCHEMA.insert(1, pa.field("row", pa.int64()))
            if unit == FLOW
            else VERDICT_SCHEMA
        )
        about = {"format": FORMAT, "did_not_run": absent}
        self.verdicts = TableWriter(folder and folder / VERDICTS, schema, about)
        stack.callback(self.verdicts.close)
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
        self.verdicts.write(pa.table(columns).select(self.verdicts.schema.names))
        self._log(judged.events)

    def finish(self, summary: dict[str, Any]) -> None:
        self._log([_incident_event(incident) for incident in summary["incidents"]])
        absent = {
            name: each["reason"] for name, each in summary["experts"].items() if not each["ran"]
        }
        if absent or not summary["inspected"]:
            status = {"status": summary["status"], "did_not_run": absent}
            when = summary["start"] or _NO_TIME
            self._log([{"timestamp": when, "event_type": "aegis", "aegis": status}])
        if self._folder:
            (self._folder / SUMMARY).write_text(json.dumps(summary, indent=1) + "\n")

    def _log(self, events: list[dict[str, Any]]) -> None:
        if self._eve:
            self._eve.writelines(json.dumps(each, separators=(",", ":")) + "\n" for each in events)


def plain(facts: Any) -> Any:
    """What plugins say, as values that JSON can hold."""
    fallback = lambda value: value.tolist() if hasattr(value, "tolist") else str(value)  # noqa: E731
    return json.loads(to_json(facts, inf_nan_mode="null", bytes_mode="hex", fallback=fallback))


def _incident_event(incident: dict[str, Any]) -> dict[str, Any]:
    ends = {"src_ip": incident["source"], "dest_ip": incident["target"]}
    details = {key: value for key, value in incident.items() if key != "id"}
    return {
        "timestamp": incident["start"] or _NO_TIME,
        "event_type": "alert",
        **{key: address for key, address in ends.items() if address and "/" not in address},
        "alert": {
            "action": "allowed",
            "gid": 1,
            "signature_id": _INCIDENT_SID,
            "rev": 1,
            "signature": f"Aegis incident: {incident['label']}",
            "category": incident["label"],
            "severity": _EVE_SEVERITY[incident["severity"]],
        },
        "aegis": {"format": FORMAT, "incident": incident["id"], **details},
    }
