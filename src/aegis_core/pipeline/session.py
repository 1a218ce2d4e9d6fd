"""Score one capture, or one set of merged captures: feed it packets, then take its verdicts."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from aegis_core.capture import Packets, spell_address
from aegis_core.incidents.grouping import MOST_INCIDENTS
from aegis_core.incidents.parties import CONTEXT, ends_of
from aegis_core.incidents.telling import Teller
from aegis_core.kernels import Records
from aegis_core.output.pseudonyms import Pseudonyms
from aegis_core.pipeline.batches import Batch, Rows
from aegis_core.pipeline.extraction import Extraction
from aegis_core.pipeline.judging import Panel
from aegis_core.pipeline.spool import Shelf, Spool
from aegis_core.pipeline.tally import Tally
from aegis_core.pipeline.verdicts import Court
from aegis_core.plugin.contracts import Columns, Run
from aegis_core.plugin.opinion import FLOW
from aegis_core.profile.ensemble import Ensemble
from aegis_core.report.roster import Roster

Event = dict[str, Any]


@dataclass
class Judged:
    """A batch of final verdicts, and the experts' own events about it."""

    captures: Sequence[str]
    classes: Sequence[str]
    experts: Sequence[str]
    frames: Records
    verdicts: Records
    events: list[Event]

    def renumber(self, earlier: int) -> None:
        """Count its incidents on from those of earlier captures."""
        if earlier:
            self.verdicts["incident"] += earlier * (self.verdicts["incident"] > 0)
            for ours in (event["aegis"] for event in self.events if "incident" in event["aegis"]):
                ours["incident"] += earlier


class Session:
    def __init__(
        self,
        ensemble: Ensemble,
        captures: Sequence[str],
        stack: ExitStack,
        roster: Roster | None = None,
        pseudonyms: Pseudonyms | None = None,
    ) -> None:
        self.tally = Tally()
        self.skipped: dict[str, str] = {}  # what was not checked, and why
        self.incidents: list[dict[str, Any]] = []
        self.roster = roster
        self._ensemble, self._captures, self._pseudonyms = ensemble, captures, pseudonyms
        self._batches: list[Batch] = []
        self._next_row = 1
        self._spool = stack.enter_context(closing(Spool()))
        self._pieces: Shelf[Rows] = Shelf(self._spool)
        self._events: Shelf[list[tuple[int, Event]]] = Shelf(self._spool)
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="aegis-")))
        wanted = frozenset({*ensemble.plan.wanted, *CONTEXT, "repeat_of"})
        run = Run(scratch, wanted, self.skipped.__setitem__, self._events.put_pairs)
        self._panel = Panel(ensemble, run, self._spool, stack)
        self._extraction = Extraction(ensemble.plan, run)
        self._court = Court(ensemble, self._spool, self._batches)
        self.suppressions = self._court.suppressions
        styles, causes = ensemble.profile.labels, self._court.docket.causes
        self._teller = Teller(captures, causes, styles, anonymous=bool(pseudonyms))

    def feed(self, packets: Packets) -> Columns:
        columns = self._extraction.extract(packets)
        self._panel.judge_packets(packets, columns)
        self._judge_closed()
        if self.roster:
            self.roster.add(packets, columns)

        keys = {
            name: columns[name] for name in {*self._panel.group_columns, "repeat_of"} & {*columns}
        }
        context = {name: columns[name] for name in CONTEXT} if {*CONTEXT} <= {*columns} else {}
        put, clocks = self._spool.put, packets.frames["clock"]
        self._batches.append(
            Batch(
                packets.first_row,
                packets.size,
                int(clocks[0]),
                int(clocks[-1]),
                frames=put(packets.frames),
                keys=put({"blind": packets.frames["blind"].copy(), **keys}),
                parties=put({"ends": ends_of(packets), **context}),
            )
        )
        if len(packets.pieces):
            rows = packets.pieces[:, 0]
            self._pieces.put(packets.pieces, rows.min(), rows.max())
        self._next_row = packets.first_row + packets.size
        return columns

    def advance(self, clock: int) -> None:
        """Let time pass with no packets."""
        self._extraction.advance(self._next_row, clock)
        self._judge_closed()
        self._panel.advance(clock)

    def finish(self) -> Iterator[Judged]:
        """It takes two passes: an incident's number may depend on packets that come later."""
        self._hear_out()
        for batch in self._batches:
            self._gate(self._court, batch)
        docket = self._court.docket
        homes, ids = docket.grouper.merged(), np.zeros(docket.grouper.size, np.int32)
        for number, case in enumerate(docket.cases(), 1):
            ids[case.numbers] = number
        for batch in self._batches:
            yield self._publish(batch, *self._court.gather(batch, self._pieces, homes), ids)
        told = [self._teller.tell(case, n) for n, case in enumerate(docket.cases(), 1)]
        self.incidents = self.masked(told)

    def masked(self, value: Any) -> Any:
        if not (self._pseudonyms and self.roster):
            return value
        return self._pseudonyms.apply(value, self.roster.nodes())

    def _judge_closed(self) -> None:
        self._panel.judge_groups(self._extraction.closed())

    def _hear_out(self) -> None:
        self._extraction.finish()
        self._judge_closed()
        self._panel.finish()

    def _gate(self, court: Court, batch: Batch) -> None:
        keys = batch.keys()
        court.gate(batch, keys, self._panel.votes(batch.first_row, batch.count, keys))

    def _publish(self, batch: Batch, frames: Records, verdicts: Records, ids: Records) -> Judged:
        """`ids` turns provisional incident numbers into the final ones, or 0 for stray packets."""
        court = self._court
        if (accused := verdicts["incident"] > 0).any():
            verdicts["incident"] = ids[verdicts["incident"]]
            dismissed = accused & (verdicts["incident"] == 0)
            verdicts["label"][dismissed], verdicts["confidence"][dismissed] = 0, 0.5
            if court.docket.grouper.overflowed:
                self.skipped["separate incidents"] = (
                    f"past {MOST_INCIDENTS:,}, each label shares one"
                )
        events = self._events_of(batch, frames, verdicts)
        self.tally.see(frames, verdicts, self.suppressions)
        if self._ensemble.unit == FLOW:  # a flow's first packet stands for it
            firsts = batch.keys()[FLOW] == np.arange(batch.count) + batch.first_row
            frames, verdicts = frames[firsts], verdicts[firsts]
        self.tally.add(court.classes, frames, verdicts)
        experts = list(self._ensemble.profile.experts)
        return Judged(self._captures, list(court.classes), experts, frames, verdicts, events)

    def _events_of(self, batch: Batch, frames: Records, verdicts: Records) -> list[Event]:
        first, last = batch.first_row, batch.last_row
        emitted = [pair for part in self._events.about(first, last) for pair in part]
        placed = sorted((pair for pair in emitted if first <= pair[0] <= last), key=lambda p: p[0])
        ends = batch.parties()["ends"] if placed else frames
        for row, event in placed:
            frame, end, verdict = frames[row - first], ends[row - first], verdicts[row - first]
            event["pcap_cnt"] = int(frame["number"])
            ours = event.setdefault("aegis", {})
            ours["capture"] = self._captures[frame["capture"]]
            if incident := int(verdict["incident"]):
                ours["incident"] = incident
            elif verdict["suppressed"]:
                ours["suppressed"] = True
            if end["tunnelled"]:
                ours["tunnel"] = {
                    "sender": spell_address(end["sender_high"], end["sender_low"]),
                    "receiver": spell_address(end["receiver_high"], end["receiver_low"]),
                    "teid": int(end["teid"]),
                }
        if placed and self._pseudonyms and self.roster:
            nodes = self.roster.nodes()
            return [self._pseudonyms.event(event, nodes) for _, event in placed]
        return [event for _, event in placed]
