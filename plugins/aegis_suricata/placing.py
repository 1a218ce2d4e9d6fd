"""Find the packet that each of Suricata's alerts is about."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.capture import to_words
from aegis_core.capture.records import ICMP, ICMPV6, LAYER, SCTP, TCP, UDP
from aegis_core.kernels import Records
from aegis_suricata.views import TRAIL, name_flows

Alert = dict[str, Any]

_CHUNK = 1 << 18
_PROTOCOLS = {"ICMP": ICMP, "IPv6-ICMP": ICMPV6, "TCP": TCP, "UDP": UDP, "SCTP": SCTP}


def place(alerts: list[Alert], trail: Path) -> tuple[Records, NDArray[np.bool_]]:
    """Each alert's step on the trail (row 0 if there is none), and whether it ran the other way.

    An alert on a packet gives the packet's count. One on a reassembled stream, or at the end of a
    flow, gives only its flow and how many packets that had by then.
    """
    counts = np.array([a.get("pcap_cnt") or a.get("tunnel", {}).get("pcap_cnt", 0) for a in alerts])
    steps = np.zeros(len(alerts), TRAIL)
    if (counted := np.flatnonzero(counts)).size:
        for start, chunk in _chunks(trail, counts[counted].min() - 1, counts.max()):
            here = np.flatnonzero((counts > start) & (counts <= start + len(chunk)))
            steps[here] = chunk[counts[here] - start - 1]

    reverse = np.zeros(len(alerts), bool)
    if (others := np.flatnonzero(counts == 0)).size:
        flows = _flows_of([alerts[index] for index in others])
        steps[others] = _search([alerts[index] for index in others], flows, trail)
        reverse[others] = (steps["flow"][others] == flows["flow"]) & (
            steps["side"][others] != flows["side"]
        )
    return steps, reverse


def _chunks(trail: Path, start: int, stop: int) -> Iterator[tuple[int, Records]]:
    for at in range(start, stop, _CHUNK):
        yield at, np.fromfile(trail, TRAIL, min(_CHUNK, stop - at), offset=at * TRAIL.itemsize)


def _flows_of(alerts: list[Alert]) -> Records:
    layers = np.zeros(len(alerts), LAYER)
    fields = [
        "source_high",
        "source_low",
        "target_high",
        "target_low",
        "source_port",
        "target_port",
        "protocol",
    ]
    layers[fields] = [
        (
            *to_words(alert.get("src_ip", "::")),
            *to_words(alert.get("dest_ip", "::")),
            alert.get("src_port", 0),
            alert.get("dest_port", 0),
            _PROTOCOLS.get(alert.get("proto", ""), 0),
        )
        for alert in alerts
    ]
    flows = np.zeros(len(alerts), TRAIL)
    name_flows(layers, np.array([alert.get("vlan", [0])[0] for alert in alerts]), flows)
    starts = pd.to_datetime(
        [alert.get("flow", {}).get("start", alert["timestamp"]) for alert in alerts], utc=True
    )
    flows["time"] = starts.as_unit("us").astype(np.int64)
    return flows


def _search(alerts: list[Alert], flows: Records, trail: Path) -> Records:
    """The flow's last packet; or, for a stream still running, the last in the alert's direction."""
    found = np.zeros(len(alerts), TRAIL)
    left = np.zeros(len(alerts), np.int64)  # packets of the flow that are still to be passed
    waiting: dict[Any, list[int]] = defaultdict(list)
    for index, alert in enumerate(alerts):
        left[index] = sum(
            alert.get("flow", {}).get(f"pkts_to{end}", 0) for end in ("server", "client")
        )
        waiting[int(flows["flow"][index])].append(index)
    begun = np.zeros(len(alerts), bool)

    for _, chunk in _chunks(trail, 0, trail.stat().st_size // TRAIL.itemsize):
        # A tunnel that Suricata opened itself has flows that we never saw. Use their first packet.
        times, firsts = np.unique(chunk["time"], return_index=True)
        at_start = pd.Index(times).get_indexer(flows["time"])
        unplaced = (at_start >= 0) & (found["row"] == 0)
        found[unplaced] = chunk[firsts[at_start[unplaced]]]
        chunk = chunk[pd.Index(chunk["flow"]).isin(flows["flow"])]
        for flow, places in pd.Series(chunk["flow"]).groupby(chunk["flow"]).indices.items():
            for index in waiting[flow]:
                steps = chunk[places]
                if not begun[index]:
                    steps = steps[np.logical_or.accumulate(steps["time"] == flows["time"][index])]
                    begun[index] = len(steps) > 0
                steps = steps[: left[index]]
                left[index] -= len(steps)
                if "timeout" not in alerts[index].get("pkt_src", ""):
                    steps = steps[steps["side"] == flows["side"][index]]
                if len(steps):
                    found[index] = steps[-1]
    return found
