"""Find the live IPv4 tunnels and sessions of a real capture."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import aegis_core
from aegis_core.capture import Capture, decode, to_address
from workshop.dialects import DIALECTS, Session
from workshop.forgeries import Site
from workshop.tshark import fields

_SHORTEST = 1.0  # seconds of life that an attack needs
_FEWEST = 10  # uplink packets that establish whose a tunnel is

# Per protocol: type, sequence number, header identifier, cause, sender's identifier, IMSI, APN.
_FIELDS = {
    "gtpv1": "gtp.message gtp.seq_number gtp.teid gtp.cause gtp.teid_cp e212.imsi gtp.apn",
    "gtpv2": "gtpv2.message_type gtpv2.seq gtpv2.teid gtpv2.cause gtpv2.f_teid_gre_key"
    " e212.imsi gtpv2.apn",
    "pfcp": "pfcp.msg_type pfcp.seqno pfcp.seid pfcp.cause pfcp.seid e212.imsi pfcp.apn_dnn",
}
_FILTERS = {"gtpv1": "gtp && udp.port == 2123", "gtpv2": "gtpv2", "pfcp": "pfcp"}
_ACCEPTED = {"gtpv1": "128", "gtpv2": "16", "pfcp": "1"}


def tunnels(capture: Path) -> list[Site]:
    """Uplink tunnels with one sender and one inner source, for as long as they carry traffic."""
    table = aegis_core.features(capture, "tunnel")
    assert table is not None
    wanted = (table["uplink"] & (table["repeat_of"].fillna(0) == 0)).to_numpy()
    seen: dict[tuple[str, int], list[tuple[float, str, str, int]]] = defaultdict(list)
    for p in decode([Capture(str(capture))]):
        usable = (p.outer["version"] == 4) & (p.inner["version"] == 4)
        for row in np.flatnonzero(usable & wanted[p.first_row - 1 :][: p.size]):
            outer, inner, gtp = p.outer[row], p.inner[row], p.gtp[row]
            radio, core, ue = (
                str(to_address(layer[f"{end}_high"], layer[f"{end}_low"]))
                for layer, end in ((outer, "source"), (outer, "target"), (inner, "source"))
            )
            time = int(p.frames["time"][row]) / 1e9
            seen[core, int(gtp["teid"])].append((time, radio, ue, int(gtp["pdu_type"])))
    sites = []
    for (core, teid), uses in seen.items():
        (start, radio, ue, container), end = min(uses), max(uses)[0]
        steady = len({use[1:3] for use in uses}) == 1
        if steady and len(uses) >= _FEWEST and end - start >= _SHORTEST:
            session = Session(radio, core, 0, 0, radio, core, teid, 0, ue, "")
            sites.append(Site(session, start, end, None, container if container >= 0 else None))
    return [replace(site, neighbour=_neighbour(site, sites)) for site in sites]


def _neighbour(site: Site, sites: list[Site]) -> str | None:
    others = (each for each in sites if each.start < site.end and site.start < each.end)
    return next((each.session.ue for each in others if each.session.ue != site.session.ue), None)


def sessions(capture: Path) -> list[Site]:
    """Sessions from their acceptance to their deletion, or to the last control message.

    Their user planes are not read: made-up tunnels between the two peers stand in for them.
    """
    names = sorted({name for each in _FIELDS.values() for name in each.split()})
    names += ["frame.time_epoch", "ip.src", "ip.dst"]
    wanted = f"ip && !icmp && (({') || ('.join(_FILTERS.values())}))"
    rows = [dict(zip(names, row, strict=True)) for row in fields(capture, wanted, *names)]
    return [site for name in _FIELDS for site in _sessions(name, rows)]


def _sessions(name: str, rows: list[dict[str, str]]) -> list[Site]:
    d, asked, ended = DIALECTS[name], {}, []
    live: dict[tuple[str, int], Site] = {}
    last = max((float(row["frame.time_epoch"]) for row in rows), default=0.0)
    for row in rows:
        values = [row[each].split(",") for each in _FIELDS[name].split()]
        kind, seq, header, cause, own, imsi, apn = (each[0] for each in values)
        if not (kind and header):
            continue
        own = values[4][-1] if name == "pfcp" else own
        time, source, target = float(row["frame.time_epoch"]), row["ip.src"], row["ip.dst"]
        if int(kind, 0) == d.CREATE:
            asked[source, target, seq] = imsi, apn or "internet"
        elif int(kind, 0) == d.CREATE + 1 and cause == _ACCEPTED[name] and own:
            if known := asked.get((target, source, seq)):
                ids = int(header, 0), int(own, 0)
                s = Session(target, source, *ids, target, source, 1, 1, "100.64.0.1", *known)
                live[source, s.server_id] = Site(s, time, last, d)
        elif int(kind, 0) == d.DELETE and (site := live.pop((target, int(header, 0)), None)):
            ended.append(replace(site, end=time))
    return [site for site in (*ended, *live.values()) if site.end - site.start >= _SHORTEST]
