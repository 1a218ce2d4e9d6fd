"""Ask the experts, keep what they say, and line it up with the packets afterwards."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import Packets
from aegis_core.errors import AegisError, blaming
from aegis_core.pipeline.extraction import as_frame
from aegis_core.pipeline.spool import Shelf, Spool
from aegis_core.plugin.contracts import Columns, Opinions, Run
from aegis_core.plugin.opinion import BENIGN, PACKET, Opinion
from aegis_core.plugin.votes import Answers, Vote, Votes
from aegis_core.profile.ensemble import Ensemble


class Panel:
    """The experts of an ensemble, for the length of one capture."""

    def __init__(self, ensemble: Ensemble, run: Run, spool: Spool, stack: ExitStack) -> None:
        self._ensemble = ensemble
        self._experts = ensemble.experts
        self._uses = ensemble.profile.experts
        self._shelves: dict[tuple[str, str], Shelf[Opinion]] = defaultdict(partial(Shelf, spool))
        self._labels: set[str] = set()
        self._last_row = 0
        self.group_columns = {
            column
            for expert in self._experts.values()
            for column in ([expert.unit] if expert.unit != PACKET else expert.needs * expert.late)
        }
        for name, expert in self._experts.items():
            self._declare(name, expert.classes)
            stack.callback(blaming(f"expert '{name}'")(expert.close))
            with blaming(f"expert '{name}'"):
                expert.start(run)

    @property
    def classes(self) -> tuple[str, ...]:
        return (BENIGN, *sorted(self._labels - {BENIGN}))

    def judge_packets(self, packets: Packets, columns: Columns) -> None:
        self._last_row = packets.first_row + packets.size - 1
        prompt: dict[str, list[Opinion]] = {}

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
                    self._keep(name, expert.judge(table[list(expert.needs or table)]))

    def advance(self, clock: int) -> None:
        for name, expert in self._experts.items():
            with blaming(f"expert '{name}'"):
                self._keep(name, expert.advance(clock))

    def finish(self) -> None:
        for name, expert in self._experts.items():
            with blaming(f"expert '{name}'"):
                self._keep(name, expert.finish())

    def votes(self, first_row: int, count: int, keys: Columns) -> Votes:
        """Call once for each batch, in order, after `finish`."""
        answers: dict[str, list[Answers]] = defaultdict(list)
        for name, unit in sorted(self._shelves):
            prepare = partial(self._answers, name)
            answers[name] += self._shelves[name, unit].about(
                first_row, first_row + count - 1, prepare
            )
        return self._line_up(first_row, count, answers, keys)

    def _declare(self, name: str, classes: tuple[str, ...]) -> None:
        self._labels.update(self._uses[name].classes.get(label, label) for label in classes)

    def _keep(self, name: str, said: Opinions) -> list[Opinion]:
        """Shelve the opinions. Those given at once are also returned."""
        expert, kept = self._experts[name], []
        single = isinstance(said, Opinion | pd.DataFrame | pd.Series)
        opinions: Any = [said] if single else () if said is None else said
        for opinion in opinions:
            if not isinstance(opinion, Opinion):
                raise AegisError(f"it returned {type(said).__name__}, not an Opinion")
            if expert.classes and (others := set(opinion.classes) - {BENIGN, *expert.classes}):
                raise AegisError(f"it gave classes that it does not declare: {sorted(others)}")
            self._declare(name, opinion.classes)
            if not len(opinion.index):
                continue
            unit = opinion.unit or expert.unit
            first, last = int(opinion.index.min()), int(opinion.index.max())
            if unit != PACKET and unit not in self.group_columns:
                raise AegisError(f"to speak about '{unit}', it must be `late` and need that column")
            if unit != PACKET and not opinion.index.is_unique:
                raise AegisError(f"one opinion names the same '{unit}' twice")
            if first < 1 or last > self._last_row:
                raise AegisError("it gave an opinion on a row that it was not shown")
            opinion = replace(opinion, unit=unit)
            self._shelves[name, unit].put(
                opinion, first, last if unit == PACKET else self._last_row
            )
            if not expert.late:
                kept.append(opinion)
        return kept

    def _answers(self, name: str, opinion: Opinion) -> Answers:
        return Answers(opinion, self.classes, self._uses[name].classes)

    def _line_up(
        self, first_row: int, count: int, answers: Mapping[str, list[Answers]], keys: Columns
    ) -> Votes:
        classes = self.classes
        votes = {name: Vote(count, len(classes)) for name in self._uses}
        for name, vote in votes.items():
            for each in answers.get(name, ()):
                index, unit = each.opinion.index, each.opinion.unit
                if unit == PACKET:
                    rows = index.to_numpy() - first_row
                    positions = np.flatnonzero((rows >= 0) & (rows < count))
                    vote.add(each, rows[positions], positions)
                else:
                    positions = index.get_indexer(keys[str(unit)])
                    rows = np.flatnonzero(positions >= 0)
                    vote.add(each, rows, positions[rows])
        return Votes(classes, votes, count)
