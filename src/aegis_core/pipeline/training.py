"""Fit a profile's experts on labelled captures, through the extractors that scoring uses."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from aegis_core.capture import Capture, decode
from aegis_core.errors import AegisError, blaming
from aegis_core.pipeline.extraction import Extraction, as_frame
from aegis_core.plugin.contracts import Expert, Run
from aegis_core.plugin.opinion import PACKET
from aegis_core.profile.ensemble import Ensemble


def learners(ensemble: Ensemble) -> dict[str, Expert]:
    return {name: expert for name, expert in ensemble.experts.items() if expert.learns}


def examples(
    ensemble: Ensemble, capture: Path, labels: Sequence[str]
) -> dict[str, tuple[pd.DataFrame, "pd.Series[str]"]]:
    """By unit, the rows that the learners would be shown, and their labels.

    `labels` has one for each frame. A group takes the label of most of its packets.
    """
    needs: dict[str, dict[str, None]] = defaultdict(dict)
    for expert in learners(ensemble).values():
        needs[expert.unit].update(dict.fromkeys(expert.needs))
    tables, keys = defaultdict(list), defaultdict(list)
    source = Capture(str(capture))
    with TemporaryDirectory(prefix="aegis-") as scratch:
        run = Run(Path(scratch), frozenset(ensemble.plan.wanted), lambda *_: None, lambda _: None)
        extraction = Extraction(ensemble.plan, run)
        for packets in decode([source]):
            columns = extraction.extract(packets)
            for unit, names in needs.items():
                if unit == PACKET:
                    tables[unit].append(as_frame(columns, names, packets))
                else:
                    keys[unit].append(columns[unit])
        extraction.finish()
        for unit, table in extraction.closed().items():
            if unit in needs:
                tables[unit].append(table[list(needs[unit])])
    if source.packets != len(labels):
        raise AegisError(f"{capture}: {source.packets} frames, but {len(labels)} labels")

    truth = pd.Series(labels, pd.RangeIndex(1, len(labels) + 1))
    found = {}
    for unit, parts in tables.items():
        rows, by_row = pd.concat(parts), truth
        if unit != PACKET:
            tally = pd.DataFrame({"key": np.concatenate(keys[unit]), "label": truth}).value_counts()
            by_row = tally.reset_index().drop_duplicates("key").set_index("key")["label"]
        found[unit] = rows, by_row[rows.index]
    return found


def fit(ensemble: Ensemble, unit: str, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
    for name, expert in learners(ensemble).items():
        if expert.unit == unit:
            with blaming(f"expert '{name}'"):
                expert.fit(rows[list(expert.needs)], labels)
