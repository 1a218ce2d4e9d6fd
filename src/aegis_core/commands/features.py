"""`aegis features`."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from aegis_core.capture import Capture
from aegis_core.capture.decoder import BATCH_SIZE, no_packets
from aegis_core.capture.source import Inputs
from aegis_core.errors import AegisError
from aegis_core.output.staging import staged_file
from aegis_core.output.tables import TEXT, TableWriter, coded, frame_columns
from aegis_core.pipeline.extraction import Extraction, as_frame
from aegis_core.pipeline.reading import Progress, Reading, warnings_about
from aegis_core.plugin.contracts import Run
from aegis_core.plugin.opinion import PACKET
from aegis_core.profile.columns import ColumnPlan
from aegis_core.profile.ensemble import Builder
from aegis_core.profile.loading import Draft, Overrides

FORMAT = 1


def features(
    inputs: Inputs,
    extractor: str = "gtp",
    *,
    output: str | Path | None = None,
    overrides: Overrides = (),
    batch_size: int = BATCH_SIZE,
    progress: Progress | None = None,
) -> pd.DataFrame | None:
    """One extractor's table. With `output` (.parquet or .csv) it is written, not returned."""
    reading = Reading.of(inputs, batch_size, progress)
    if output:
        if Path(output).suffix.lower() not in (".parquet", ".csv"):
            raise AegisError(f"{output}: the name must end in .parquet or .csv")
        if any(Path(output).resolve() == Path(each.name).resolve() for each in reading.captures):
            raise AegisError(f"{output}: it is one of the inputs")
    plan, skipped = _plan(extractor, overrides), dict[str, str]()

    with ExitStack() as stack:
        path = stack.enter_context(staged_file(Path(output))) if output else None
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="aegis-")))
        run = Run(scratch, frozenset(plan.wanted), skipped.__setitem__, lambda _: None)
        writer = None
        for capture in reading.captures:
            for table in _tables(reading, capture, plan, extractor, run):
                if writer is None:
                    fields = [
                        f.with_type(TEXT) if pa.types.is_dictionary(f.type) else f
                        for f in table.schema
                    ]
                    writer = TableWriter(path, pa.schema(fields), {"format": FORMAT})
                    stack.callback(writer.close)
                writer.write(table)
        for warning in (warnings := warnings_about(reading.captures)):
            logging.getLogger("aegis").warning(warning)
        if writer is None:
            raise AegisError(f"{reading.captures[0].name}: nothing analysed: there are no rows")
    if output:
        return None
    whole: pd.DataFrame = pa.concat_tables(writer.kept).to_pandas()
    whole.attrs = {"warnings": warnings, "not_checked": skipped}
    return whole


def _plan(extractor: str, overrides: Overrides) -> ColumnPlan:
    draft = Draft(extractor)
    draft.overlay({"extractors": {extractor: {}}}, "--extractor")
    draft.override(overrides)
    listed = draft.settings.pop("extractors", None)
    if (
        draft.settings
        or not isinstance(listed, dict)
        or not all(isinstance(options, dict) for options in listed.values())
    ):
        raise AegisError(f"--set: the key must start with extractors.{extractor}")
    builder = Builder(draft, listed)
    builder.finish()
    builder.plan.wanted.update(builder.plan.add(extractor).provides)
    return builder.plan


def _tables(
    reading: Reading, capture: Capture, plan: ColumnPlan, name: str, run: Run
) -> Iterator[pa.Table]:
    extractor, extraction = plan.extractors[name], Extraction(plan, run)

    def closed_groups() -> Iterator[pa.Table]:
        if (groups := extraction.closed().get(extractor.unit)) is not None:
            place = {"capture": coded(np.zeros(len(groups)), [capture.name])}
            yield _join({**place, "packet": pa.array(groups.index)}, groups)

    with closing(reading.batches([capture])) as batches:
        for packets in chain(batches, [no_packets()]):  # so that even no packets have columns
            columns = extraction.extract(packets)
            yield from closed_groups()
            if extractor.unit == PACKET:
                frame = as_frame(columns, extractor.provides, packets)
                yield _join(frame_columns([capture.name], packets.frames), frame)
    extraction.finish()
    yield from closed_groups()


def _join(place: dict[str, pa.Array], frame: pd.DataFrame) -> pa.Table:
    return pa.table({**place, **{name: pa.array(frame[name]) for name in frame.columns}})
