"""A session that settles its oldest verdicts as it goes, and previews the rest.

Settled rows take the same steps as a file's, so the incidents that close are a file's too. The
preview asks the experts about groups that are still open, which gives warning within seconds.
"""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import SECOND
from aegis_core.capture.records import FRAME
from aegis_core.incidents.docket import Case
from aegis_core.pipeline.batches import VERDICT, Batch
from aegis_core.pipeline.session import Judged, Session
from aegis_core.pipeline.spool import Spool
from aegis_core.pipeline.verdicts import Court
from aegis_core.streaming.register import Register, Report

_OPINIONS_DUE = 180 * SECOND
_LINKED_WITHIN = 60 * SECOND  # a fragment and its datagram; a packet and its copy
_LAG = 5.0  # seconds on the wall, which an expert's own process may run behind


class LiveSession(Session):
    _gated = _gathered = 1  # the first rows that are not
    _clock = 0  # of the latest frame

    def review(self, silence: float, register: Register, last: bool = False) -> Iterator[Judged]:
        """Tell the register how the incidents stand, and give the verdicts that are now final."""
        if self._batches:
            self._clock = self._batches[-1].ended
        clock, pending = self._clock + int(silence * SECOND), {}
        if last:
            self._hear_out()
        elif self._next_row > 1:
            self.advance(clock)
            pending = self._extraction.pending()
        settled = self._settle(clock, pending, last)
        cases = self._preview(pending)

        unsettled = [batch for batch in self._batches if batch.first_row >= self._gathered]
        ended = self._court.docket.end(unsettled[0].began if unsettled else clock)
        reports = [
            Report(
                self.masked(self._teller.tell(case, 0)),
                firm=case.first_row < self._gathered,
                closed=last or bool(ended[case.numbers[0]]),
            )
            for case in cases
        ]
        ids = np.zeros(len(ended), np.int32)
        numbers = register.hear(reports, self._next_row, self._gathered, last)
        for case, number in zip(cases, numbers, strict=True):
            ids[case.numbers] = number
        for batch in settled:
            assert batch.verdicts
            yield self._publish(batch, batch.frames(), batch.verdicts(), ids)
        if late := self._events.take_late():
            yield self._unplaced(late)
        self._forget(unsettled[0].began if unsettled else clock)

    def _settle(self, clock: int, pending: Mapping[str, pd.DataFrame], last: bool) -> list[Batch]:
        oldest = min((groups.index.min() for groups in pending.values()), default=self._next_row)
        gated_until = clock
        for batch in self._batches:
            if batch.first_row < self._gated:
                continue
            ripe = clock - batch.ended >= _OPINIONS_DUE and monotonic() - batch.arrived >= _LAG
            if not (last or (ripe and batch.last_row < oldest)):
                gated_until = batch.began
                break
            self._gate(self._court, batch)
            self._gated = batch.last_row + 1
        settled = [
            batch
            for batch in self._batches
            if self._gathered <= batch.first_row < self._gated
            and (last or gated_until - batch.ended >= _LINKED_WITHIN)
        ]
        for batch in settled:
            batch.verdicts = self._spool.put(self._court.gather(batch, self._pieces)[1])
            self._gathered = batch.last_row + 1
        return settled

    def _preview(self, pending: Mapping[str, pd.DataFrame]) -> list[Case]:
        drafts = [replace(batch) for batch in self._batches]
        with closing(Spool()) as spool, self._panel.supposing(pending):
            court = Court(self._ensemble, spool, drafts, self._court)
            for batch in drafts:
                if batch.first_row >= self._gated:
                    self._gate(court, batch)
            cases = court.docket.cases()
            for batch in drafts if cases else ():
                if batch.first_row >= self._gathered:
                    court.gather(batch, self._pieces)
        return court.docket.cases()

    def _unplaced(self, events: list[dict[str, Any]]) -> Judged:
        """Events about frames that are long gone."""
        if self._pseudonyms and self.roster:
            events = [self._pseudonyms.event(event, ()) for event in events]
        return Judged(self._captures, [], [], np.zeros(0, FRAME), np.zeros(0, VERDICT), events)

    def _forget(self, clock: int) -> None:
        self._batches[:] = [
            batch
            for batch in self._batches
            if batch.first_row >= self._gathered or clock - batch.ended < _LINKED_WITHIN
        ]
        self._panel.release(self._gated)
        self._pieces.release(self._gathered)
        self._events.release(self._gathered)
