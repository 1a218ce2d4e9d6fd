"""`aegis score` on tables of flows."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture.records import FRAME, NO_TIME
from aegis_core.errors import AegisError
from aegis_core.model import Model
from aegis_core.pipeline.batches import VERDICT
from aegis_core.pipeline.consulting import vote_on_table
from aegis_core.pipeline.gating import decide
from aegis_core.pipeline.session import Judged
from aegis_core.pipeline.tally import Account, Tally
from aegis_core.profile.ensemble import Ensemble
from aegis_core.tables import Reading, Source, as_sources, is_table, load_table


def tables_among(inputs: Any) -> list[Source]:
    """All of the inputs, or none."""
    sources = as_sources(inputs)
    others = [each for each in sources if not (isinstance(each, pd.DataFrame) or is_table(each))]
    if 0 < len(others) < len(sources):
        raise AegisError(f"{others[0]}: score captures and tables in separate runs")
    return [] if others else sources


class TableScoring:
    def __init__(self, sources: list[Source], model: str | Path | None) -> None:
        encoding = Model(model).manifest.encoding if model else None
        self._text = encoding.text if encoding else []
        self._first, self._rest = load_table(sources[0], self._text), sources[1:]
        self.first = self._first.table

    def run(self, ensemble: Ensemble, add: Callable[[Judged], None]) -> Account:
        account = Account()
        add(_judge(ensemble, self._first, account))
        for source in self._rest:
            add(_judge(ensemble, load_table(source, self._text), account))
        return account


def hash_of(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return {"sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _judge(ensemble: Ensemble, reading: Reading, account: Account) -> Judged:
    table, name = reading.table, reading.name
    votes = vote_on_table(ensemble, table, name)
    decision = decide(ensemble.gate, votes)
    frames, verdicts = np.zeros(len(table), FRAME), np.zeros(len(table), VERDICT)
    frames["time"] = NO_TIME
    for field in ("label", "by", "confidence"):
        verdicts[field] = getattr(decision, field)

    tally = Tally()
    tally.add(votes.classes, frames, verdicts)
    account.add(name, tally, {})
    told = {"name": name, "packets": 0, "rows": len(table), "truncated": False}
    account.inputs.append(told | (hash_of(Path(name)) if Path(name).is_file() else {}))
    account.warnings += reading.warnings()
    if ensemble.encoding:
        account.warnings += ensemble.encoding.warnings(table, name)
    return Judged([name], votes.classes, list(votes.experts), frames, verdicts, [])
