"""Gate a batch, and say who is accused of what in it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.incidents.docket import Docket, by_first_appearance, rows_of
from aegis_core.incidents.incident import Cause, Sighting
from aegis_core.incidents.parties import ENDS, flow_of, name_parties
from aegis_core.incidents.suppressing import match, suppressions_of
from aegis_core.kernels import Records
from aegis_core.pipeline.batches import VERDICT, Batch, Rows, inherit, look_up
from aegis_core.pipeline.gating import decide
from aegis_core.pipeline.spool import Shelf, Spool
from aegis_core.plugin.contracts import Columns
from aegis_core.plugin.opinion import BENIGN, Finding, Opinion
from aegis_core.plugin.votes import NO_LABEL, Answers, Votes
from aegis_core.profile.ensemble import Ensemble
from aegis_core.profile.schema import Label


class Court:
    def __init__(
        self,
        ensemble: Ensemble,
        spool: Spool,
        batches: Sequence[Batch],
        base: "Court | None" = None,
    ) -> None:
        """With `base`, it goes on from that court's state, and leaves it as it is."""
        # What verdicts' labels index. In a stream, more may be added.
        self.classes: list[str] = base.classes if base else [BENIGN]
        self.docket: Docket = Docket(base.docket if base else None)
        self.suppressions = suppressions_of(ensemble.profile)
        self._gate = ensemble.gate
        self._styles = ensemble.profile.labels
        self._spool = spool
        self._batches = batches

    def gate(self, batch: Batch, keys: Columns, votes: Votes) -> None:
        """Batches come in order. Their verdicts get provisional incident numbers."""
        self.classes += [label for label in votes.classes if label not in self.classes]
        copies = np.flatnonzero(keys.get("repeat_of", ()))
        originals = keys["repeat_of"][copies] if len(copies) else copies
        suppressed = np.zeros(batch.count, np.int32)
        for retrials in range(len(votes.experts), -1, -1):
            verdicts = self._decide(votes, keys["blind"])
            flagged = verdicts["label"] > 0
            # A copy of a packet, seen on another hop, shares the verdict of an accused original.
            accused_first = look_up(self._batches, batch, verdicts, originals)["label"] > 0
            flagged[copies[accused_first]] = False
            if not flagged.any():
                break
            accused = self._charge(batch, votes, verdicts, np.flatnonzero(flagged))
            rules = match(self.suppressions, accused, self.docket.causes) + 1
            rows = accused["row"][rules > 0]
            suppressed[rows] = np.where(suppressed[rows], suppressed[rows], rules[rules > 0])
            if len(rows) and retrials:  # another expert may have something else against them
                votes = _acquit(votes, rows, verdicts["by"][rows])
                continue
            verdicts["label"][rows] = 0
            if len(rows) < len(rules):
                standing = rows_of(accused, np.flatnonzero(rules == 0)) if len(rows) else accused
                self._accuse(batch, votes, verdicts, standing)
            break
        if self.suppressions:
            verdicts["suppressed"] = suppressed
        inherit(self._batches, batch, verdicts, copies, originals)
        batch.verdicts = self._spool.put(verdicts)

    def gather(
        self, batch: Batch, pieces: Shelf[Rows], homes: Rows | None = None
    ) -> tuple[Records, Records]:
        """A gated batch's frames and verdicts, which are also added to their incidents.

        A fragment takes the verdict of the frame that completes it, which must be gated by now.
        `homes` says which incident collects for each provisional number.
        """
        assert batch.verdicts
        frames, verdicts = batch.frames(), batch.verdicts()
        for pairs in pieces.about(batch.first_row, batch.last_row):
            rows = pairs[:, 0] - batch.first_row
            here = np.flatnonzero((rows >= 0) & (rows < batch.count))
            here = here[verdicts["incident"][rows[here]] == 0]
            inherit(self._batches, batch, verdicts, rows[here], pairs[here, 1])
        if (numbers := verdicts["incident"]).any():
            accused = batch.accused() if batch.accused else None
            self.docket.gather(frames, numbers if homes is None else homes[numbers], accused)
        return frames, verdicts

    def _decide(self, votes: Votes, blind: NDArray[np.uint8]) -> Records:
        verdicts = np.zeros(votes.rows, VERDICT)
        decision = decide(self._gate, votes)
        for field in ("label", "by", "confidence"):
            verdicts[field] = getattr(decision, field)
        if votes.classes != tuple(self.classes):
            codes = np.array([*map(self.classes.index, votes.classes), NO_LABEL])
            verdicts["label"] = codes[decision.label]
        if blind.any():
            verdicts[(decision.label <= 0) & (blind != 0)] = (NO_LABEL, -1, np.nan, 0, 0)
        return verdicts

    def _charge(self, batch: Batch, votes: Votes, verdicts: Records, rows: Rows) -> dict[str, Any]:
        """For each flagged row: its cause, and its parties named as attacker and victim."""
        causes = self._find_causes(votes, verdicts.take(rows), rows)
        findings = [cause.finding for cause in self.docket.causes]
        accused = rows_of(batch.parties(), rows)
        outer = np.array([finding.outer for finding in findings])[causes]
        reverse = np.array([finding.reverse for finding in findings])[causes]
        # As bytes, because numpy copies records field by field.
        accused["carried"] = accused["ends"].view(np.uint8).copy().view(ENDS)
        disguised = name_parties(accused["ends"], accused, outer, reverse)
        accused.update(
            row=rows, cause=causes, disguised=disguised, confidence=verdicts["confidence"][rows]
        )
        return accused

    def _accuse(
        self, batch: Batch, votes: Votes, verdicts: Records, accused: dict[str, Any]
    ) -> None:
        rows, causes, carried = accused["row"], accused["cause"], accused.pop("carried")
        frames, labels = batch.frames().take(rows), verdicts["label"][rows]
        styles = [self._styles.get(label, Label()) for label in self.classes]
        findings = [cause.finding for cause in self.docket.causes]
        # A named rule or check stands on one packet. A model's stray packets are noise.
        named = np.array([bool(finding.check or finding.reason) for finding in findings])[causes]
        fewest = np.where(named, 1, np.array([style.fewest for style in styles])[labels])
        crowds = np.array([style.crowd for style in styles])[labels]
        clocks = frames["clock"].copy()
        numbers = self.docket.grouper.assign(labels, clocks, accused["ends"], fewest, crowds)
        verdicts["incident"][rows] = numbers
        batch.accused = self._spool.put(accused)

        for place in np.sort(np.unique(numbers << 32 | causes, return_index=True)[1]).tolist():
            row, cause, frame = int(rows[place]), int(causes[place]), frames[place]
            incident = self.docket.incident(int(numbers[place]))
            if cause not in incident.evidence:
                facts = votes[self.docket.causes[cause].expert].evidence(row)
                incident.evidence[cause] = batch.first_row + row, facts
            if incident.first is None:
                incident.first = Sighting(
                    batch.first_row + row,
                    self.classes[labels[place]],
                    int(frame["capture"]),
                    int(frame["number"]),
                    flow_of(carried[place], findings[cause].outer),
                    opinions_on(votes, row),
                )

    def _find_causes(self, votes: Votes, verdicts: Records, rows: Rows) -> Rows:
        causes = np.empty(len(rows), np.int64)
        names = list(votes.experts)
        pairs = verdicts["by"].astype(np.int64) * len(self.classes) + verdicts["label"]
        for _, places in by_first_appearance(pairs):
            name, label = (
                names[verdicts["by"][places[0]]],
                self.classes[verdicts["label"][places[0]]],
            )
            causes[places] = self.docket.number(Cause(name, label, Finding(label)))
            agreed = places[votes[name].label[rows[places]] == votes.classes.index(label)]
            for finding, among in votes[name].findings(rows[agreed]):
                causes[agreed[among]] = self.docket.number(Cause(name, label, finding))
        return causes


def opinions_on(votes: Votes, row: int) -> list[dict[str, Any]]:
    told = []
    for name, vote in votes.experts.items():
        label = int(vote.label[row])
        found = vote.findings(np.array([row])) if label > 0 else ()
        told.append(
            {
                "expert": name,
                "label": votes.classes[label] if label >= 0 else None,
                "confidence": round(float(vote.confidence[row]), 4) if label >= 0 else None,
                "check": next((finding.check for finding, _ in found), None) or None,
            }
        )
    return told


def _acquit(votes: Votes, rows: Rows, accusers: NDArray[np.int16]) -> Votes:
    """The votes, had each row's accuser found it benign."""
    votes = votes.take(np.arange(votes.rows))
    innocent = Opinion.from_probabilities(pd.DataFrame({BENIGN: [1.0]}))
    for number, vote in enumerate(votes.experts.values()):
        if len(own := rows[accusers == number]):
            vote.label[own] = NO_LABEL
            vote.add(Answers(innocent, votes.classes, {}), own, np.zeros_like(own))
    return votes
