"""Attacks, by kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from simulator.attacks import floods, fragments, malformed, scans, signalling, slow, tunnels
from simulator.attacks.plot import Plot
from simulator.network import CORES
from simulator.wire.tables import FIN, PSH, URG

Script = Callable[[Plot], None]


@dataclass(frozen=True)
class Attack:
    label: str
    run: Script
    cores: tuple[str, ...]
    needs_signalling: bool


_SCRIPTS: dict[str, dict[str, Script]] = {
    "flood": {
        "syn_flood": floods.syn_flood,
        "ack_flood": floods.ack_flood,
        "udp_flood": floods.udp_flood,
        "udp_stream_flood": floods.udp_stream_flood,
        "icmp_flood": floods.icmp_flood,
        "http_flood": floods.http_flood,
        "reflection_flood": floods.reflection_flood,
    },
    "scan": {
        "syn_scan": scans.syn_scan,
        "connect_scan": scans.connect_scan,
        "udp_scan": scans.udp_scan,
        "fin_scan": partial(scans.flag_scan, flags=FIN),
        "null_scan": partial(scans.flag_scan, flags=0),
        "xmas_scan": partial(scans.flag_scan, flags=FIN | PSH | URG),
        "ping_sweep": scans.ping_sweep,
        "port_sweep": scans.port_sweep,
        "udp_sweep": scans.udp_sweep,
    },
    "slow_dos": {
        "slow_headers": slow.slow_headers,
        "slow_body": slow.slow_body,
        "slow_read": slow.slow_read,
    },
    "invalid_teid": {
        "teid_zero": tunnels.teid_zero,
        "teid_guessing": partial(tunnels.teid_search, in_order=False),
        "teid_sweep": partial(tunnels.teid_search, in_order=True),
        "released_tunnel": tunnels.released_tunnel,
    },
    "spoofing": {
        "spoofed_subscriber": partial(tunnels.spoofed_source, of_subscriber=True),
        "spoofed_nobody": partial(tunnels.spoofed_source, of_subscriber=False),
        "tunnel_injection": tunnels.tunnel_injection,
    },
    "gtp_in_gtp": {
        "gtpu_in_gtp": tunnels.gtpu_in_gtp,
        "gtpc_in_gtp": partial(tunnels.control_in_gtp, cores=("3g", "4g")),
        "pfcp_in_gtp": partial(tunnels.control_in_gtp, cores=("5g",)),
    },
    "malformed": {
        **{
            breakage.__name__: partial(malformed.broken_gtpu, breakage=breakage)
            for breakage in (
                malformed.bad_version,
                malformed.bad_length,
                malformed.undefined_type,
                malformed.zero_length_extension,
                malformed.runaway_extension,
            )
        },
        "broken_inner_header": malformed.broken_inner_header,
        "broken_element": partial(malformed.bad_elements, missing=False),
        "missing_element": partial(malformed.bad_elements, missing=True),
    },
    "fragmented": {
        f"{cut.__name__}_fragments": partial(fragments.fragment_attack, cut=cut)
        for cut in (fragments.overlapping, fragments.tiny, fragments.unfinished)
    },
    "signalling_abuse": {
        "setup_flood": signalling.setup_flood,
        "echo_flood": signalling.echo_flood,
        "stranger_deletion": signalling.stranger_deletion,
        "stranger_modification": signalling.stranger_modification,
        "redirected_forwarding": signalling.redirected_forwarding,
        "unknown_sessions": signalling.unknown_sessions,
        "out_of_state": signalling.out_of_state,
        "forged_error_indication": signalling.forged_error_indication,
        "imsi_enumeration": signalling.imsi_enumeration,
        "location_request": signalling.location_request,
        "imsi_claim": signalling.imsi_claim,
    },
}
_GTP_C_ONLY = {"imsi_enumeration", "location_request", "imsi_claim"}
_NEED_SIGNALLING = {"released_tunnel", "broken_element", "missing_element"} | (
    _SCRIPTS["signalling_abuse"].keys() - {"echo_flood", "forged_error_indication"}
)

ATTACKS = {
    kind: Attack(
        label, script, ("3g", "4g") if kind in _GTP_C_ONLY else CORES, kind in _NEED_SIGNALLING
    )
    for label, scripts in _SCRIPTS.items()
    for kind, script in scripts.items()
}


def kinds_of(*names: str) -> list[str]:
    """Replace each label among these names by its kinds."""
    return [kind for name in names for kind in _SCRIPTS.get(name, (name,))]
