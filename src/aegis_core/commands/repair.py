"""`aegis repair`."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aegis_core.data_quality.datasets import dataset_of, text_columns
from aegis_core.data_quality.panel import BASE_PROFILE
from aegis_core.data_quality.repairing import Repaired, log_of, repair_dataset
from aegis_core.data_quality.settings import RepairSettings
from aegis_core.errors import AegisError
from aegis_core.learning.splits import check_seed
from aegis_core.output.staging import staged_file
from aegis_core.output.tables import TEXT, TableWriter
from aegis_core.plugin.indicator import Dataset
from aegis_core.profile.loading import Overrides, read_profile
from aegis_core.tables import Source, Sources, find_tables, join_tables, load_table
from aegis_core.version import __version__

FORMAT = 1
_LOG = {"action": "str", "row": "Int64", "new_row": "Int64"} | dict.fromkeys(
    ("column", "old", "new", "reason"), "str"
)
_HEAVY_LOSS = 0.5  # of a class's rows


@dataclass
class Repair:
    table: pd.DataFrame = field(repr=False)
    # `row` is the input's and `new_row` the table's, from 1.
    changes: pd.DataFrame = field(repr=False)
    summary: dict[str, Any]


def repair(
    data: Sources,
    profile: str | Path | None = None,
    *,
    label: str | None = None,
    keep: Collection[str] = (),
    output: str | Path | None = None,
    seed: int = 0,
    overrides: Overrides = (),
) -> Repair:
    """A new table and a log of each change. With `output` (.csv or .parquet), both are written."""
    check_seed(seed)
    sources = find_tables(data)
    settings = (
        read_profile(profile or BASE_PROFILE, overrides).validate().repair or RepairSettings()
    )
    paths = _paths(Path(output), sources) if output else []
    reading = join_tables([load_table(each, text_columns(label)) for each in sources])
    dataset = replace(dataset_of([reading], label, keep), seed=seed)
    label = dataset.label
    repaired = repair_dataset(dataset, settings)
    table = repaired.table
    log = [*_row_changes(repaired, settings), *_fill(table, repaired, dataset)]
    changes = pd.concat(
        [each.reindex(columns=list(_LOG)).astype(_LOG) for each in log], ignore_index=True
    )
    summary = _summary(dataset, table, changes, settings) | {"files": list(map(str, paths))}
    if label:  # as the user spells them
        table[label] = reading.table[label].array.take(repaired.origin)
    with ExitStack() as stack:
        for path, frame in zip(paths, (table, changes), strict=False):
            _write(frame, stack.enter_context(staged_file(path)))
    return Repair(table, changes, summary)


def _paths(output: Path, sources: list[Source]) -> list[Path]:
    if output.suffix.lower() not in (".parquet", ".csv"):
        raise AegisError(f"{output}: the name must end in .parquet or .csv")
    paths = [output, log_of(output)]
    inputs = [Path(each) for each in sources if not isinstance(each, pd.DataFrame)]
    for path in paths:
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise AegisError(f"{path}: it is one of the inputs, and repair never changes those")
    return paths


def _row_changes(repaired: Repaired, settings: RepairSettings) -> Iterator[pd.DataFrame]:
    outlier = f"outlier ({settings.outliers}, among {settings.outliers_among.replace('_', ' ')})"
    for rows, reason in ((repaired.duplicates, "duplicate"), (repaired.outliers, outlier)):
        yield pd.DataFrame({"action": "removed", "row": rows + 1, "reason": reason})
    added = np.flatnonzero(repaired.synthetic) + 1
    yield pd.DataFrame({"action": "added", "new_row": added, "reason": "SMOTE"})


def _fill(table: pd.DataFrame, repaired: Repaired, data: Dataset) -> Iterator[pd.DataFrame]:
    """Change the table's cells, and tell of each. Strays that are left become blanks."""
    rows = pd.Series(repaired.origin + 1).mask(repaired.synthetic)

    def put(name: str, chosen: "pd.Series[bool]", value: Any, reason: str) -> pd.DataFrame:
        old = table[name][chosen].astype("str")
        if name in data.strays:
            old = old.fillna((rows[chosen] - 1).map(data.strays[name]))
        if isinstance(table[name].dtype, pd.CategoricalDtype):
            table[name] = table[name].cat.set_categories(table[name].cat.categories.union([value]))
        table[name] = table[name].mask(chosen, value)
        change = {"row": rows[chosen], "new_row": old.index + 1, "old": old, "new": value}
        action = "blanked" if pd.isna(value) else "filled"
        return pd.DataFrame({"action": action, "column": name, "reason": reason, **change})

    for name, fill in repaired.fills.items():
        yield put(name, table[name].isna(), fill.value, fill.reason)
    for name in data.strays:
        if name not in repaired.fills:
            yield put(name, rows.isin(data.strays[name].index + 1), np.nan, "not a number")
    for name, (least, most) in repaired.bounds.items():
        yield put(name, table[name] == -np.inf, least, "the least finite value")
        yield put(name, table[name] == np.inf, most, "the greatest finite value")


def _summary(
    data: Dataset, table: pd.DataFrame, changes: pd.DataFrame, settings: RepairSettings
) -> dict[str, Any]:
    classes, warnings = {}, []
    if data.label:
        after = table[data.label].value_counts()
        for name, size in data.table[data.label].value_counts().items():
            classes[str(name)] = {"before": int(size), "after": int(after[str(name)])}
            if after[str(name)] < _HEAVY_LOSS * size:
                warnings.append(f"'{name}' is left with {after[str(name)]:,} of its {size:,} rows")
    else:
        warnings.append(
            "there is no label column, so any row may be an attack; name one with --label"
        )
    counts = changes.value_counts(["action", "reason"], sort=False).reset_index(name="count")
    return {
        "aegis": __version__,
        "format": FORMAT,
        "command": "repair",
        "settings": settings.model_dump(),
        "label": data.label,
        "rows": {"before": len(data), "after": len(table)},
        "classes": classes,
        "changes": counts.to_dict("records"),
        "warnings": warnings,
    }


def _write(frame: pd.DataFrame, path: Path) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    fields = [f.with_type(TEXT) if pa.types.is_dictionary(f.type) else f for f in table.schema]
    with closing(TableWriter(path, pa.schema(fields), {"format": FORMAT})) as writer:
        writer.write(table)
