"""Who was on the network: tunnels, subscribers and peers, with how much each sent."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.capture import Packets, to_address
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
    ("apn", "i2"),
    ("plane", "u1"),
    ("uplink", "?"),
    ("downlink", "?"),
]
_SUMS = {"packets": "sum", "bytes": "sum", "start": "min", "end": "max"}

Listing = list[dict[str, Any]]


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

    def listings(self, most: int) -> dict[str, tuple[int, Listing]]:
        """For subscribers, tunnels and peers: how many there are, and the busiest."""
        paths = pd.DataFrame(self._paths.filled)
        carried = paths[paths["teid"] >= 0].sort_values("packets", ascending=False, kind="stable")
        owned = carried[(carried[[*_SUBSCRIBER, "imsi"]] != 0).any(axis=1)]
        firsts = dict.fromkeys(
            (*_SENDER, *_SUBSCRIBER, "imsi", "apn", "uplink", "downlink"), "first"
        )
        ends = pd.concat(
            paths.assign(peer_high=paths[high], peer_low=paths[low])
            for high, low in (_SENDER, _RECEIVER)
        )
        planes = {name: ends["plane"] == plane for plane, name in _PLANES.items()}
        groups = {
            "subscribers": (owned, [*_SUBSCRIBER, "imsi", "apn"], {"teid": "nunique"}),
            "tunnels": (carried, [*_RECEIVER, "teid"], firsts),
            "peers": (
                ends.assign(**planes),
                ["peer_high", "peer_low"],
                dict.fromkeys(planes, "any"),
            ),
        }
        listings = {}
        for name, (rows, keys, more) in groups.items():
            summed = rows.groupby(keys, as_index=False).agg({**_SUMS, **more})
            busiest = summed.iloc[np.argsort(-summed["packets"].to_numpy(), kind="stable")[:most]]
            listings[name] = len(summed), list(map(self._tell, busiest.to_dict("records")))
        return listings

    def nodes(self) -> set[str]:
        """The addresses that receive GTP-U, GTP-C or PFCP, or send it, and are no subscriber's."""
        paths = self._paths.filled
        words = {pair for names in (_SENDER, _RECEIVER) for pair in paths[names].tolist()}
        return {str(to_address(*pair)) for pair in words - set(paths[_SUBSCRIBER].tolist())}

    def _tell(self, row: dict[Any, Any]) -> dict[str, Any]:
        told: dict[str, Any] = {}
        for party in ("peer", "sender", "receiver", "subscriber"):
            if f"{party}_low" in row:
                words = row[f"{party}_high"], row[f"{party}_low"]
                told[party] = str(to_address(*words)) if any(words) else None
        if "imsi" in row:
            told["imsi"] = str(row["imsi"])[1:] or None
            told["apn"] = self._apns[row["apn"] - 1] if row["apn"] else None
            told["teid" if "receiver" in told else "tunnels"] = row["teid"]
        if "uplink" in row:
            told["direction"] = next((way for way in ("uplink", "downlink") if row[way]), None)
        if "peer" in told:
            told["planes"] = [name for name in _PLANES.values() if row[name]]
        return told | {name: row[name] for name in _SUMS}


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
