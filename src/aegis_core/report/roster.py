"""Who was on the network: tunnels, subscribers and peers, with how much each sent."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.capture import Packets, spell_address
from aegis_core.capture.records import G_PDU, GTP_C_PORT, PFCP_PORT, UDP
from aegis_core.kernels import Records, Table, claim, kernel, mix, new_table
from aegis_core.plugin.contracts import Columns

MOST_PATHS = 1 << 17
_GTP_U, _GTP_C, _PFCP = 1, 2, 4
_PLANES = {_GTP_U: "GTP-U", _GTP_C: "GTP-C", _PFCP: "PFCP"}
_SENDER, _RECEIVER, _SUBSCRIBER = (
    [f"{party}_high", f"{party}_low"] for party in ("sender", "receiver", "subscriber")
)
_PATH = [
    *((name, "i8") for name in (*_SENDER, *_RECEIVER, *_SUBSCRIBER, "imsi", "teid")),
    *((name, "i8") for name in ("packets", "bytes", "start", "end")),
    ("parts", "i4"),  # of a sum: how many were added up
    ("apn", "i2"),
    ("plane", "u1"),
    ("uplink", "?"),
    ("downlink", "?"),
]
_SUMS: dict[str, np.ufunc] = {
    "packets": np.add,
    "bytes": np.add,
    "start": np.minimum,
    "end": np.maximum,
}

Row = dict[str, Any]


class Roster:
    """Counts by path: sender, receiver, tunnel and subscriber. The listings are sums of paths."""

    def __init__(self) -> None:
        self._paths = new_table(MOST_PATHS, _PATH)
        self._apns: list[str] = []

    @property
    def complete(self) -> bool:
        return not self._paths.evicted

    def add(
        self, packets: Packets, columns: Columns, only: NDArray[np.bool_] | None = None
    ) -> None:
        apn = columns.get("apn")
        if isinstance(apn, pd.Categorical):
            self._apns = apn.categories.tolist()
            columns = {**columns, "apn": apn.codes + 1}
        kinds = dict.fromkeys((*_SUBSCRIBER, "imsi_digits"), "i8") | {"apn": "i2"}
        context = [
            np.require(columns[name], kind, ["C", "W"])
            if name in columns
            else np.zeros(packets.size, kind)
            for name, kind in (kinds | {"uplink": "?", "downlink": "?"}).items()
        ]
        chosen = np.ones(packets.size, bool) if only is None else only
        _count(self._paths, chosen, packets.frames, packets.outer, packets.gtp, *context)

    def listings(self, most: int) -> dict[str, tuple[int, list[Row]]]:
        """For subscribers, tunnels and peers: how many there are, and the busiest."""
        paths = self._paths.filled
        carried = paths.compress(paths["teid"] >= 0)
        carried = carried.take(np.argsort(-carried["packets"], kind="stable"))
        owner = [*_SUBSCRIBER, "imsi"]
        owned = carried.compress(np.any([carried[name] for name in owner], axis=0))
        bearers = _sum_by(owned, [*owner, "apn", "teid"])
        ends = np.tile(paths, 2)
        for own, other in zip(_SENDER, _RECEIVER, strict=True):
            ends[own][len(paths) :] = paths[other]
        groups = {
            "subscribers": (_sum_by(bearers, [*owner, "apn"]), self._subscriber),
            "tunnels": (_sum_by(carried, [*_RECEIVER, "teid"]), self._tunnel),
            "peers": (_sum_by(ends, _SENDER), _peer),
        }
        return {
            name: (
                len(rows),
                [tell(row) | {k: row[k] for k in _SUMS} for row in _busiest(rows, most)],
            )
            for name, (rows, tell) in groups.items()
        }

    def nodes(self) -> set[str]:
        """The addresses that receive GTP-U, GTP-C or PFCP, or send it, and are no subscriber's."""
        paths = self._paths.filled
        words = {pair for names in (_SENDER, _RECEIVER) for pair in paths[names].tolist()}
        return {spell_address(*pair) for pair in words - set(paths[_SUBSCRIBER].tolist())}

    def _owner(self, row: Row) -> Row:
        return {
            "subscriber": _address(row, "subscriber"),
            "imsi": str(row["imsi"])[1:] or None,
            "apn": self._apns[row["apn"] - 1] if row["apn"] else None,
        }

    def _subscriber(self, row: Row) -> Row:
        return {**self._owner(row), "tunnels": row["parts"]}

    def _tunnel(self, row: Row) -> Row:
        return {
            **{party: _address(row, party) for party in ("sender", "receiver")},
            **self._owner(row),
            "teid": row["teid"],
            "direction": next((way for way in ("uplink", "downlink") if row[way]), None),
        }


def _peer(row: Row) -> Row:
    planes = [name for plane, name in _PLANES.items() if row["plane"] & plane]
    return {"peer": _address(row, "sender"), "planes": planes}


def _address(row: Row, party: str) -> str | None:
    words = row[f"{party}_high"], row[f"{party}_low"]
    return spell_address(*words) if any(words) else None


def _sum_by(paths: Records, keys: list[str]) -> Records:
    """One path for each key. What cannot be added up is taken from the first."""
    order = np.lexsort([paths[name] for name in reversed(keys)])
    fresh = np.arange(len(paths)) == 0
    for column in (paths[name][order] for name in keys):
        fresh[1:] |= column[1:] != column[:-1]
    starts = np.flatnonzero(fresh)
    sums = paths.take(order[starts])
    for name, operation in (*_SUMS.items(), ("plane", np.bitwise_or)):
        sums[name] = operation.reduceat(paths[name][order], starts)
    sums["parts"] = np.diff(starts, append=len(paths))
    return sums


def _busiest(paths: Records, most: int) -> list[Row]:
    chosen = paths.take(np.argsort(-paths["packets"], kind="stable")[:most])
    return [dict(zip(paths.dtype.names or (), row, strict=True)) for row in chosen.tolist()]


@kernel
def _count(
    paths: Table,
    chosen: NDArray[np.bool_],
    frames: Records,
    outers: Records,
    gtps: Records,
    high: NDArray[np.int64],
    low: NDArray[np.int64],
    imsi: NDArray[np.int64],
    apn: NDArray[np.int16],
    uplink: NDArray[np.bool_],
    downlink: NDArray[np.bool_],
) -> None:
    for row in range(len(frames)):
        frame, outer, gtp = frames[row], outers[row], gtps[row]
        plane = _GTP_U if gtp.present else 0
        if not plane and outer.protocol == UDP:
            if outer.source_port == GTP_C_PORT or outer.target_port == GTP_C_PORT:
                plane = _GTP_C
            elif outer.source_port == PFCP_PORT or outer.target_port == PFCP_PORT:
                plane = _PFCP
        if not (plane and chosen[row]):
            continue
        teid = int(gtp.teid) if gtp.present and gtp.message_type == G_PDU else -plane
        link = mix(mix(paths.salt, outer.source_high), outer.source_low)
        link = mix(mix(link, outer.target_high), outer.target_low)
        whose = mix(mix(mix(paths.salt, high[row]), low[row]), imsi[row])
        path = paths.entries[claim(paths, mix(mix(link, teid), whose))]
        if not path.packets:
            path.sender_high, path.sender_low = outer.source_high, outer.source_low
            path.receiver_high, path.receiver_low = outer.target_high, outer.target_low
            path.subscriber_high, path.subscriber_low = high[row], low[row]
            path.imsi, path.teid, path.plane, path.start = imsi[row], teid, plane, frame.time
        path.apn, path.uplink, path.downlink = apn[row], uplink[row], downlink[row]
        path.packets += 1
        path.bytes += frame.wire
        path.end = frame.time
