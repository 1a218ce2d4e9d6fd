"""Alerts from the eve.json of an earlier Suricata run.

That run may have read the same file, its decapsulated packets, or the wire. So an alert belongs to
the frame with its number, time and hosts; or else to its flow's last packet by then.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aegis_core import AegisError, Run
from aegis_core.capture import Packets
from aegis_core.kernels import SALT, Records
from aegis_suricata.matches import ALERTS_AT_ONCE, Match
from aegis_suricata.recorded.eve import SLACK, EveLog, decode, meaning
from aegis_suricata.rules.meaning import CONFIDENCE
from aegis_suricata.running.views import TRAIL, name_flows

_FOUND = np.dtype([("row", "i8"), ("inner", "?"), ("reverse", "?"), ("exact", "?")])


class Recorded:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._log = EveLog(path)
        self._fired: Counter[int] = Counter()
        self._alerts = self._log.index
        self._unplaced = self._alerts.sort_values("time")
        self.labels = self._log.labels

    def start(self, run: Run) -> None:
        self._run = run
        self._found = np.zeros(len(self._alerts), _FOUND)
        self._tunnelled = False

    def feed(self, packets: Packets, rows: pd.DataFrame) -> None:
        self._tunnelled |= bool(packets.inner["version"].any())
        if self._unplaced.empty:
            return
        steps = pd.concat([_steps(packets, False), _steps(packets, True)])
        steps = steps[steps["hosts"].isin(self._unplaced["hosts"])]
        alerts = self._unplaced[self._unplaced["hosts"].isin(steps["hosts"])].reset_index()
        steps = steps.rename(columns={"time": "seen"}).sort_values(["seen", "row"], kind="stable")

        def nearest(alerts: pd.DataFrame, **how: Any) -> pd.DataFrame:
            ours = steps[["seen", "row", "inner", "flow", "side"]]
            by = ["flow", "side"]
            return pd.merge_asof(alerts, ours, left_on="time", right_on="seen", by=by, **how)

        latest = nearest(alerts)
        self._note(latest[latest["seen"] >= latest["earliest"]], exact=False)
        left = alerts[self._found["row"][alerts["index"]] == 0]
        self._note(nearest(left, direction="forward", tolerance=SLACK).dropna(), exact=False)
        same = alerts.merge(steps, on=["number", "hosts"], suffixes=("", "_seen"))
        same["reverse"] = (same["flow"] == same["flow_seen"]) & (same["side"] != same["side_seen"])
        self._note(same[(same["seen"] - same["time"]).abs() <= SLACK], exact=True)

    def so_far(self) -> Iterator[list[Match]]:
        placed = np.flatnonzero(self._found["row"])
        self._unplaced = self._unplaced.drop(placed)
        with self._path.open("rb") as file:
            for start in range(0, len(placed), ALERTS_AT_ONCE):
                matches = []
                for number in placed[start : start + ALERTS_AT_ONCE]:
                    file.seek(self._alerts["offset"].iat[number])
                    alert = decode(file.readline())
                    row, inner, reverse, _ = self._found[number].tolist()
                    label, fight = meaning(alert)
                    self._fired[alert["alert"]["signature_id"]] += 1
                    matches.append(Match(row, alert, inner, reverse, label, CONFIDENCE, fight))
                yield matches
        self._tunnelled &= not self._found["inner"].any()
        self._found["row"] = 0

    def finish(self) -> Iterator[list[Match]]:
        yield from self.so_far()
        if self._tunnelled:
            why = f"Suricata does not open GTP-U, and no alert of {self._path.name} is from inside"
            self._run.skipped("signatures inside the tunnels", why)

    def close(self) -> None:
        """Nothing stays open."""

    release = close

    def describe(self) -> dict[str, Any]:
        total, lost = len(self._alerts), len(self._unplaced)
        if total and lost == total:
            raise AegisError(f"{self._path}: none of its {total:,} alerts fits a packet given")
        warnings = [f"{self._path}: {lost:,} of {total:,} alerts fit no packet given"] * (lost > 0)
        warnings += [f"{self._path}: its last line is cut short, and was left out"] * self._log.cut
        return {
            "eve": str(self._path),
            "alerts": {str(sid): count for sid, count in sorted(self._fired.items())},
            "alerts_unplaced": lost,
            "warnings": warnings,
        }

    def _note(self, pairs: pd.DataFrame, exact: bool) -> None:
        pairs = pairs[~self._found["exact"][pairs["index"]]]
        for name in ("row", "inner", "reverse"):
            self._found[name][pairs["index"]] = pairs.get(name, False)
        self._found["exact"][pairs["index"]] = exact


def _steps(packets: Packets, inner: bool) -> pd.DataFrame:
    layers: Records = packets.inner if inner else packets.outer
    flows = np.zeros(packets.size, TRAIL)
    name_flows(SALT, layers, np.zeros(packets.size, np.int64), flows)
    hosts = layers["source_high"] ^ layers["source_low"] ^ layers["target_high"]
    steps = {
        "row": packets.first_row + np.arange(packets.size),
        "number": packets.frames["number"],
        "time": packets.frames["time"] // 1000,
        "hosts": hosts ^ layers["target_low"],
        "flow": flows["flow"],
        "side": flows["side"].astype(np.int64),
        "inner": inner,
    }
    return pd.DataFrame(steps).iloc[np.flatnonzero(layers["version"])]
