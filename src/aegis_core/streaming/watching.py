"""Run a stream: review it as often as can be afforded, announce incidents, rotate the outputs."""

import logging
from collections import Counter, deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import Capture, decode
from aegis_core.capture.source import STANDARD_INPUT, Inputs
from aegis_core.errors import AegisError
from aegis_core.incidents.telling import timestamp
from aegis_core.output import eve
from aegis_core.output.results import ResultFiles
from aegis_core.output.staging import check_folder, staged_folder
from aegis_core.output.summary import describe_experts, summarise
from aegis_core.output.wording import Summary
from aegis_core.pipeline.job import Job, describe_input
from aegis_core.pipeline.reading import warnings_about
from aegis_core.pipeline.session import Judged
from aegis_core.pipeline.spool import Spool
from aegis_core.pipeline.tally import Account, Tally
from aegis_core.streaming.bookmark import BOOKMARK, Bookmark, Place
from aegis_core.streaming.following import Follower
from aegis_core.streaming.holding import hold
from aegis_core.streaming.register import Register
from aegis_core.streaming.session import LiveSession
from aegis_core.streaming.sources import TICK, LiveSource

_REST = 4  # times as long as a review took, before the next
_WARM_UP = pd.Timedelta(minutes=15)  # of traffic, read again on resuming
_MOST_SUMMED_UP = 10_000  # incidents in the summary of a whole stream
_RESUMED = "resumed: Suricata's state was lost, and tunnels are learnt again from the latest files"


@dataclass
class _Segment:
    began: float = field(default_factory=monotonic)
    tally: Tally = field(default_factory=Tally)
    rows: Counter[str] = field(default_factory=Counter)  # by capture
    batches: list[Callable[[], Judged]] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)


@dataclass
class Watch:
    job: Job
    output: Path | None
    names: list[str]
    segment_seconds: float
    announce: Callable[[dict[str, Any]], None]
    stop: Event
    written: list[Path] = field(default_factory=list)

    def run(self, inputs: Inputs, follow: bool, batch_size: int) -> Summary:
        """Returns the summary of the whole stream."""
        (name, *others) = [inputs] if isinstance(inputs, str | Path) else list(inputs)  # type: ignore[arg-type]
        if others or not (follow or name == STANDARD_INPUT):
            raise AegisError("a live stream is standard input alone, or one folder to follow")
        with ExitStack() as stack:
            source = self._begin(str(name), follow, stack)
            due = heard = monotonic()
            for packets in stack.enter_context(closing(decode([source], batch_size, TICK / 4))):
                if packets.size:
                    self._session.feed(packets)
                    heard = monotonic()
                if (began := monotonic()) >= due:
                    self._review(0 if packets.size else began - heard)
                    if began - self._segment.began >= self.segment_seconds:
                        self._rotate()
                    due = monotonic() + max(TICK, _REST * (monotonic() - began))
            self._review(0, last=True)
            return self._end(source)

    def _begin(self, name: str, follow: bool, stack: ExitStack) -> Capture:
        self._ensemble = stack.enter_context(closing(self.job.assemble()))
        self._spool = stack.enter_context(closing(Spool()))
        self._segment, self._whole, self._warnings = _Segment(), Tally(), list[str]()
        self._closed: deque[dict[str, Any]] = deque(maxlen=_MOST_SUMMED_UP)
        mark, segments = None, []
        if self.output:
            check_folder(self.output, () if follow else self.names)
            hold(self.output, stack)
            segments = sorted(self.output.glob("segment-" + "[0-9]" * 6))
        if self.output and follow and Path(name).is_dir():
            mark = Bookmark.take_up(self.output, segments[-1] if segments else None)
        if mark:
            self._warnings.append(_RESUMED)
            logging.getLogger("aegis").warning(_RESUMED)
            self.announce(eve.status_event(mark.replay_from, status=_RESUMED))
        self._mark = mark = mark or Bookmark()
        mark.segment = int(segments[-1].name[-6:]) if segments else mark.segment
        until = max((place.until for place in mark.files.values()), default="")
        self._register = Register({e.told["id"]: e for e in mark.entries}, mark.last_id, until)

        self._follower = Follower(name, self.stop, mark.finished) if follow else None
        captures = self._follower.names if self._follower else [name]
        roster, pseudonyms = self.job.roster(), self.job.pseudonyms
        self._session = LiveSession(self._ensemble, captures, stack, roster, pseudonyms)
        return self._follower or Capture(name, opener=partial(LiveSource, stop=self.stop))

    def _review(self, silence: float, last: bool = False) -> None:
        register, until = self._register, ""
        for judged in self._session.review(silence, register, last):
            if len(judged.frames):
                until = timestamp(int(judged.frames["time"][-1])) or until
            self._keep(self._unwritten(judged))
        register.close_strays(until)
        news, register.news = register.news, []
        self._closed += [told for told in news if told["state"] == "closed"]
        if news and self.output and self._follower:  # first, so that no id is ever given twice
            self._update_mark().save(self.output)
        for told in news:
            self.announce(eve.incident_event(told, bool(self.job.pseudonyms)))

    def _unwritten(self, judged: Judged) -> Judged:
        """Without what an earlier run has written. It also notes how far each file has come."""
        if not (self._follower and len(frames := judged.frames)):
            return judged
        number = int(frames["capture"][0])  # a batch never spans files
        identity = self._follower.identities[number]
        for earlier in self._follower.identities[max(0, number - 1) : number]:
            place = self._segment.places.get(earlier) or self._mark.files.get(earlier, Place())
            self._segment.places[earlier] = place.model_copy(update={"whole": True})
        written = self._mark.files.get(identity, Place()).written
        if (last := int(frames["number"][-1])) > written:
            until = timestamp(int(frames["time"][-1])) or ""
            self._segment.places[identity] = Place(written=last, until=until)
        fresh = np.flatnonzero(frames["number"] > written)
        events = [event for event in judged.events if event["pcap_cnt"] > written]
        return replace(judged, frames=frames[fresh], verdicts=judged.verdicts[fresh], events=events)

    def _keep(self, judged: Judged) -> None:
        if len(judged.frames):  # the names of a week's files need not go with every batch
            name = judged.captures[judged.frames["capture"][0]]
            judged.captures, judged.frames["capture"] = [name], 0
            self._segment.rows[name] += len(judged.frames)
        elif not judged.events:
            return
        for tally in (self._segment.tally, self._whole):
            tally.see(judged.frames, judged.verdicts, self._session.suppressions)
            tally.add(judged.classes, judged.frames, judged.verdicts)
        if self.output:
            self._segment.batches.append(self._spool.put(judged))

    def _rotate(self) -> None:
        segment, mark = self._segment, self._mark
        entries = [entry for entry in self._register.entries.values() if not entry.published]
        if segment.rows or any(entry.ended for entry in entries):
            for entry in entries:
                entry.published = entry.ended
            mark.files |= segment.places
            mark.segment += 1
            self._prune()
            if self.output:
                inputs = [{"name": name, "packets": rows} for name, rows in segment.rows.items()]
                account = self._account(segment.tally, inputs, [entry.told for entry in entries])
                self._write(self.output / f"segment-{mark.segment:06d}", account)
        self._segment = _Segment()

    def _prune(self) -> None:
        """Choose what a resumed run would read again, and forget all before it."""
        mark, register = self._mark, self._register
        times = [each.told["start"] for each in register.entries.values() if not each.ended]
        times.append(max((place.until for place in mark.files.values()), default=""))
        if since := min(filter(None, times), default=None):
            mark.replay_from = timestamp((pd.Timestamp(since) - _WARM_UP).value) or ""
        if not self._follower:
            register.forget("9")
            return
        present = self._follower.present
        mark.files = {i: place for i, place in mark.files.items() if i in present}
        first = min(mark.files.keys() - mark.finished, default="0")
        register.forget(timestamp(int(first[:20])) or "")

    def _end(self, source: Capture) -> Summary:
        files = self._follower.files if self._follower else [source]
        whole = self._account(self._whole, list(map(describe_input, files)), list(self._closed))
        # Stopping cuts a packet short as a matter of course.
        whole.warnings += warnings_about(files[:-1] if self.stop.is_set() else files)
        if self._follower and source.leaps:
            whole.warnings += warnings_about([source])
        if self.output and not (self._follower or self.written):
            return self._write(self.output, whole)  # a short pipe gives what a file would
        self._rotate()
        return {**self._summarise(whole), "files": []}

    def _account(self, tally: Tally, inputs: list[Any], incidents: list[Any]) -> Account:
        latest = {told["id"]: told for told in incidents}  # one may close again after a resume
        account = Account(inputs=inputs, incidents=[latest[number] for number in sorted(latest)])
        account.add(None if self._follower else STANDARD_INPUT, tally, self._session.skipped)
        account.failed = list(self._follower.failed) if self._follower else []
        account.warnings = list(self._warnings)
        return account

    def _summarise(self, account: Account) -> Summary:
        withdrawn = [told for told in account.incidents if told["state"] == "withdrawn"]
        account.incidents = [told for told in account.incidents if told["state"] != "withdrawn"]
        experts, provenance = describe_experts(self._ensemble), self.job.provenance(self._ensemble)
        return {**summarise(self._ensemble, account, experts, provenance), "withdrawn": withdrawn}

    def _write(self, place: Path, account: Account) -> Summary:
        self.job.list_network(self._session, account.tally.overview)
        names, summary = [*[BOOKMARK] * bool(self._follower), *self.names], self._summarise(account)
        with staged_folder(place, names) as folder, ExitStack() as stack:
            files = ResultFiles(folder, names, self._ensemble, stack)
            for fetch in self._segment.batches:
                files.add(fetch())
            files.finish(summary, account.tally.overview)
            if self._follower:
                self._update_mark().save(folder)
        if self._follower:
            self._mark.save(place.parent)
        self.written.append(place)
        return summary

    def _update_mark(self) -> Bookmark:
        self._mark.last_id = self._register.last_id
        self._mark.entries = list(self._register.entries.values())
        return self._mark
