"""Ask experts about rows that are all at hand, as a table's are."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from aegis_core.errors import AegisError, blaming
from aegis_core.pipeline.alignment import line_up
from aegis_core.plugin.contracts import Columns, Expert, Opinions, Run
from aegis_core.plugin.opinion import PACKET, Opinion, in_order
from aegis_core.plugin.votes import Answers, Votes
from aegis_core.profile.ensemble import Ensemble

Said = Mapping[str, Sequence[Opinion]]  # by expert


def checked(expert: Expert, said: Opinions) -> Iterator[Opinion]:
    """What an expert returned, held to its contract, and each with its unit."""
    single = isinstance(said, Opinion | pd.DataFrame | pd.Series)
    opinions: Any = [said] if single else () if said is None else said
    for opinion in opinions:
        if not isinstance(opinion, Opinion):
            raise AegisError(f"it returned {type(said).__name__}, not an Opinion")
        if expert.classes and (others := set(opinion.classes) - set(in_order(expert.classes))):
            raise AegisError(f"it gave classes that it does not declare: {sorted(others)}")
        unit = opinion.unit or expert.unit
        if unit != PACKET and not opinion.index.is_unique:
            raise AegisError(f"one opinion names the same '{unit}' twice")
        yield replace(opinion, unit=unit) if opinion.unit != unit else opinion


def consult(name: str, expert: Expert, rows: pd.DataFrame) -> list[Opinion]:
    if not len(rows):
        return []
    with blaming(f"expert '{name}'"), TemporaryDirectory() as scratch, closing(expert):
        expert.start(Run.unheard(Path(scratch)))
        return [*checked(expert, expert.judge(rows)), *checked(expert, expert.finish())]


def count_votes(ensemble: Ensemble, said: Said, rows: int, keys: Columns) -> Votes:
    """On rows 1 to `rows`."""
    uses = ensemble.profile.experts
    classes = in_order(
        uses[name].classes.get(label, label)
        for name, expert in ensemble.experts.items()
        for source in (expert, *said.get(name, ()))
        for label in getattr(source, "classes", ())
    )
    answers = {
        name: [Answers(opinion, classes, use.classes) for opinion in said.get(name, ())]
        for name, use in uses.items()
    }
    return line_up(answers, classes, 1, rows, keys)


def rows_for(ensemble: Ensemble, name: str, table: pd.DataFrame, source: object) -> pd.DataFrame:
    """A table as this expert takes it."""
    from aegis_core.tables import select_columns

    if ensemble.encoding and name in ensemble.encoded:
        return ensemble.encoding.apply(ensemble.encoding.from_table(table, source))
    return select_columns(table, ensemble.experts[name].needs, source)


def vote_on_table(ensemble: Ensemble, table: pd.DataFrame, source: object) -> Votes:
    table = table.set_axis(pd.RangeIndex(1, len(table) + 1))
    said: dict[str, list[Opinion]] = {}

    @cache
    def encoded() -> pd.DataFrame:
        return rows_for(ensemble, min(ensemble.encoded), table, source)

    def so_far() -> Votes:
        return count_votes(ensemble, said, len(table), {})

    for name, expert in ensemble.experts.items():
        rows = encoded() if name in ensemble.encoded else rows_for(ensemble, name, table, source)
        with blaming("the gate"):
            asked = ensemble.gate.ask(name, so_far)
        opinions = consult(name, expert, rows if asked is None else rows[asked])
        # Whatever the expert's unit is in a capture, here each row stands alone.
        said[name] = [replace(opinion, unit=PACKET) for opinion in opinions]
    return so_far()
