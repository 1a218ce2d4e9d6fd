"""Incidents as Suricata's EVE events. Whatever its schema has no place for is under `aegis`."""

import json
from typing import Any

from aegis_core.output.wording import SEVERITIES, Summary

FORMAT = 1
INCIDENT_SID = 9_900_000
_NO_TIME = "1970-01-01T00:00:00.000000+0000"
_PROTOCOLS = {1: "ICMP", 6: "TCP", 17: "UDP", 58: "IPv6-ICMP", 132: "SCTP"}
_ICMP = (1, 58)

Event = dict[str, Any]


def line(event: Event) -> str:
    return json.dumps(event, separators=(",", ":")) + "\n"


def closing_events(summary: Summary) -> list[Event]:
    """The incidents; and the run's status, unless every expert looked at every capture."""
    pseudonymous = bool(summary["provenance"]["pseudonyms"])
    incidents = [*summary["incidents"], *summary.get("withdrawn", ())]
    events = [incident_event(incident, pseudonymous) for incident in incidents]
    absent = {name: each["reason"] for name, each in summary["experts"].items() if not each["ran"]}
    if absent or summary["failed"] or not summary["inspected"]:
        gaps = {"did_not_run": absent, "failed": summary["failed"]}
        events.append(status_event(summary["start"], status=summary["status"], **gaps))
    return events


def incident_event(incident: Summary, pseudonymous: bool) -> Event:
    """The protocol, ports and Community ID are those of the incident's first packet."""
    first, state = incident["first"], incident.get("state", "closed")
    ends = {"src_ip": incident["source"], "dest_ip": incident["target"]}
    event: Event = {
        "timestamp": incident["start" if state in ("open", "closed") else "end"] or _NO_TIME,
        "event_type": "alert",
        **{key: address for key, address in ends.items() if address and "/" not in address},
        "proto": _PROTOCOLS.get(first["protocol"], f"{first['protocol']:03d}"),
    }
    if first["protocol"] in _PROTOCOLS and [*ends.values()] == [first["source"], first["target"]]:
        icmp = first["protocol"] in _ICMP
        keys = ("icmp_type", "icmp_code") if icmp else ("src_port", "dest_port")
        event.update(zip(keys, (first["source_port"], first["target_port"]), strict=True))
    if not pseudonymous and (community := _community_id(first)):
        event["community_id"] = community
    event["alert"] = {
        "action": "allowed",
        "gid": 1,
        "signature_id": INCIDENT_SID,
        "rev": 1,
        "signature": f"Aegis incident: {incident['label']}",
        "category": incident["label"],
        "severity": SEVERITIES.index(incident["severity"]) + 1,
    }
    details = {key: value for key, value in incident.items() if key != "id"}
    event["aegis"] = {"format": FORMAT, "incident": incident["id"], "state": state, **details}
    return event


def status_event(when: str | None, **status: Any) -> Event:
    return {"timestamp": when or _NO_TIME, "event_type": "aegis", "aegis": status}


def _community_id(flow: dict[str, Any]) -> str | None:
    from communityid import CommunityID, FlowTuple
    from communityid.error import FlowTupleError

    ports = [flow["source_port"], flow["target_port"]] * (flow["protocol"] in _PROTOCOLS)
    try:
        flow_tuple = FlowTuple(flow["protocol"], flow["source"], flow["target"], *ports)
    except FlowTupleError:
        return None
    community: str | None = CommunityID().calc(flow_tuple)
    return community
