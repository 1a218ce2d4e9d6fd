"""`aegis score`."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aegis_core.capture.decoder import BATCH_SIZE
from aegis_core.capture.records import NO_TIME
from aegis_core.capture.source import Inputs
from aegis_core.commands.reading import Progress, Reading
from aegis_core.commands.score_tables import TableScoring, tables_among
from aegis_core.errors import blaming, naming
from aegis_core.incidents.incident import timestamp
from aegis_core.model import choose_profile
from aegis_core.output.results import FILES, FORMAT, VERDICTS, ResultFiles, plain
from aegis_core.output.staging import staged_folder
from aegis_core.pipeline.session import Judged, Session
from aegis_core.pipeline.tally import Account
from aegis_core.plugin.opinion import BENIGN, UNKNOWN
from aegis_core.profile.ensemble import Ensemble, build_ensemble
from aegis_core.profile.loading import Overrides
from aegis_core.version import __version__

_INCIDENT_COLUMNS = ["id", "label", "source", "target", "start", "end", "packets", "evidence"]


@dataclass
class Result:
    summary: dict[str, Any]  # what summary.json holds
    _read_verdicts: Callable[[], pa.Table]

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each frame, as in verdicts.parquet."""
        frame: pd.DataFrame = self._read_verdicts().to_pandas()
        return frame

    @cached_property
    def incidents(self) -> pd.DataFrame:
        told = self.summary["incidents"]
        return pd.DataFrame(told) if told else pd.DataFrame(columns=_INCIDENT_COLUMNS)


def score(
    inputs: Inputs | pd.DataFrame,
    profile: str | Path | None = None,
    *,
    model: str | Path | None = None,
    rules: Sequence[str | Path] | str | Path = (),
    output: str | Path | None = None,
    overrides: Overrides = (),
    merge: bool = False,
    batch_size: int = BATCH_SIZE,
    keep_verdicts: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Score captures, folders of captures, "-" for standard input, or tables of flows.

    The profile is the one named, else the model's own, else `default`. With `output`, the result
    is also written to that folder. Without it, the verdicts are held in memory, unless
    `keep_verdicts` is false.
    """
    tables = tables_among(inputs)
    reading = None if tables else Reading(cast(Inputs, inputs), batch_size, progress)
    draft = choose_profile(profile, model, "catboost" if tables else "default", overrides)
    rules = [rules] if isinstance(rules, str | Path) else rules

    with ExitStack() as stack:
        source = reading or TableScoring(tables, model or draft.settings.get("model"))
        first = source.first if isinstance(source, TableScoring) else None
        ensemble = build_ensemble(draft, model, rules, table=first)
        stack.enter_context(closing(ensemble))
        folder = stack.enter_context(staged_folder(Path(output), FILES)) if output else None
        files = ResultFiles(folder, ensemble.absent, stack, ensemble.unit)
        add = files.add if output or keep_verdicts else lambda _: None
        if isinstance(source, Reading):
            summary = _summarise(ensemble, _run(source, ensemble, merge, add))
        else:
            summary = _summarise(ensemble, source.run(ensemble, add))
        summary["files"] = list(FILES) if output else []
        files.finish(summary)
    if output:
        # Open it now: a rerun may replace it.
        written = pa.memory_map(os.fsencode(Path(output) / VERDICTS))
        return Result(summary, lambda: pq.read_table(written))
    return Result(
        summary,
        lambda: pa.concat_tables([files.verdicts.schema.empty_table(), *files.verdicts.kept]),
    )


def _run(
    reading: Reading, ensemble: Ensemble, merge: bool, add: Callable[[Judged], None]
) -> Account:
    account = Account()
    for captures in [reading.captures] if merge else [[each] for each in reading.captures]:
        names = [capture.name for capture in captures]
        with naming("while scoring " + names[0]), ExitStack() as stack:
            session = Session(ensemble, names, stack)
            for packets in stack.enter_context(closing(reading.batches(captures))):
                if account.start == NO_TIME:
                    account.start = int(packets.frames["time"][0])
                session.feed(packets)
            for judged in session.finish(len(account.incidents)):
                add(judged)
        account.add(None if merge else names[0], session.tally, session.skipped)
        account.incidents += session.incidents
    account.inputs = [
        {"name": each.name, "packets": each.packets, "truncated": each.cut}
        for each in reading.captures
    ]
    account.warnings = reading.warnings()
    return account


def _summarise(ensemble: Ensemble, account: Account) -> dict[str, Any]:
    labels, incidents = account.labels, account.incidents
    for incident in incidents:
        incident["findings"] = plain(incident["findings"])
    experts = _describe_experts(ensemble)
    inspected = labels.total() - labels[UNKNOWN]
    clean = "no attack found" if inspected else "nothing analysed"
    return {
        "format": FORMAT,
        "aegis": __version__,
        "status": "attacks found" if incidents or inspected > labels[BENIGN] else clean,
        "profile": ensemble.name,
        "model": ensemble.model
        and {"name": ensemble.model.manifest.name, "digest": ensemble.model.digest},
        "captures": account.inputs,
        "start": timestamp(account.start),
        "packets": sum(each["packets"] for each in account.inputs),
        "unit": ensemble.unit,
        "rows": labels.total(),
        "inspected": inspected,
        "labels": dict(sorted(labels.items())),
        "experts": experts,
        "could_not_judge": account.unjudged,
        "not_checked": account.skipped,
        "warnings": [
            *account.warnings,
            *(w for e in experts.values() for w in e.pop("warnings", ())),
        ],
        "incidents": incidents,
    }


def _describe_experts(ensemble: Ensemble) -> dict[str, dict[str, Any]]:
    experts = {}
    for name, use in ensemble.profile.experts.items():
        if name in ensemble.absent:
            experts[name] = {"use": use.use, "ran": False, "reason": ensemble.absent[name]}
            continue
        with blaming(f"expert '{name}'"):
            experts[name] = {
                "use": use.use,
                "ran": True,
                **plain(ensemble.experts[name].describe()),
            }
    return experts
