"""Gate the spooled batches, and gather the flagged packets into incidents.

It takes two passes, because an incident's number, and the verdict on a fragment, may depend on
packets that come later.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.incidents.grouping import Grouper
from aegis_core.incidents.incident import Cause, Incident
from aegis_core.incidents.parties import name_parties
from aegis_core.kernels import Records
from aegis_core.pipeline.gating import decide
from aegis_core.pipeline.judging import Panel
from aegis_core.pipeline.spool import Shelf, Spool
from aegis_core.plugin.contracts import Columns
from aegis_core.plugin.opinion import Finding
from aegis_core.plugin.votes import NO_LABEL, Votes
from aegis_core.profile.ensemble import Ensemble
from aegis_core.profile.schema import Label

VERDICT = np.dtype([("label", "i2"), ("by", "i2"), ("confidence", "f4"), ("incident", "i4")])
Rows = NDArray[np.int64]


@dataclass
class Batch:
    """One batch on the spool. Each part is fetched only by whoever needs it."""

    first_row: int
    count: int
    frames: Callable[[], Records]
    keys: Callable[[], Columns]  # the group columns, `blind` and `repeat_of`
    parties: Callable[[], Columns]  # `ends`, and the context columns
    verdicts: Callable[[], Records] | None = None
    accused: Callable[[], Columns] | None = None


class Court:
    def __init__(self, ensemble: Ensemble, panel: Panel, spool: Spool, batches: Sequence[Batch]):
        self.classes = panel.classes
        self.causes: list[Cause] = []
        self.incidents: dict[int, Incident] = {}  # by provisional number
        self._gate = ensemble.gate
        self._panel = panel
        self._spool = spool
        self._batches = batches
        self._starts = np.array([batch.first_row for batch in batches], np.int64)
        self._cause_numbers: dict[tuple[str, Finding], int] = {}
        self._evidence: dict[tuple[int, int], dict[str, Any]] = {}
        styles = [ensemble.profile.labels.get(label, Label()) for label in self.classes]
        self.grouper = Grouper([style.crowd for style in styles])
        self._fewest = np.array([style.fewest for style in styles])

    def rule(self, pieces: Shelf[Rows]) -> Iterator[tuple[Batch, Records, Records]]:
        """Each batch with its frames and final verdicts."""
        for batch in self._batches:
            self._gate_batch(batch)
        merged = self.grouper.merged()
        for batch in self._batches:
            assert batch.verdicts
            frames, verdicts = batch.frames(), batch.verdicts()
            for pairs in pieces.about(batch.first_row, batch.first_row + batch.count - 1):
                rows = pairs[:, 0] - batch.first_row
                here = np.flatnonzero((rows >= 0) & (rows < batch.count))
                here = here[verdicts["incident"][rows[here]] == 0]
                self._inherit(batch, verdicts, rows[here], pairs[here, 1])
            if verdicts["incident"].any():
                self._record(batch, frames, verdicts, merged)
            yield batch, frames, verdicts
        for (number, cause), facts in self._evidence.items():
            if merged[number]:
                self.incidents[merged[number]].evidence.setdefault(cause, facts)

    def _gate_batch(self, batch: Batch) -> None:
        keys = batch.keys()
        votes = self._panel.votes(batch.first_row, batch.count, keys)
        verdicts = self._decide(votes, keys["blind"])
        flagged = verdicts["label"] > 0

        # A copy of a packet, seen on another hop, shares the verdict of an accused original.
        copies = np.flatnonzero(keys.get("repeat_of", ()))
        originals = keys["repeat_of"][copies] if len(copies) else copies
        flagged[copies[self._look_up(batch, verdicts, originals)["label"] > 0]] = False
        if flagged.any():
            self._accuse(batch, votes, verdicts, np.flatnonzero(flagged))
        self._inherit(batch, verdicts, copies, originals)
        batch.verdicts = self._spool.put(verdicts)

    def _decide(self, votes: Votes, blind: NDArray[np.uint8]) -> Records:
        verdicts = np.zeros(votes.rows, VERDICT)
        decision = decide(self._gate, votes)
        for field in ("label", "by", "confidence"):
            verdicts[field] = getattr(decision, field)
        verdicts[(decision.label <= 0) & (blind != 0)] = (NO_LABEL, -1, np.nan, 0)
        return verdicts

    def _accuse(self, batch: Batch, votes: Votes, verdicts: Records, rows: Rows) -> None:
        causes = self._find_causes(votes, verdicts[rows], rows)
        findings = [cause.finding for cause in self.causes]
        accused = {name: column[rows] for name, column in batch.parties().items()}
        outer = np.array([finding.outer for finding in findings])[causes]
        reverse = np.array([finding.reverse for finding in findings])[causes]
        disguised = name_parties(accused["ends"], accused, outer, reverse)
        clocks = batch.frames()["clock"][rows]
        labels = verdicts["label"][rows]
        # A named rule or check stands on one packet. A model's stray packets are noise.
        named = np.array([bool(finding.check or finding.reason) for finding in findings])[causes]
        fewest = np.where(named, 1, self._fewest[labels])
        numbers = self.grouper.assign(labels, clocks, accused["ends"], fewest)
        verdicts["incident"][rows] = numbers
        accused.update(
            row=rows, cause=causes, disguised=disguised, confidence=verdicts["confidence"][rows]
        )
        batch.accused = self._spool.put(accused)
        for place in np.sort(np.unique(numbers << 32 | causes, return_index=True)[1]).tolist():
            key = int(numbers[place]), int(causes[place])
            if key not in self._evidence:
                self._evidence[key] = votes[self.causes[key[1]].expert].evidence(rows[place])

    def _find_causes(self, votes: Votes, verdicts: Records, rows: Rows) -> Rows:
        causes = np.empty(len(rows), np.int64)
        names = list(votes.experts)
        for _, places in _by_first_appearance(
            verdicts["by"] * len(self.classes) + verdicts["label"]
        ):
            name, label = names[verdicts["by"][places[0]]], verdicts["label"][places[0]]
            causes[places] = self._cause(name, Finding(self.classes[label]))
            agreed = places[votes[name].label[rows[places]] == label]
            for finding, among in votes[name].findings(rows[agreed]):
                causes[agreed[among]] = self._cause(name, finding)
        return causes

    def _cause(self, expert: str, finding: Finding) -> int:
        number = self._cause_numbers.setdefault((expert, finding), len(self.causes))
        if number == len(self.causes):
            self.causes.append(Cause(expert, finding))
        return number

    def _look_up(self, batch: Batch, verdicts: Records, rows: Rows) -> Records:
        """The verdicts on rows of this batch, or of any other that has been gated."""
        found = np.zeros(len(rows), VERDICT)
        homes = self._starts.searchsorted(rows, "right") - 1
        for number in np.unique(homes).tolist():
            home, here = self._batches[number], homes == number
            source = home.verdicts() if home.verdicts else verdicts
            found[here] = source[rows[here] - home.first_row]
        return found

    def _inherit(self, batch: Batch, verdicts: Records, rows: Rows, leaders: Rows) -> None:
        """Accusations pass from `leaders` to `rows`; so does any verdict, to an unjudged row."""
        theirs, own = self._look_up(batch, verdicts, leaders), verdicts[rows]
        taken = (theirs["label"] > 0) | (own["label"] < 0)
        verdicts[rows[taken]] = theirs[taken]

    def _record(self, batch: Batch, frames: Records, verdicts: Records, merged: Rows) -> None:
        numbers = merged[verdicts["incident"]]
        dismissed = (numbers == 0) & (verdicts["incident"] > 0)
        verdicts["label"][dismissed] = verdicts["incident"][dismissed] = 0
        verdicts["confidence"][dismissed] = 0.5
        flagged = np.flatnonzero(numbers)
        for number, places in _by_first_appearance(numbers[flagged]):
            rows = flagged[places]
            if number not in self.incidents:
                label = self.classes[verdicts["label"][rows[0]]]
                self.incidents[number] = Incident(len(self.incidents) + 1, label)
            self.incidents[number].count(frames[rows])
            verdicts["incident"][rows] = self.incidents[number].number
        if batch.accused:
            accused = batch.accused()
            for number, places in _by_first_appearance(numbers[accused["row"]]):
                if number:
                    own = {name: column[places] for name, column in accused.items()}
                    self.incidents[number].accuse(own)


def _by_first_appearance(values: NDArray[Any]) -> Iterator[tuple[int, Rows]]:
    codes, distinct = pd.factorize(values)
    order = np.argsort(codes, kind="stable")
    yield from zip(
        distinct.tolist(), np.split(order, np.bincount(codes).cumsum()[:-1]), strict=False
    )
