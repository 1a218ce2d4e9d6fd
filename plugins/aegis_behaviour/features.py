"""Describe each slice beside the others of its source, of its target, and of the two together.

Every feature is a count, a share, a size or a duration. None is an address, a port's number, a
TEID, a time of day, or a header field by which a tool could be recognised.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_behaviour.probes import recall
from aegis_behaviour.slices import ANSWERING, MIDSTREAM, PROBE_PACKETS, STRAY_FLAGS
from aegis_core.capture import SECOND
from aegis_core.capture.records import ICMP, TCP, UDP
from aegis_core.kernels import Peers, Records
from aegis_core.kernels import Table as Probes

Table = dict[str, NDArray[Any]]

_MOMENT = 0.05  # seconds added to every span, so that two close packets are not a huge rate
_SERVICE_PORTS = 1024
_MANY_CONNECTIONS = 100


def describe(probes: Probes, records: Records, due: NDArray[np.bool_]) -> Table:
    s = {name: records[name].copy() for name in records.dtype.names or ()}
    origin = s["first"].min(initial=np.iinfo(np.int64).max)
    first, last = (s["first"] - origin) / SECOND, (s["last"] - origin) / SECOND
    age = (s["last"] - s["began"]) / SECOND
    flows = Peers(s["flow"], s["began"]).leads
    answered = s["replies"] > 0
    served = answered & ~s["refused"]
    # Like is counted with like, so that a scan stands out however busy its source also is.
    kind = Peers(
        s["protocol"], _is_barren(s), s["opening"] == ANSWERING, s["opening"] == STRAY_FLAGS
    ).keys

    def among(name: str, peers: Peers) -> Table:
        count, seconds = peers.total(), peers.span(first, last) + _MOMENT
        return {
            f"{name}_flows": peers.total(flows),
            f"{name}_seconds": seconds,
            f"{name}_flow_rate": peers.total(flows) / seconds,
            f"{name}_packet_rate": peers.total(s["packets"]) / seconds,
            f"{name}_served": peers.total(served) / count,
            f"{name}_established": peers.total(s["established"]) / count,
        }

    pair, source, target = (
        Peers(kind, s["source"], s["target"]),
        Peers(kind, s["source"]),
        Peers(kind, s["target"]),
    )
    sweep, service = Peers(source.keys, s["port"]), Peers(target.keys, s["port"])
    pair_slices, pair_leads = pair.total(), pair.leads
    endpoint = Peers(pair.keys, s["port"])
    sweep_hosts, service_sources = sweep.total(endpoint.leads), service.total(endpoint.leads)
    hosts = Peers(s["source"], s["target"])
    pair_packets = pair.total(s["packets"])
    typical_packets = target.total(pair_packets * s["packets"]) / target.total(s["packets"])
    vain_ports, vain_hosts = np.zeros((2, len(records)), np.int64)
    recall(probes, records, vain_ports, vain_hosts)
    columns = {
        "is_tcp": s["protocol"] == TCP,
        "is_udp": s["protocol"] == UDP,
        "is_icmp": s["protocol"] == ICMP,
        "began_midstream": s["opening"] == MIDSTREAM,
        "began_with_stray_flags": s["opening"] == STRAY_FLAGS,
        "began_with_an_answer": s["opening"] == ANSWERING,
        **{
            name: s[name] for name in ("established", "refused", "closed", "from_service", "forged")
        },
        **{
            name: s[name]
            for name in ("packets", "data_packets", "syns", "sent_bytes", "reply_bytes")
        },
        "age": age,
        "packet_rate": s["packets"] / (last - first + _MOMENT),
        "mean_size": s["bytes"] / np.maximum(s["data_packets"], 1),
        "size_range": s["longest"] - s["shortest"],
        "reply_ratio": s["replies"] / np.maximum(s["sent_packets"], 1),
        "small_window_share": s["small_windows"] / np.maximum(s["packets"], 1),
        **among("pair", pair),
        "pair_packets": pair_packets,
        # Near 1 for the sources that load the target, and far from it for bystanders.
        "pair_weight": pair_packets / typical_packets,
        "pair_answer_ratio": pair.total(s["answers"]) / np.maximum(pair.total(s["messages"]), 1),
        "pair_to_services": pair.total(s["port"] < _SERVICE_PORTS) / pair_slices,
        "pair_vain_ports": np.bitwise_count(vain_ports.view(np.uint64)),
        "pair_ports": pair.total(endpoint.leads),
        "pair_flows_to_port": endpoint.total(flows),
        "pair_data_rate": pair.total(s["data_packets"]) / (pair.span(first, last) + _MOMENT),
        "pair_held": pair.total(flows & (age >= 10)),
        "pair_mean_age": pair.total(age) / pair_slices,
        "pair_mean_sent": pair.total(s["sent_bytes"]) / pair_slices,
        "pair_mean_reply": pair.total(s["reply_bytes"]) / pair_slices,
        "pair_small_windows": pair.total(s["small_windows"] > 0) / pair_slices,
        "pair_other_connections": hosts.total(s["established"]) - pair.total(s["established"]),
        **among("sweep", sweep),
        "sweep_hosts": sweep_hosts,
        "sweep_vain_hosts": np.bitwise_count(vain_hosts.view(np.uint64)),
        "sweep_density": sweep_hosts / sweep.distinct(s["neighbourhood"]),
        "source_hosts": source.total(pair_leads),
        "source_served": source.total(served) / source.total(),
        **among("target", target),
        "target_sources": target.total(pair_leads),
        "target_sources_per_tunnel": target.total(pair_leads) / target.distinct(s["tunnel"]),
        "target_from_services": target.total(s["from_service"]) / target.total(),
        "target_mean_size": target.total(s["bytes"]) / np.maximum(target.total(s["packets"]), 1),
        "service_sources": service_sources,
        "service_packet_rate": service.total(s["packets"]) / (service.span(first, last) + _MOMENT),
        "others_answered": _others_answered(s, hosts, answered),
    }
    # Trees are slow to find these products, and they are what tells a flood from heavy use.
    unheeded = columns["is_udp"] & (columns["pair_answer_ratio"] == 0) & ~s["from_service"]
    unheeded &= (columns["others_answered"] > 0.5) | (columns["others_answered"] < 0)
    unheeded &= (columns["pair_other_connections"] == 0) & ~s["forged"]
    columns["unheeded_packet_rate"] = unheeded * columns["pair_packet_rate"]
    connecting = columns["pair_established"] * (columns["pair_flows_to_port"] >= _MANY_CONNECTIONS)
    columns["connection_rate"] = connecting * columns["pair_flow_rate"]
    columns["tunnelled_connection_rate"] = columns["connection_rate"] * (s["tunnel"] != 0)
    return {name: column[due].astype(np.float32) for name, column in columns.items()}


def crowded(records: Records) -> NDArray[np.bool_]:
    return Peers(records["target"]).total() >= len(records) / 32


def _is_barren(s: Table) -> NDArray[np.bool_]:
    return np.where(s["protocol"] == TCP, s["sent_bytes"] == 0, s["sent_packets"] <= PROBE_PACKETS)


def _others_answered(s: Table, hosts: Peers, answered: NDArray[np.bool_]) -> NDArray[np.float64]:
    """How often other hosts are answered; -1 with none. Silence means little on a one-way tap."""
    source, target = Peers(s["source"]), Peers(s["target"])
    talking = ~_is_barren(s)

    def elsewhere(chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        return int(chosen.sum()) - source.total(chosen) - target.total(chosen) + hosts.total(chosen)

    others = elsewhere(talking)
    return np.where(others > 0, elsewhere(talking & answered) / np.maximum(others, 1), -1)
