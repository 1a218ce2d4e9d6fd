"""Keep each of a stream's incidents under one id, from its first warning to its close."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, NamedTuple

from pydantic import BaseModel

from aegis_core.incidents.telling import overlap

Told = dict[str, Any]

_UPDATE_EVERY = 10  # seconds
_ENDED = ("closed", "withdrawn")


class Report(NamedTuple):
    """An incident as it stands, without an id."""

    told: Told
    firm: bool  # some of its verdicts are final
    closed: bool


class Entry(BaseModel):
    told: Told  # as last announced, with `id` and `state`
    published: bool = False  # a segment holds its end

    @property
    def ended(self) -> bool:
        return self.told["state"] in _ENDED


@dataclass
class Register:
    entries: dict[int, Entry] = field(default_factory=dict)
    last_id: int = 0
    replayed_until: str = ""  # an earlier run has written all that ended by this time
    news: list[Told] = field(default_factory=list)  # still to be announced
    _suspects: set[tuple[Any, ...]] = field(default_factory=set)
    _heard: dict[int, int] = field(default_factory=dict)  # rows read when last reported
    _announced: dict[int, float] = field(default_factory=dict)

    def hear(self, reports: Sequence[Report], rows: int, settled: int, last: bool) -> list[int]:
        """Each report's id; 0 while it has none."""
        ids, suspects = self._match([report.told for report in reports]), set()
        for place, (told, firm, closed) in enumerate(reports):
            if not ids[place]:
                suspects.add(key := (told["label"], told["source"], told["target"]))
                # A preview may catch an exchange halfway, so it must say the same thing twice.
                known = self.replayed_until and (told["end"] or "") <= self.replayed_until
                if known or not (firm or closed or key in self._suspects):
                    continue
                ids[place] = self.last_id = self.last_id + 1
                self._announce({**told, "id": ids[place]}, "open")
            self._heard[ids[place]] = rows
            self._revise(self.entries[ids[place]], told, closed)
        self._suspects = suspects

        for number in self.entries.keys() - ids:
            # One from an earlier run, whose packets are gone, stands as it was last told.
            entry, heard = self.entries[number], self._heard.get(number)
            if not entry.ended and (last or settled >= (heard or float("inf"))):
                self._announce(entry.told, "withdrawn" if heard else "closed")
        return ids

    def forget(self, before: str) -> None:
        """Drop what has ended, is published, and will not be replayed."""
        for number, entry in list(self.entries.items()):
            if entry.published and (entry.told["end"] or "") < before:
                del self.entries[number]
                self._heard.pop(number, None)
                self._announced.pop(number, None)

    def close_strays(self, until: str) -> None:
        """Those of an earlier run that a replay up to this time has not met again."""
        for number, entry in list(self.entries.items()):
            if not (entry.ended or number in self._heard) and (entry.told["end"] or "") < until:
                self._announce(entry.told, "closed")

    def _revise(self, entry: Entry, told: Told, closed: bool) -> None:
        old = entry.told
        if old["state"] == "closed" and (told["end"] or "") <= (old["end"] or ""):
            return  # replayed
        told = {**told, "id": old["id"]}
        if (old["start"] or "") < (told["start"] or "") and old["start"] <= self.replayed_until:
            told |= {"start": old["start"], "packets": max(old["packets"], told["packets"])}
        due = monotonic() - self._announced.get(old["id"], 0) >= _UPDATE_EVERY
        if closed or entry.ended or (due and told["packets"] > old["packets"]):
            self._announce(told, "closed" if closed else "update")

    def _announce(self, told: Told, state: str) -> None:
        self.news.append(told := {**told, "state": state})
        self.entries[told["id"]], self._announced[told["id"]] = Entry(told=told), monotonic()

    def _match(self, fresh: Sequence[Told]) -> list[int]:
        """By source; then by target, for one source may have grown into a crowd."""
        ids = [0] * len(fresh)
        for party in ("source", "target"):
            known, taken = defaultdict(list), set(ids)
            for number, entry in self.entries.items():
                if number not in taken:
                    known[entry.told["label"], entry.told[party]].append(entry.told)
            for place, told in enumerate(fresh):
                rivals = known[told["label"], told[party]] if not ids[place] else []
                if old := next((each for each in rivals if _same(each, told, party)), None):
                    ids[place] = old["id"]
                    rivals.remove(old)
        return ids


def _same(one: Told, other: Told, party: str) -> bool:
    crowd = None in (one["source"], other["source"])
    agree = one["source"] is not None if party == "source" else crowd
    return agree and overlap(one, other)
