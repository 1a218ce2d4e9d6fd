"""Drive each kind of plugin as the host does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import Capture, Packets, decode
from aegis_core.capture.decoder import no_packets
from aegis_core.data_quality.panel import checked_measurement
from aegis_core.errors import AegisError
from aegis_core.pipeline.consulting import checked
from aegis_core.pipeline.extraction import Extraction, as_frame
from aegis_core.pipeline.gating import decide
from aegis_core.plugin.contracts import Columns, Run
from aegis_core.plugin.indicator import Dataset
from aegis_core.plugin.opinion import BENIGN, PACKET, TRUE_LABEL, Opinion
from aegis_core.plugin.votes import Votes
from aegis_core.profile import wiring
from aegis_core.profile.builder import Builder
from aegis_core.profile.columns import ColumnPlan
from aegis_core.profile.loading import Draft
from aegis_core.profile.schema import ExpertUse
from aegis_core.testing.samples import ROWS, sample_capture, sample_table

Output = list[pd.DataFrame]


class Inapplicable(AegisError):
    pass


class Bench(ABC):
    rows = ROWS

    def __init__(self, make: Callable[[], Any], scratch: Path) -> None:
        self._make, self._scratch, self._changed = make, scratch, False

    @abstractmethod
    def _drive(self, plugin: Any, batch_size: int, rows: int) -> Output:
        """It also notes in `_changed` whether the plugin wrote to its input."""

    def output(self, plugin: Any = None, batch_size: int = ROWS, rows: int = ROWS) -> Output:
        return self._drive(plugin or self._plugin, batch_size, rows)

    def ready(self) -> Any:
        """A new one, taught if it learns."""
        return self._make()

    def try_declared_columns(self) -> None:
        self.output()

    def try_nothing(self) -> None:
        self.output(rows=0)

    def validate(self) -> None:
        self.output()

    def changes_input(self) -> bool:
        self.output()
        return self._changed

    def reloaded(self) -> Any:
        if not getattr(self._plugin, "learns", False):
            raise Inapplicable("it learns nothing")
        self._plugin.save(folder := Path(mkdtemp(dir=self._scratch)))
        for path in (path for path in folder.rglob("*") if path.is_file()):
            if (data := path.read_bytes())[:1] == b"\x80" and data[-1:] == b".":
                raise AegisError(f"{path.name} is a pickle, which runs code when it is loaded")
        (copy := self._make()).load(folder)
        return copy

    @cached_property
    def _plugin(self) -> Any:
        return self.ready()


class _OnCaptures(Bench):
    def __init__(self, make: Callable[[], Any], scratch: Path) -> None:
        super().__init__(make, scratch)
        self._labels: dict[int, pd.Categorical[str]] = {}

    def _sample(self, rows: int) -> tuple[Path, "pd.Categorical[str]"]:
        path = self._scratch / f"{rows}.pcap"
        if rows not in self._labels:
            self._labels[rows] = pd.Categorical(sample_capture(path, rows))
        return path, self._labels[rows]

    def _plan(self) -> ColumnPlan:
        return Builder(Draft("check"), {}).plan

    def _batches(
        self, plan: ColumnPlan, batch_size: int, rows: int
    ) -> Iterator[tuple[Packets | None, Columns, dict[str, pd.DataFrame]]]:
        """Each batch with its columns and the groups that closed; then the groups left open."""
        path, labels = self._sample(rows)
        extraction = Extraction(plan, Run.unheard(self._scratch, plan.wanted))
        for packets in decode([Capture(str(path))], batch_size) if rows else [no_packets()]:
            before = [part.tobytes() for part in packets[1:]]
            truth = labels[packets.first_row - 1 :][: packets.size]
            yield packets, {**extraction.extract(packets), TRUE_LABEL: truth}, extraction.closed()
            self._changed |= before != [part.tobytes() for part in packets[1:]]
        extraction.finish()
        yield None, {}, extraction.closed()


class ExtractorBench(_OnCaptures):
    def _drive(self, plugin: Any, batch_size: int, rows: int) -> Output:
        (plan := self._plan()).need(plugin.needs)
        plan.extractors[type(plugin).__name__] = plugin
        plan.wanted.update(plugin.provides)
        parts: dict[str, Output] = {unit: [] for unit in (PACKET, *plugin.groups)}
        for packets, columns, closed in self._batches(plan, batch_size, rows):
            closed |= {PACKET: as_frame(columns, plugin.provides, packets)} if packets else {}
            for unit in parts.keys() & closed.keys():
                parts[unit].append(closed[unit].astype(object))
        return [pd.concat(own).sort_index().infer_objects() for own in parts.values() if own]

    def validate(self) -> None:
        raise Inapplicable("it gives none")


class ExpertBench(_OnCaptures):
    def ready(self) -> Any:
        if (expert := self._make()).learns:
            rows = pd.concat(self._shown(expert, self._connect(expert), ROWS, ROWS, watch=False))
            labels = pd.Series(self._sample(ROWS)[1].astype(str), range(1, ROWS + 1))
            lesson = rows.copy()
            expert.fit(lesson, labels[rows.index])
            self._changed |= not lesson.equals(rows)
        return expert

    def try_declared_columns(self) -> None:
        try:
            self.output()
        except KeyError as error:
            raise AegisError(f"it reads {error}, which is not among its `needs`") from None

    def _drive(self, plugin: Any, batch_size: int, rows: int) -> Output:
        plan, said = self._connect(plugin), list[Opinion]()
        with ExitStack() as stack:
            stack.callback(plugin.release)
            stack.enter_context(closing(plugin)).start(Run.unheard(self._scratch, plan.wanted))
            for shown in self._shown(plugin, plan, batch_size, rows):
                before = shown.copy()
                said += checked(plugin, plugin.judge(shown))
                self._changed |= not shown.equals(before)
            said += checked(plugin, plugin.finish())
        tables = [
            pd.DataFrame(each.table[each.choice[given]], each.index[given], list(each.classes))
            for each in said
            if (given := each.choice >= 0).any()
        ]
        whole = pd.concat(tables or [pd.DataFrame()]).fillna(0).groupby(level=0).max()
        return [whole.loc[:, whole.any()].sort_index(axis=1)]

    def _connect(self, expert: Any) -> ColumnPlan:
        reads = "gtp" if expert.learns and not expert.needs else None
        wiring.connect_to_captures(expert, ExpertUse(use="", reads=reads), plan := self._plan())
        return plan

    def _shown(
        self, expert: Any, plan: ColumnPlan, batch_size: int, rows: int, watch: bool = True
    ) -> Iterator[pd.DataFrame]:
        for packets, columns, closed in self._batches(plan, batch_size, rows):
            if expert.unit == PACKET and packets:
                if watch:
                    expert.watch(packets)
                yield as_frame(columns, expert.needs, packets)
            elif (groups := closed.get(expert.unit)) is not None:
                yield groups[list(expert.needs or groups)]


class GateBench(Bench):
    _CLASSES = (BENIGN, "flood", "scan")

    def ready(self) -> Any:
        if (gate := self._make()).learns:
            gate.fit(self._votes(gate), self._truth)
        return gate

    def try_declared_columns(self) -> None:
        """An optional expert may not have run."""
        votes = self._votes(self._plugin, silent="signatures")
        decide(self._plugin, votes)

    def validate(self) -> None:
        for table in self.output():
            sure = table["confidence"][table["label"] >= 0]
            if not sure.between(0, 1 + 1e-6).all():
                raise AegisError("its confidences must be from 0 to 1")

    def _drive(self, plugin: Any, batch_size: int, rows: int) -> Output:
        votes, parts = self._votes(plugin), []
        for start in range(0, rows or 1, batch_size):
            batch = votes.take(np.arange(start, min(start + batch_size, rows)))
            state = [
                array for each in batch.experts.values() for array in (each.label, each.confidence)
            ]
            before = [array.tobytes() for array in state]
            decision = replace(decide(plugin, batch), probabilities=None)
            parts.append(pd.DataFrame(asdict(decision)))
            self._changed |= before != [array.tobytes() for array in state]
        return [pd.concat(parts, ignore_index=True)]

    @cached_property
    def _truth(self) -> Any:
        return np.random.default_rng(0).integers(3, size=ROWS).astype(np.int16)

    def _votes(self, gate: Any, silent: str = "") -> Votes:
        dice, index = np.random.default_rng(1), pd.RangeIndex(1, ROWS + 1)
        opinions: dict[str, Opinion | None] = {}
        for name in dict.fromkeys(("catboost", "ncre", *gate.experts)):
            odds = dice.random((ROWS, 3)) + np.eye(3)[self._truth] * dice.random((ROWS, 1))
            odds[dice.random(ROWS) < 0.05] = np.nan
            table = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), index, list(self._CLASSES))
            opinions[name] = Opinion.from_probabilities(table)
        fired = pd.Series((self._truth == 2) & (dice.random(ROWS) < 0.5), index)
        opinions["signatures"] = None if silent else Opinion.flag(fired, "scan", 0.95)
        return Votes.from_opinions(opinions, index, self._CLASSES)


class IndicatorBench(Bench):
    def try_declared_columns(self) -> None:
        """A table may lack a label, or numbers."""
        table = sample_table()
        for data in (
            Dataset(table.drop(columns="label")),
            Dataset(table[["protocol", "label"]], "label"),
        ):
            checked_measurement(self._plugin.measure(data), ROWS)

    def _drive(self, plugin: Any, batch_size: int, rows: int) -> Output:
        if batch_size != ROWS:
            raise Inapplicable("it is given whole tables")
        data = Dataset(sample_table(rows), "label")
        found = checked_measurement(plugin.measure(data), rows)
        self._changed |= not data.table.equals(sample_table(rows))
        return [pd.DataFrame([[found.value, *(defect.message for defect in found.defects)]])]


BENCHES: dict[str, type[Bench]] = {
    "extractor": ExtractorBench,
    "expert": ExpertBench,
    "gate": GateBench,
    "indicator": IndicatorBench,
}
