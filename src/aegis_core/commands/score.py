"""`aegis score`."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any, cast

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aegis_core.capture.decoder import BATCH_SIZE
from aegis_core.capture.source import STANDARD_INPUT, Inputs
from aegis_core.commands.score_tables import TableScoring, tables_among
from aegis_core.errors import AegisError
from aegis_core.model import choose_profile
from aegis_core.output.pseudonyms import Pseudonyms
from aegis_core.output.results import VERDICT_SCHEMA, VERDICTS, ResultFiles, file_names
from aegis_core.output.staging import staged_folder
from aegis_core.output.summary import describe_experts, summarise
from aegis_core.pipeline.job import Job
from aegis_core.pipeline.reading import Progress, Reading
from aegis_core.pipeline.spreading import discard, score_in_turn, score_side_by_side
from aegis_core.profile.loading import Overrides
from aegis_core.workers import Workers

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


class PartlyScored(AegisError):
    """Some captures failed. The others were scored, and their results written."""

    def __init__(self, result: Result) -> None:
        super().__init__("\n".join(each["error"] for each in result.summary["failed"]))
        self.result = result


def score(
    inputs: Inputs | pd.DataFrame,
    profile: str | Path | None = None,
    *,
    model: str | Path | None = None,
    rules: Sequence[str | Path] | str | Path = (),
    eve: str | Path | None = None,
    output: str | Path | None = None,
    overrides: Overrides = (),
    merge: bool = False,
    csv: bool = False,
    report: bool = True,
    pseudonyms: str | Path | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    follow: bool = False,
    announce: Callable[[dict[str, Any]], None] | None = None,
    stop: Event | None = None,
    segment: float = 300,
    batch_size: int = BATCH_SIZE,
    keep_verdicts: bool = True,
    progress: Progress | None = None,
) -> Result:
    """Score captures, folders of captures, "-" for standard input, or tables of flows.

    The profile is the one named, else the model's own, else `default`. With `output`, the result
    is also written to that folder. Without it, the verdicts are held in memory, unless
    `keep_verdicts` is false. `pseudonyms` is a file that holds a key.

    A folder with `follow`, or "-" with `announce`, is a live stream: `announce` gets each
    incident's EVE events as they happen, until the input ends or `stop` is set.
    """
    tables = [] if follow else tables_among(inputs)
    draft = choose_profile(profile, model, "catboost" if tables else "default", overrides)
    rules = [rules] if isinstance(rules, str | Path) else list(rules)
    key = Pseudonyms.from_file(pseudonyms) if pseudonyms else None
    job = Job(draft, model, rules, eve, merge, key, report and bool(output))
    names, workers = file_names(csv, report), Workers(jobs, cluster)
    if csv and not output:
        raise AegisError("--csv writes into the output folder, so give one with -o")

    if follow or announce:
        from aegis_core.streaming.watching import Watch

        folder = Path(output) if output else None
        watch = Watch(job, folder, names, segment, announce or (lambda _: None), stop or Event())
        if eve or workers.spread:
            raise AegisError("a live stream takes none of --eve, --jobs and --cluster")
        summary = watch.run(cast(Inputs, inputs), follow, batch_size)
        result = Result(summary, lambda: _read_all(watch.written))
    else:
        source = (
            TableScoring(tables, model or draft.settings.get("model"))
            if tables
            else Reading.of(cast(Inputs, inputs), batch_size, progress)
        )
        result = _score_files(job, source, workers, output, names, keep_verdicts)
    if result.summary["failed"]:
        raise PartlyScored(result)
    return result


def _score_files(
    job: Job,
    source: Reading | TableScoring,
    workers: Workers,
    output: str | Path | None,
    names: list[str],
    keep_verdicts: bool,
) -> Result:
    with ExitStack() as stack:
        ensemble = job.assemble(source.first if isinstance(source, TableScoring) else None)
        stack.enter_context(closing(ensemble))
        folder = stack.enter_context(staged_folder(Path(output), names)) if output else None
        files = ResultFiles(folder, names, ensemble, stack)
        add = files.add if output or keep_verdicts else discard
        if isinstance(source, TableScoring):
            account, experts = source.run(ensemble, add), describe_experts(ensemble)
        elif workers.spread:
            if job.merge or job.eve or STANDARD_INPUT in (each.name for each in source.captures):
                raise AegisError("--jobs and --cluster take separate files: no -, --merge or --eve")
            account, experts = score_side_by_side(job, ensemble, source, add, workers)
        else:
            account, experts = score_in_turn(job, ensemble, source, add)
        if not account.inputs:
            raise AegisError("\n".join(each["error"] for each in account.failed))
        summary = summarise(ensemble, account, experts, job.provenance(ensemble))
        files.finish(summary, account.tally.overview)
    if output:
        # Open it now: a rerun may replace it.
        written = pa.memory_map(os.fsencode(Path(output) / VERDICTS))
        return Result(summary, lambda: pq.read_table(written))
    return Result(
        summary,
        lambda: pa.concat_tables([files.verdicts.schema.empty_table(), *files.verdicts.kept]),
    )


def _read_all(folders: Sequence[Path]) -> pa.Table:
    tables = [pq.read_table(folder / VERDICTS) for folder in folders]
    return pa.concat_tables(tables or [VERDICT_SCHEMA.empty_table()])
