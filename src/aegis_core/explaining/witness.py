"""Keep what the extractors, the experts and the gate make of one packet."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import Packets
from aegis_core.errors import AegisError, blaming
from aegis_core.pipeline.batches import home_of
from aegis_core.pipeline.extraction import as_frame
from aegis_core.pipeline.gating import decide
from aegis_core.pipeline.session import Session
from aegis_core.pipeline.verdicts import opinions_on
from aegis_core.plugin.contracts import Columns
from aegis_core.plugin.opinion import PACKET
from aegis_core.plugin.votes import Votes
from aegis_core.profile.ensemble import Ensemble


class Witness(Session):
    def __init__(
        self,
        ensemble: Ensemble,
        captures: Sequence[str],
        stack: ExitStack,
        capture: int,
        frame: int,
    ) -> None:
        super().__init__(ensemble, captures, stack)
        self._wanted, self._row = (capture, frame), 0
        self._rows: dict[str, pd.DataFrame] = {}  # one for each unit
        self._recent: list[dict[str, pd.DataFrame]] = []

    def feed(self, packets: Packets) -> Columns:
        columns, frames = super().feed(packets), packets.frames
        here = (frames["capture"] == self._wanted[0]) & (frames["number"] == self._wanted[1])
        if here.any():
            self._row = packets.first_row + int(here.argmax())
            self._rows[PACKET] = as_frame(columns, columns, packets).loc[[self._row]]
        self._find_groups()
        return columns

    def testify(self) -> dict[str, Any]:
        self._hear_out()
        self._find_groups()
        if not (batch := home_of(self._batches, self._row)):
            raise AegisError(f"{self._captures[self._wanted[0]]}: the frame is not there")
        votes = self._panel.votes(batch.first_row, batch.count, batch.keys())
        shown = {
            name: self._ensemble.shown(name, self._rows[expert.unit])
            for name, expert in self._ensemble.experts.items()
            if expert.unit in self._rows
        }
        seen = reasoning(self._ensemble, votes.take(np.array([self._row - batch.first_row])), shown)
        for facts in (opinion["facts"] for opinion in seen["opinions"]):
            if (basis := facts.get("basis")) and (home := home_of(self._batches, basis)):
                frame = home.frames()[basis - home.first_row]
                facts["rests_on"] = f"frame {frame['number']} of {self._captures[frame['capture']]}"
        features = {unit: rows.to_dict("records")[0] for unit, rows in self._rows.items()}
        return {**seen, "features": features}

    def _judge_closed(self) -> None:
        self._recent.append(closed := self._extraction.closed())
        self._panel.judge_groups(closed)

    def _find_groups(self) -> None:
        for unit, groups in (pair for closed in self._recent for pair in closed.items()):
            if self._row and (key := self._rows[PACKET][unit].iloc[0]) in groups.index:
                self._rows[unit] = groups.loc[[key]]
        self._recent.clear()


def reasoning(
    ensemble: Ensemble, votes: Votes, shown: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    """`votes` is on one row, and `shown` has that row as each expert takes it."""
    opinions = opinions_on(votes, 0)
    for told in opinions:
        name = told["expert"]
        finding = next((each for each, _ in votes[name].findings(np.array([0]))), None)
        with blaming(f"expert '{name}'"):
            why = ensemble.experts[name].explain(shown[name]) if name in shown else None
        told["reason"] = finding.reason if finding else ensemble.absent.get(name, "")
        told["facts"] = votes[name].evidence(0) if finding else {}
        told["explanation"] = {} if why is None else why.to_dict("records")[0]

    decision = decide(ensemble.gate, votes)
    label, by = int(decision.label[0]), int(decision.by[0])
    with blaming("the gate"):
        reason = ensemble.gate.explain(votes, decision) if by >= 0 else "no expert had an opinion"
    gate = {
        "use": ensemble.profile.gate.use,
        "label": votes.classes[label] if label >= 0 else "unknown",
        "decided_by": list(votes.experts)[by] if by >= 0 else None,
        "reason": reason,
    }
    return {"opinions": opinions, "gate": gate}
