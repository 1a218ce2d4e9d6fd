"""`aegis quality`."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from os import fspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.data_quality.assessment import Assessment, assess, check_output
from aegis_core.data_quality.datasets import (
    dataset_of,
    read_dataset,
    reference_of_model,
    text_columns,
)
from aegis_core.data_quality.panel import BASE_PROFILE, Panel
from aegis_core.data_quality.sliding import Span, slide, times_of
from aegis_core.data_quality.watching import watch
from aegis_core.errors import AegisError
from aegis_core.learning.splits import check_seed
from aegis_core.plugin.indicator import Dataset, Reference
from aegis_core.profile.loading import Draft, Overrides, read_profile
from aegis_core.tables import (
    TIME_STAMP,
    Reading,
    Source,
    Sources,
    as_sources,
    is_table,
    stream_table,
)
from aegis_core.tables.files import STANDARD_INPUT

Numbers = NDArray[np.int64]
_EXTRACTOR = "gtp"  # it has a row for every packet


def quality(
    data: Sources,
    profile: str | Path | None = None,
    *,
    output: str | Path | None = None,
    window: int | str | None = None,
    **options: Any,
) -> Assessment:
    """Is this data fit to train on? `options` are those of `quality_windows`.

    With `window`, the result is the worst window's, and lists every window.
    """
    if output:
        check_output(Path(output), window is not None)
    if window is not None:
        *_, result = worst_so_far(quality_windows(data, profile, window=window, **options))
    else:
        result = _Job(data, profile, **options).whole()
    if output:
        result.write(Path(output))
    return result


def quality_windows(
    data: Sources,
    profile: str | Path | None = None,
    *,
    window: int | str,
    every: int | str | None = None,
    time: str | None = None,
    follow: float = 0,
    **options: Any,
) -> Iterator[Assessment]:
    """An assessment of each window as it closes.

    `window` and `every` are rows, or times such as "15min". `follow` is how many seconds to wait
    for a file to grow. The other options are `label`, `labels`, `extractor`, `keep`, `reference`,
    `model`, `quick`, `seed` and `overrides`, as on the command line.
    """
    size, cycle = Span.parse(window, "--window"), Span.parse(every or window, "--every")
    if size.timed != cycle.timed:
        raise AegisError("--window and --every must both be rows, or both be times")
    return _Job(data, profile, **options).windows(size, cycle, time, follow)


def worst_so_far(windows: Iterable[Assessment]) -> Iterator[Assessment]:
    """After each window, the worst one yet, with a line for each under "windows"."""
    lines: list[dict[str, Any]] = []
    worst, lowest = None, math.inf
    for each in windows:
        lines.append(each.summary["window"])
        if worst is None or (each.score or 0) < lowest:
            worst, lowest = each, each.score or 0
        yield Assessment({**worst.summary, "windows": lines}, worst.findings)


class _Job:
    def __init__(
        self,
        data: Sources,
        profile: str | Path | None,
        label: str | None = None,
        labels: str | Path | None = None,
        extractor: str | None = None,
        keep: Collection[str] = (),
        reference: Sources | None = None,
        model: str | Path | None = None,
        quick: bool = False,
        seed: int = 0,
        overrides: Overrides = (),
    ) -> None:
        check_seed(seed)
        self.draft: Draft = read_profile(profile or BASE_PROFILE, overrides)
        self.panel = Panel.of(self.draft)
        self.sources = as_sources(data)
        self.label, self.labels = label, labels
        self.extractor = extractor or (None if profile else _EXTRACTOR)
        self.keep, self.quick = keep, quick
        self.setting: dict[str, Any] = {"seed": seed}
        if reference is not None and model:
            raise AegisError("compare with --reference or with --model, not both")
        if model:
            self.setting["reference"] = reference_of_model(model)
        elif reference is not None:
            other, _ = self._read(as_sources(reference), None, None)
            name = ", ".join(name for name, _ in other.sources)
            used = other.table.drop(columns=list(other.dropped))
            self.setting |= {"reference": Reference.of(name, used), "earlier": [other.numbers]}

    def whole(self) -> Assessment:
        data, numbers = self._read(self.sources, self.label, self.labels)
        data = replace(data, **self.setting)
        return assess(self.panel, data, self.panel.measure(data, self.quick), numbers)

    def windows(
        self, size: Span, cycle: Span, time: str | None, follow: float
    ) -> Iterator[Assessment]:
        streamed = [
            each
            for each in self.sources
            if isinstance(each, str | Path) and (follow or each == STANDARD_INPUT)
        ]
        if streamed and (len(self.sources) > 1 or not _is_table(streamed[0])):
            raise AegisError("only one table at a time can be followed, or read as a stream")
        first: Dataset | None = None
        chunks: Iterator[tuple[Reading, Numbers]]
        if streamed:
            if size.timed and not time:
                raise AegisError("name the column of times with --time")
            chunks = _numbered(stream_table(fspath(streamed[0]), text_columns(self.label), follow))
        else:
            first, numbers = self._read(self.sources, self.label, self.labels)
            reading = Reading(
                ", ".join(name for name, _ in first.sources), first.table, dict(first.strays)
            )
            if size.timed:
                time = time or _time_column(first)
                order = np.argsort(times_of(reading, time), kind="stable")
                reading, numbers = reading.part(order), numbers[order]
            chunks = iter([(reading, numbers)])

        def prepare(reading: Reading) -> Dataset:
            nonlocal first
            # Each window drops the same columns, or their scores could not be compared.
            data = dataset_of([reading], self.label, self.keep, first.dropped if first else None)
            first = first or data
            return replace(data, **self.setting)

        step = max(1, cycle.size // self.panel.settings.watch.probes)
        cycle = replace(cycle, size=cycle.size // step * step)
        windows = slide(chunks, size.size, step, time if size.timed else None)
        return watch(self.panel, windows, cycle, prepare, self.quick)

    def _read(
        self, sources: list[Source], label: str | None, labels: str | Path | None
    ) -> tuple[Dataset, Numbers]:
        captures = [
            fspath(each)
            for each in sources
            if not isinstance(each, pd.DataFrame)
            and not _is_table(each)
            and not _holds_tables(each, label)
        ]
        if not captures:
            if labels:
                raise AegisError("--labels is for captures; name a table's column with --label")
            data = read_dataset(sources, label, self.keep if sources is self.sources else ())
            return data, np.arange(1, len(data) + 1)
        if len(captures) < len(sources) or label:
            raise AegisError(
                f"{captures[0]}: by its name it is a capture, not a table (.csv, .tsv, .parquet); "
                "captures go by themselves, and take --labels FILE"
            )
        from aegis_core.data_quality.captures import read_captures

        profile = self.draft.validate()
        listed = profile.extractors
        learnt_from = [use.reads for use in profile.experts.values() if use.reads]
        extractor = self.extractor or next(iter([*learnt_from, *listed]), _EXTRACTOR)
        data, packets = read_captures(captures, labels, extractor, listed.get(extractor) or {})
        return data, np.asarray(packets, np.int64)


def _is_table(source: Any) -> bool:
    return bool(source == STANDARD_INPUT or is_table(source))


def _holds_tables(source: Any, label: str | None) -> bool:
    """A folder of captures has a table too, their labels."""
    from aegis_core.capture.source import looks_like_capture

    folder = Path(source)
    return folder.is_dir() and bool(label or not any(map(looks_like_capture, folder.rglob("*"))))


def _numbered(chunks: Iterable[Reading]) -> Iterator[tuple[Reading, Numbers]]:
    count = 0
    for chunk in chunks:
        start, count = count, count + len(chunk.table)
        yield chunk, np.arange(start + 1, count + 1)


def _time_column(data: Dataset) -> str:
    for name, reason in data.dropped.items():
        if reason == TIME_STAMP:
            return name
    raise AegisError("no column looks like a time stamp; name one with --time")
