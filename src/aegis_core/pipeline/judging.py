"""Ask the experts, keep what they say, and line it up with the packets afterwards."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.capture import Packets
from aegis_core.errors import AegisError, blaming
from aegis_core.pipeline.alignment import line_up, roll_up
from aegis_core.pipeline.consulting import checked
from aegis_core.pipeline.extraction import as_frame
from aegis_core.pipeline.spool import Shelf, Spool
from aegis_core.plugin.contracts import Columns, Opinions, Run
from aegis_core.plugin.opinion import BENIGN, FLOW, PACKET, REPLY, UNKNOWN, Opinion, in_order
from aegis_core.plugin.votes import Answers, Votes
from aegis_core.profile.ensemble import Ensemble


class Panel:
    """The experts of an ensemble, for the length of one capture."""

    def __init__(self, ensemble: Ensemble, run: Run, spool: Spool, stack: ExitStack) -> None:
        self._ensemble = ensemble
        self._experts = ensemble.experts
        self._uses = ensemble.profile.experts
        self._shelves: dict[tuple[str, str], Shelf[Opinion]] = defaultdict(partial(Shelf, spool))
        self._labels: set[str] = set()
        self._last_row = self._settled = 0
        self._run = run
        self._hunches: dict[str, list[Answers]] = {}
        self.group_columns = {
            column
            for expert in self._experts.values()
            for column in ([expert.unit] if expert.unit != PACKET else expert.needs * expert.late)
        }
        if ensemble.unit == FLOW:
            self.group_columns |= {FLOW, REPLY}
        self._spool = spool
        self._flows: dict[int, Callable[[], tuple[Any, Any]]] = {}  # by a batch's first row
        for name, expert in self._experts.items():
            self._declare(name, expert.classes)
            stack.callback(blaming(f"expert '{name}'")(expert.close))
            with blaming(f"expert '{name}'"):
                expert.start(run)

    @property
    def classes(self) -> tuple[str, ...]:
        return in_order(self._labels)

    def judge_packets(self, packets: Packets, columns: Columns) -> None:
        self._last_row = packets.first_row + packets.size - 1
        prompt: dict[str, list[Opinion]] = {}
        if self._ensemble.unit == FLOW:
            self._flows[packets.first_row] = self._spool.put((columns[FLOW], columns[REPLY]))

        def earlier() -> Votes:
            answers = {
                name: [self._answers(name, o) for o in said] for name, said in prompt.items()
            }
            return self._line_up(packets.first_row, packets.size, answers, {})

        for name, expert in self._experts.items():
            if expert.unit != PACKET:
                continue
            rows = as_frame(columns, expert.needs, packets)
            with blaming("the gate"):
                asked = None if expert.late else self._ensemble.gate.ask(name, earlier)
            if asked is not None:
                rows = rows[asked]
            with blaming(f"expert '{name}'"):
                expert.watch(packets)
                opinions = self._keep(name, expert.judge(rows)) if len(rows) else []
            if not expert.late:
                prompt[name] = opinions

    def judge_groups(self, tables: Mapping[str, pd.DataFrame]) -> None:
        for name, expert in self._experts.items():
            if (table := tables.get(expert.unit)) is not None:
                with blaming(f"expert '{name}'"):
                    self._keep(name, expert.judge(self._ensemble.shown(name, table)))

    def advance(self, clock: int) -> None:
        for name, expert in self._experts.items():
            with blaming(f"expert '{name}'"):
                self._keep(name, expert.advance(clock))

    def finish(self) -> None:
        for name, expert in self._experts.items():
            with blaming(f"expert '{name}'"):
                self._keep(name, expert.finish())

    def votes(self, first_row: int, count: int, keys: Columns) -> Votes:
        """On one batch. Ask about batches in order."""
        answers = defaultdict(list, {name: [*said] for name, said in self._hunches.items()})
        for name, unit in sorted(self._shelves):
            prepare = partial(self._answers, name)
            answers[name] += self._shelves[name, unit].about(
                first_row, first_row + count - 1, prepare
            )
        return self._line_up(first_row, count, answers, keys)

    @contextmanager
    def supposing(self, pending: Mapping[str, pd.DataFrame]) -> Iterator[None]:
        """Meanwhile, `votes` counts what the experts would say of groups that are still open."""
        said = {}
        for name, expert in self._experts.items():
            can_accuse = not expert.classes or set(expert.classes) - {BENIGN, UNKNOWN}
            if expert.unit in pending and can_accuse and not expert.late:
                with blaming(f"expert '{name}'"):
                    rows = self._ensemble.shown(name, pending[expert.unit])
                    said[name] = list(checked(expert, expert.judge(rows)))
                for opinion in said[name]:
                    self._declare(name, opinion.classes)
        self.release(self._settled)  # there may be new classes
        self._hunches = {n: [self._answers(n, each) for each in own] for n, own in said.items()}
        try:
            yield
        finally:
            self._hunches = {}

    def release(self, row: int) -> None:
        """The verdicts before this row are final."""
        self._settled = row
        self._flows = {start: kept for start, kept in self._flows.items() if start >= row}
        for shelf in self._shelves.values():
            shelf.release(row)

    def opinions(self, name: str) -> list[Opinion]:
        """All that an expert said. Call it instead of `votes`."""
        shelves = (shelf for (expert, _), shelf in self._shelves.items() if expert == name)
        return [opinion for shelf in shelves for opinion in shelf.about(1, self._last_row)]

    def _declare(self, name: str, classes: tuple[str, ...]) -> None:
        self._labels.update(self._uses[name].classes.get(label, label) for label in classes)

    def _keep(self, name: str, said: Opinions) -> list[Opinion]:
        """Shelve the opinions. Those given at once are also returned."""
        expert, kept = self._experts[name], []
        for opinion in checked(expert, said):
            self._declare(name, opinion.classes)
            if not len(opinion.index):
                continue
            if opinion.unit != PACKET and opinion.unit not in self.group_columns:
                raise AegisError(
                    f"to speak about '{opinion.unit}', it must be `late` and need that column"
                )
            if opinion.index.min() < 1 or opinion.index.max() > self._last_row:
                raise AegisError("it gave an opinion on a row that it was not shown")
            self._shelve(name, opinion)
            if opinion.index.min() < self._settled:
                self._run.skipped(f"some opinions of '{name}'", "they came after the verdict")
            elif self._flows and opinion.unit == PACKET:
                self._shelve(name, roll_up(opinion, self._flows_of))
            if not expert.late:
                kept.append(opinion)
        return kept

    def _shelve(self, name: str, opinion: Opinion | None) -> None:
        if opinion:
            last = int(opinion.index.max()) if opinion.unit == PACKET else self._last_row
            self._shelves[name, str(opinion.unit)].put(opinion, int(opinion.index.min()), last)

    def _flows_of(self, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        flows, replies = np.zeros(len(rows), np.int64), np.zeros(len(rows), bool)
        starts = np.array(list(self._flows))
        homes = starts[starts.searchsorted(rows, "right") - 1]
        for start in np.unique(homes).tolist():
            here, (flow, reply) = homes == start, self._flows[start]()
            flows[here], replies[here] = flow[rows[here] - start], reply[rows[here] - start]
        return flows, replies

    def _line_up(
        self, first_row: int, count: int, answers: Mapping[str, list[Answers]], keys: Columns
    ) -> Votes:
        everyone = {name: answers.get(name, ()) for name in self._uses}
        return line_up(everyone, self.classes, first_row, count, keys)

    def _answers(self, name: str, opinion: Opinion) -> Answers:
        return Answers(opinion, self.classes, self._uses[name].classes)
