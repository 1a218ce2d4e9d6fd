"""One pass over a capture, keeping all that fitting and testing on it will need."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from aegis_core.capture import Capture, decode
from aegis_core.pipeline.extraction import Extraction, as_frame
from aegis_core.pipeline.judging import Panel
from aegis_core.pipeline.spool import Spool
from aegis_core.plugin.contracts import Columns, Run
from aegis_core.plugin.opinion import FLOW, PACKET, REPLY, TRUE_LABEL, Opinion
from aegis_core.profile.ensemble import Ensemble, NoGate


@dataclass
class Survey:
    packets: dict[str, "pd.Series[float]"] = field(default_factory=dict)  # columns
    groups: dict[str, pd.DataFrame] = field(default_factory=dict)  # by unit
    opinions: dict[str, list[Opinion]] = field(default_factory=dict)  # by expert

    def columns(self, names: Collection[str]) -> Columns:
        return {name: self.packets[name].to_numpy() for name in names if name in self.packets}


def key_columns(ensemble: Ensemble) -> set[str]:
    """The columns that tie opinions about groups to packets."""
    groups = {group for each in ensemble.plan.extractors.values() for group in each.groups}
    return groups & ensemble.plan.wanted | ({FLOW, REPLY} if ensemble.unit == FLOW else set())


def survey(
    ensemble: Ensemble, capture: str, truth: pd.Categorical, asked: Collection[str]
) -> Survey:
    """The rows that the learners would be shown, and the opinions of the experts in `asked`."""
    learners = [ensemble.experts[name] for name in ensemble.blanks]
    kept = key_columns(ensemble).union(*(each.needs for each in learners if each.unit == PACKET))
    parts, tables = [], defaultdict(list)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="aegis-")))
        run = Run.unheard(scratch, ensemble.plan.wanted)
        experts = {name: ensemble.experts[name] for name in asked}
        spool = stack.enter_context(closing(Spool()))
        panel = Panel(replace(ensemble, experts=experts, gate=NoGate()), run, spool, stack)
        extraction = Extraction(ensemble.plan, run)

        def close_groups() -> None:
            panel.judge_groups(closed := extraction.closed())
            for unit in {each.unit for each in learners} & {*closed}:
                tables[unit].append(closed[unit])

        for packets in stack.enter_context(closing(decode([Capture(capture)]))):
            first = packets.first_row - 1
            columns = {
                **extraction.extract(packets),
                TRUE_LABEL: truth[first : first + packets.size],
            }
            panel.judge_packets(packets, columns)
            parts.append(as_frame(columns, sorted(kept), packets))
            close_groups()
        extraction.finish()
        close_groups()
        panel.finish()
        opinions = {
            name: [replace(each, evidence=None) for each in panel.opinions(name)] for name in asked
        }
    return Survey(
        {str(name): column for name, column in _stack(parts).items()} if parts else {},
        {unit: _stack(pieces) for unit, pieces in tables.items()},
        opinions,
    )


def _stack(parts: list[pd.DataFrame]) -> pd.DataFrame:
    whole = pd.concat(parts)
    return whole if np.all(np.diff(whole.index) > 0) else whole.sort_index()
