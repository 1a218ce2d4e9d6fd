"""Make what indicators measure from labelled captures."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from aegis_core.capture import Capture, decode
from aegis_core.capture.decoder import BATCH_SIZE
from aegis_core.capture.source import STANDARD_INPUT, find_captures
from aegis_core.commands.features import features
from aegis_core.data_quality.transport import measure_transport
from aegis_core.errors import AegisError
from aegis_core.learning.labels import LabelsFile
from aegis_core.plugin.indicator import Dataset
from aegis_core.plugin.registry import Registry
from aegis_core.tables import TIME_STAMP, read_table

LABEL, TIME = "label", "time"


def read_captures(
    inputs: Sequence[str], labels: str | Path | None, extractor: str, options: dict[str, object]
) -> tuple[Dataset, "pd.Series[int]"]:
    """The extractor's rows, and each one's first frame, whose label it has."""
    names = find_captures(inputs)
    if STANDARD_INPUT in names:
        raise AegisError("a capture is read more than once here; save it to a file first")
    labelling = LabelsFile(labels, names)
    learnt = Registry().load("extractor", extractor).features
    overrides = {f"extractors.{extractor}.{key}": value for key, value in options.items()}
    for note in labelling.notes:
        logging.getLogger("aegis").warning("%s", note)
    parts, sources, start = [], [], 0
    for name in names:
        rows = features(name, extractor, overrides=overrides)
        if rows is None or rows.empty:
            raise AegisError(f"{name}: nothing analysed: '{extractor}' makes no rows of it")
        rows = rows.sort_values("packet")
        with closing(decode([Capture(name)], BATCH_SIZE)) as batches:
            classes, times = labelling.label(name, batches)
        first = rows["packet"].to_numpy() - 1
        part = rows[
            [
                "packet",
                *(learnt or rows.columns.difference(["capture", "packet", TIME], sort=False)),
            ]
        ]
        part = part.assign(**{TIME: pd.to_datetime(times[first], utc=True)})
        parts.append(
            part.assign(**{LABEL: np.array(labelling.classes)[classes[first]]}) if labels else part
        )
        sources.append((name, slice(start, start := start + len(part))))
    table = read_table(pd.concat(parts), [LABEL])
    packets = table.pop("packet")
    transport = measure_transport(names)
    return Dataset(
        table, LABEL if labels else None, {TIME: TIME_STAMP}, {}, sources, transport=transport
    ), packets
