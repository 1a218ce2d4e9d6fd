"""Find the packet that each of Suricata's alerts is about."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.capture import to_words
from aegis_core.capture.records import ESP, GRE, ICMP, ICMPV6, LAYER, SCTP, TCP, UDP
from aegis_core.kernels import SALT, Records
from aegis_suricata.running.trail import Trail
from aegis_suricata.running.views import TRAIL, name_flows

Alert = dict[str, Any]

_PROTOCOLS = {"ICMP": ICMP, "IPv6-ICMP": ICMPV6, "TCP": TCP, "UDP": UDP, "SCTP": SCTP}
_PROTOCOLS |= {"GRE": GRE, "ESP": ESP, "IPSEC-ESP": ESP}


def place(alerts: list[Alert], trail: Trail) -> tuple[Records, NDArray[np.bool_]]:
    """Each alert's step on the trail (row 0 if there is none), and whether it ran the other way.

    An alert on a packet gives the packet's count. One on a reassembled stream, or at the end of a
    flow, gives only its flow and how many packets that had by then.
    """
    counts = np.array([a.get("pcap_cnt") or a.get("tunnel", {}).get("pcap_cnt", 0) for a in alerts])
    steps = np.zeros(len(alerts), TRAIL)
    if (counted := np.flatnonzero(counts)).size:
        for start, chunk in trail.read(counts[counted].min() - 1, counts.max()):
            here = np.flatnonzero((counts > start) & (counts <= start + len(chunk)))
            steps[here] = chunk[counts[here] - start - 1]

    reverse = np.zeros(len(alerts), bool)
    if (others := np.flatnonzero(counts == 0)).size:
        flows = flows_of([alerts[index] for index in others])
        steps[others] = _search([alerts[index] for index in others], flows, trail)
        reverse[others] = (steps["flow"][others] == flows["flow"]) & (
            steps["side"][others] != flows["side"]
        )
    return steps, reverse


def flows_of(alerts: list[Alert], tagged: bool = True) -> Records:
    """Each alert's flow and side as the trail has them, and the time that the flow began."""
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
    tags = np.array([alert.get("vlan", [0])[0] if tagged else 0 for alert in alerts])
    name_flows(SALT, layers, tags, flows)
    flows["time"] = [microseconds(a.get("flow", {}).get("start", a["timestamp"])) for a in alerts]
    return flows


def microseconds(timestamp: str) -> int:
    return round(datetime.fromisoformat(timestamp).timestamp() * 1e6)


def is_about_nothing(alert: Alert) -> bool:
    """A flow that ends is inspected once more each way, even a way that no packet went."""
    packets = {"to_server": "pkts_toserver", "to_client": "pkts_toclient"}
    counter = packets.get(alert.get("direction", ""))
    return "timeout" in alert.get("pkt_src", "") and alert.get("flow", {}).get(counter) == 0


def _search(alerts: list[Alert], flows: Records, trail: Trail) -> Records:
    """The flow's last packet; or, for a stream still running, the last in the alert's direction."""
    found = np.zeros(len(alerts), TRAIL)
    left = np.zeros(len(alerts), np.int64)  # packets of the flow that are still to be passed
    waiting: dict[Any, list[int]] = defaultdict(list)
    for index, alert in enumerate(alerts):
        left[index] = sum(
            alert.get("flow", {}).get(f"pkts_to{end}", 0) for end in ("server", "client")
        )
        waiting[int(flows["flow"][index])].append(index)
    begun = flows["time"] < trail.forgotten_until

    for _, chunk in trail.read(trail.first_since(flows["time"].min()), trail.size):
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
