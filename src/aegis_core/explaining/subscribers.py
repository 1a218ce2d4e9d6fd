"""All that a result's captures show of one subscriber."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import Packets, to_words
from aegis_core.errors import AegisError
from aegis_core.incidents.parties import CONTEXT
from aegis_core.incidents.telling import overlap, timestamp
from aegis_core.plugin.contracts import Columns
from aegis_core.report.roster import Roster

_MOST_LISTED = 1000


class Dossier:
    NEEDS = (*CONTEXT, "downlink")

    def __init__(self, subscriber: str) -> None:
        self._asked = subscriber
        digits = subscriber.strip().lower().removeprefix("imsi-")
        self._imsi = int("1" + digits) if digits.isdecimal() and len(digits) <= 15 else 0
        try:
            self._address = None if self._imsi else to_words(subscriber.strip())
        except ValueError:
            raise AegisError(f"--subscriber: '{subscriber}' is no IMSI or address") from None
        self._roster = Roster()
        self._frames: dict[str, list[Any]] = defaultdict(list)

    def add(self, captures: Sequence[str], packets: Packets, columns: Columns) -> None:
        if self._address:
            high, low = self._address
            own = columns["subscriber_high"] == high
            if not high:  # in IPv6, a subscriber holds a whole /64
                own &= columns["subscriber_low"] == low
        else:
            own = columns["imsi_digits"] == self._imsi
        self._roster.add(packets, columns, own)
        frames = packets.frames[own]
        for number in np.unique(frames["capture"]):
            self._frames[captures[number]].append(frames["number"][frames["capture"] == number])

    def frames(self) -> dict[str, "pd.Index[int]"]:
        if not self._frames:
            raise AegisError(f"--subscriber: no packet is known to be of '{self._asked}'")
        return {name: pd.Index(np.concatenate(parts)) for name, parts in self._frames.items()}

    def tell(self, incidents: list[dict[str, Any]]) -> dict[str, Any]:
        listings = self._roster.listings(_MOST_LISTED)
        sessions, tunnels = (
            [
                {**row, "start": timestamp(row["start"]), "end": timestamp(row["end"])}
                for row in sorted(listings[kind][1], key=lambda row: row["start"])
            ]
            for kind in ("subscribers", "tunnels")
        )
        return {
            "subscriber": self._asked,
            "packets": sum(map(len, self.frames().values())),
            "sessions": sessions,
            "tunnels": tunnels,
            "incidents": [each for each in incidents if self._involves(each, sessions)],
        }

    def _involves(self, incident: dict[str, Any], sessions: list[dict[str, Any]]) -> bool:
        """An address is the subscriber's only while its session lasts."""
        known = incident["subscriber"] or {}
        if self._imsi and known.get("imsi"):
            return bool(int("1" + known["imsi"]) == self._imsi) or any(
                _held(each, incident, {incident["target"]} - {known["address"]})
                for each in sessions
            )
        parties = {known.get("address"), incident["target"], *incident["sources"]["sample"]}
        return any(_held(each, incident, parties) for each in sessions)


def _held(session: dict[str, Any], incident: dict[str, Any], addresses: set[Any]) -> bool:
    return session["subscriber"] in addresses - {None} and overlap(session, incident)
