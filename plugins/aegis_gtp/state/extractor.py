"""The `tunnel` extractor."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from aegis_core import Columns, LedgerExtractor, Run
from aegis_core.capture import SECOND, Packets, spell_address
from aegis_core.kernels import Ledger, Peers, blank_columns
from aegis_gtp.state import hindsight
from aegis_gtp.state.doubts import DOUBT
from aegis_gtp.state.tables import new_state
from aegis_gtp.state.walk import Output, walk


class Tunnels(LedgerExtractor):
    """Whose tunnel each packet is in, learnt from GTP-C and PFCP or else from the traffic."""

    provides = ("tunnel_teid", "subscriber", "imsi", *Output._fields)
    groups = ("doubt",)

    def __init__(self, subscribers: PositiveInt = 1_000_000) -> None:
        self._subscribers = max(subscribers, 64)

    def start(self, run: Run) -> None:
        self._run = run
        self.ledger = Ledger(
            DOUBT,
            1 << 17,
            60 * SECOND,
            lambda *due: hindsight.review(state, *due),
            hindsight.crowded,
        )
        # A reference to `self` there would keep these large tables until the next full collection.
        self._state = state = new_state(self._subscribers, self.ledger.page)
        self._apn_codes = np.array([-1])
        self._apn_type = pd.CategoricalDtype(pd.Index([], dtype="str"))
        self._apns: dict[str, int] = {}

    def extract(self, packets: Packets, columns: Columns) -> Columns:
        out = blank_columns(Output, packets.size)
        self.ledger.fill(walk, packets, self._state, out)
        made: dict[str, Any] = {**out._asdict(), "apn": self._name_apns(out.apn)}
        if "subscriber" in self._run.wanted:
            made["subscriber"] = _name_subscribers(out.subscriber_high, out.subscriber_low)
        if "tunnel_teid" in self._run.wanted:
            made["tunnel_teid"] = np.where(
                packets.gtp["present"], packets.gtp["teid"], np.int64(-1)
            )
        if "imsi" in self._run.wanted:
            made["imsi"] = _name_imsis(out.imsi_digits)
        return made

    def finish(self) -> None:
        super().finish()
        totals, skipped = self._state.totals[0], self._run.skipped
        user, unsignalled = totals["user_packets"], totals["unsignalled_packets"]
        if not totals["control_messages"]:
            skipped(
                "signalling_abuse, and use of released tunnels", "no GTP-C or PFCP in the capture"
            )
        elif totals["cut_messages"]:
            skipped(
                "signalling_abuse, in part",
                f"{totals['cut_messages']:,} control messages were cut short",
            )
        if not user:
            skipped("tunnels and subscribers' traffic", "no G-PDU in the capture")
        elif unsignalled:
            skipped(
                "sources and senders against signalling",
                f"{unsignalled:,} of {user:,} G-PDUs are in tunnels learnt from traffic alone",
            )
        if user and not totals["answered_flows"]:
            skipped("whether traffic is answered", "the tunnels are seen in one direction only")
        if totals["radio_signalling"]:
            skipped(
                "NGAP and S1AP",
                f"the messages in {totals['radio_signalling']:,} packets are not read",
            )
        if cuts := self.ledger.overflows:
            skipped(
                "the slowest abuse of tunnels and signalling",
                f"with so much to follow, the window was cut short {cuts:,} times",
            )
        for name in ("tunnels", "sessions", "nodes", "links", "names"):
            if evicted := getattr(self._state, name).evicted:
                skipped(f"some {name}", f"their table overflowed, and {evicted:,} became unknown")

    def _name_apns(self, slots: Any) -> pd.Categorical:
        for apn in self._state.apns.filled[len(self._apn_codes) - 1 :]:
            code = self._apns.setdefault(
                _dotted(apn["text"][: apn["size"]].tobytes()), len(self._apns)
            )
            self._apn_codes = np.append(self._apn_codes, code)
        if len(self._apn_type.categories) < len(self._apns):
            self._apn_type = pd.CategoricalDtype(pd.Index(self._apns, dtype="str"))
        return pd.Categorical.from_codes(self._apn_codes[slots], dtype=self._apn_type)


def _dotted(name: bytes) -> str:
    """An APN is sent as DNS labels, though some stacks send plain text."""
    labels, rest = [], name
    while rest and 0 < rest[0] < len(rest):
        labels.append(rest[1 : 1 + rest[0]])
        rest = rest[1 + rest[0] :]
    return (name if rest else b".".join(labels)).decode("ascii", "replace")


def _name_imsis(digits: Any) -> pd.Categorical:
    codes, distinct = pd.Series(digits, dtype="Int64").mask(digits == 0).factorize()
    return pd.Categorical.from_codes(
        codes, pd.Index([str(each)[1:] for each in distinct], dtype="str")
    )


def _name_subscribers(high: Any, low: Any) -> pd.Categorical:
    known = (high != 0) | (low != 0)
    peers = Peers(high, low)
    firsts = np.flatnonzero(peers.leads & known)
    names = [spell_address(high[row], low[row]) for row in firsts]
    codes = pd.Index(peers.keys[firsts]).get_indexer(pd.Index(peers.keys))
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))
