"""Score one capture, or one set of merged captures: feed it packets, then take its verdicts."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np

from aegis_core.capture import Packets, to_address
from aegis_core.incidents.grouping import MOST_INCIDENTS
from aegis_core.incidents.parties import CONTEXT, ends_of
from aegis_core.kernels import Records
from aegis_core.pipeline.extraction import Extraction
from aegis_core.pipeline.judging import Panel
from aegis_core.pipeline.spool import Shelf, Spool
from aegis_core.pipeline.tally import Tally
from aegis_core.pipeline.verdicts import Batch, Court, Rows
from aegis_core.plugin.contracts import Run
from aegis_core.plugin.opinion import FLOW
from aegis_core.profile.ensemble import Ensemble
from aegis_core.profile.schema import Label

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


class Session:
    def __init__(self, ensemble: Ensemble, captures: Sequence[str], stack: ExitStack) -> None:
        self.tally = Tally()
        self.skipped: dict[str, str] = {}  # what was not checked, and why
        self.incidents: list[dict[str, Any]] = []
        self._ensemble = ensemble
        self._captures = captures
        self._batches: list[Batch] = []
        self._next_row = 1
        self._spool = Spool(stack.enter_context(TemporaryFile()))  # noqa: SIM115
        self._pieces: Shelf[Rows] = Shelf(self._spool)
        self._events: Shelf[list[tuple[int, Event]]] = Shelf(self._spool)
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="aegis-")))
        wanted = frozenset({*ensemble.plan.wanted, *CONTEXT, "repeat_of"})
        run = Run(scratch, wanted, self.skipped.__setitem__, self._emit)
        self._panel = Panel(ensemble, run, self._spool, stack)
        self._extraction = Extraction(ensemble.plan, run)

    def feed(self, packets: Packets) -> None:
        columns = self._extraction.extract(packets)
        self._panel.judge_packets(packets, columns)
        self._panel.judge_groups(self._extraction.closed())

        keys = {
            name: columns[name] for name in {*self._panel.group_columns, "repeat_of"} & {*columns}
        }
        context = {name: columns[name] for name in CONTEXT} if {*CONTEXT} <= {*columns} else {}
        put = self._spool.put
        self._batches.append(
            Batch(
                packets.first_row,
                packets.size,
                frames=put(packets.frames),
                keys=put({"blind": packets.frames["blind"].copy(), **keys}),
                parties=put({"ends": ends_of(packets), **context}),
            )
        )
        if len(packets.pieces):
            rows = packets.pieces[:, 0]
            self._pieces.put(packets.pieces, rows.min(), rows.max())
        self._next_row = packets.first_row + packets.size

    def advance(self, clock: int) -> None:
        """Let time pass with no packets."""
        self._extraction.advance(self._next_row, clock)
        self._panel.judge_groups(self._extraction.closed())
        self._panel.advance(clock)

    def finish(self, earlier_incidents: int = 0) -> Iterator[Judged]:
        self._extraction.finish()
        self._panel.judge_groups(self._extraction.closed())
        self._panel.finish()

        court = Court(self._ensemble, self._panel, self._spool, self._batches)
        experts = list(self._ensemble.profile.experts)
        for batch, frames, verdicts in court.rule(self._pieces):
            verdicts["incident"][verdicts["incident"] > 0] += earlier_incidents
            events = self._events_of(batch, frames, verdicts)
            if self._ensemble.unit == FLOW:  # a flow's first packet stands for it
                firsts = batch.keys()[FLOW] == np.arange(batch.count) + batch.first_row
                frames, verdicts = frames[firsts], verdicts[firsts]
            self.tally.add(court.classes, frames, verdicts)
            yield Judged(self._captures, court.classes, experts, frames, verdicts, events)

        for incident in court.incidents.values():
            incident.number += earlier_incidents
            style = self._ensemble.profile.labels.get(incident.label, Label())
            self.incidents.append(incident.tell(self._captures, court.causes, style))
        if court.grouper.overflowed:
            self.skipped["separate incidents"] = f"past {MOST_INCIDENTS:,}, each label shares one"

    def _emit(self, events: list[tuple[int, Event]]) -> None:
        if rows := [row for row, _ in events]:
            self._events.put(events, min(rows), max(rows))

    def _events_of(self, batch: Batch, frames: Records, verdicts: Records) -> list[Event]:
        first, last = batch.first_row, batch.first_row + batch.count - 1
        emitted = [pair for part in self._events.about(first, last) for pair in part]
        placed = sorted((pair for pair in emitted if first <= pair[0] <= last), key=lambda p: p[0])
        ends = batch.parties()["ends"] if placed else frames
        for row, event in placed:
            frame, end = frames[row - first], ends[row - first]
            event["pcap_cnt"] = int(frame["number"])
            ours = event.setdefault("aegis", {})
            ours["capture"] = self._captures[frame["capture"]]
            if incident := int(verdicts["incident"][row - first]):
                ours["incident"] = incident
            if end["tunnelled"]:
                ours["tunnel"] = {
                    "sender": str(to_address(end["sender_high"], end["sender_low"])),
                    "receiver": str(to_address(end["receiver_high"], end["receiver_low"])),
                    "teid": int(end["teid"]),
                }
        return [event for _, event in placed]
