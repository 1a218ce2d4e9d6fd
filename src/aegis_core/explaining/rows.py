"""Explain one row of a table."""

from contextlib import closing
from typing import Any

from aegis_core.commands.score_tables import TableScoring, hash_of
from aegis_core.explaining.record import Record
from aegis_core.explaining.witness import reasoning
from aegis_core.pipeline.consulting import rows_for, vote_on_table


def explain_row(record: Record, row: int) -> dict[str, Any]:
    name = record.only_capture()
    verdict, path = record.verdict(name, row, "row"), record.path(name)
    record.verify(name, hash_of(path))
    whole = TableScoring([path], record.model).first
    table = whole[row - 1 : row]
    with closing(record.assemble(whole)) as ensemble:
        shown = {each: rows_for(ensemble, each, table, name) for each in ensemble.experts}
        seen = reasoning(ensemble, vote_on_table(ensemble, table, name), shown)
    record.compare(ensemble)
    features = {"row": table.to_dict("records")[0]}
    return {"capture": name, "row": row, "verdict": verdict, **seen, "features": features}
