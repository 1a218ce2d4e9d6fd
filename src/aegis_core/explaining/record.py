"""A stored result, and the inputs that it was made from."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aegis_core.capture import Capture, Packets, decode
from aegis_core.capture.source import STANDARD_INPUT
from aegis_core.errors import AegisError, blaming, nearest
from aegis_core.explaining.stored import plain_file, read_summary
from aegis_core.output.results import VERDICTS
from aegis_core.output.staging import SUMMARY
from aegis_core.output.summary import describe_experts
from aegis_core.pipeline.job import Job
from aegis_core.profile.builder import Builder
from aegis_core.profile.columns import ColumnPlan
from aegis_core.profile.ensemble import Ensemble
from aegis_core.profile.loading import Draft

_SHOWN = ["label", "confidence", "decided_by", "incident"]


class Record:
    def __init__(self, folder: Path, capture: str | Path | None) -> None:
        self.folder, self.warnings = folder, list[str]()
        self.summary = read_summary(folder)
        self._how = self.summary["provenance"]
        self.inputs = {each["name"]: each for each in self.summary["captures"]}
        self._paths = {name: Path(self._how["folder"], name) for name in self.inputs}
        self.picked = self._pick(str(capture)) if capture else None

    @property
    def model(self) -> str | Path | None:
        if not (given := self._how["model"] or self._how["profile"].get("model")):
            return None
        return path if (path := Path(self._how["folder"], given)).exists() else str(given)

    def groups(self) -> list[list[str]]:
        """The captures that were scored together."""
        return [list(self.inputs)] if self._how["merge"] else [[name] for name in self.inputs]

    def only_capture(self) -> str:
        if not self.picked and len(self.inputs) > 1:
            raise AegisError(f"{self.folder}: name a --capture; {nearest('', self.inputs)}")
        return self.picked or str(next(iter(self.inputs)))

    def incident(self, number: int) -> dict[str, Any]:
        if found := [each for each in self.summary["incidents"] if each["id"] == number]:
            return dict(found[0])
        count = len(self.summary["incidents"])
        raise AegisError(f"{self.folder}: there is no incident {number} among its {count:,}")

    def verdicts(self, **conditions: object) -> pd.DataFrame:
        filters = [(key, "==", value) for key, value in conditions.items()]
        path = plain_file(self.folder / VERDICTS)
        with blaming(str(path)), pa.OSFile(os.fsencode(path)) as file:
            table = pq.read_table(file, columns=["capture", "packet", *_SHOWN], filters=filters)
            found: pd.DataFrame = table.to_pandas(ignore_metadata=True)
        return found

    def verdict(self, name: str, number: int, key: str = "packet") -> dict[Any, Any]:
        """Empty for a packet that is not its flow's first."""
        if name not in self.inputs:
            raise AegisError(f"{self.folder / SUMMARY}: '{name}' is not among its captures")
        if ("rows" in self.inputs[name]) != (key == "row"):
            kind = "a capture, so give --packet" if key == "row" else "a table, so give --row"
            raise AegisError(f"{name}: it is {kind}")
        if not 0 < number <= (count := self.inputs[name][f"{key}s"]):
            raise AegisError(f"{name}: there is no {key} {number} among its {count:,}")
        found = self.verdicts(capture=name, **{key: number}).astype({"incident": "Int64"})
        shown = found[_SHOWN].astype(object)
        return next(iter(shown.where(shown.notna(), None).to_dict("records")), {})

    def frames_of(self, incident: int) -> dict[str, "pd.Index[int]"]:
        by_capture = self.verdicts(incident=incident).groupby("capture", observed=True)["packet"]
        return {str(name): pd.Index(frames) for name, frames in by_capture}

    def assemble(self, table: pd.DataFrame | None = None) -> Ensemble:
        how = self._how
        job = Job(self._draft(), how["model"], how["rules"], how["eve"], folder=Path(how["folder"]))
        return job.assemble(table)

    def tunnel_plan(self, columns: Sequence[str]) -> ColumnPlan:
        draft = self._draft()
        builder = Builder(draft, draft.validate().extractors)
        builder.plan.need(columns)
        builder.finish()
        return builder.plan

    def path(self, name: str) -> Path:
        if not (path := self._paths[name]).is_file():
            lost = "it was a stream" if name == STANDARD_INPUT else f"it is no longer at {path}"
            raise AegisError(f"{name}: {lost}; say where it is now with --capture FILE")
        return path

    def read(self, names: Sequence[str]) -> Generator[Packets, None, None]:
        captures = [Capture(name, path=str(self.path(name))) for name in names]
        with closing(decode(captures)) as batches:
            yield from batches
        for capture in captures:
            self.verify(capture.name, capture.hashes)

    def verify(self, name: str, hashes: dict[str, str]) -> None:
        recorded = self.inputs[name]
        if any(recorded.get(kind, value) != value for kind, value in hashes.items()):
            raise AegisError(f"{self._paths[name]}: it has changed since it was scored")

    def compare(self, ensemble: Ensemble) -> None:
        """Warn of whatever would now judge otherwise."""
        if ensemble.model and ensemble.model.digest != (self.summary["model"] or {}).get("digest"):
            self.warnings.append("the model has changed since the result was made")
        for name, now in describe_experts(ensemble).items():
            if _edition(now) != _edition(self.summary["experts"].get(name, {})):
                self.warnings.append(f"expert '{name}' has changed since the result was made")

    def _draft(self) -> Draft:
        draft = Draft(self.summary["profile"])
        draft.overlay(self._how["profile"], str(self.folder / SUMMARY))
        return draft

    def _pick(self, given: str) -> str:
        """By its name in the result; or, for a file that has moved, by its last part."""
        alike = [name for name in self.inputs if Path(name).name == Path(given).name]
        moved = list(self.inputs) if Path(given).is_file() else []
        names = [given] if given in self.inputs else alike or moved
        if len(names) != 1:
            raise AegisError(f"{given}: not one of the inputs; {nearest(given, self.inputs)}")
        if Path(given).is_file():
            self._paths[names[0]] = Path(given)
        return names[0]


def _edition(expert: dict[str, Any]) -> tuple[Any, ...]:
    packs = [pack["digest"] for pack in expert.get("packs", ())]
    return expert.get("ran"), expert.get("version"), packs
