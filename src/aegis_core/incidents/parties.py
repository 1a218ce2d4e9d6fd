"""Who sent a packet, and to whom."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import Packets, spell_address
from aegis_core.capture.records import UDP
from aegis_core.kernels import Record, Records, kernel
from aegis_core.plugin.contracts import Columns

# Incidents use these columns when an extractor provides them.
CONTEXT = ("uplink", "intruder", "subscriber_high", "subscriber_low", "imsi_digits", "apn")

ADDRESS = ("high", "low")
ENDS = np.dtype(
    [
        *((f"{end}_{word}", "i8") for end in ("sender", "receiver") for word in ADDRESS),  # outer
        *((f"{end}_{word}", "i8") for end in ("source", "target") for word in ADDRESS),  # innermost
        ("teid", "u4"),
        *((f"{end}port", "u2") for end in ("", "source_", "sender_", "receiver_")),
        ("protocol", "u1"),
        ("tunnelled", "?"),
    ]
)


def ends_of(packets: Packets) -> Records:
    """What is worth keeping of each packet, in case it turns out to be part of an attack."""
    ends = np.empty(packets.size, ENDS)
    _copy_ends(packets.outer, packets.gtp, packets.inner, ends)
    return ends


@kernel
def _copy_ends(outers: Records, gtps: Records, inners: Records, ends: Records) -> None:
    for row in range(len(ends)):
        end, outer = ends[row], outers[row]
        layer = inners[row] if inners[row].version else outer
        end.sender_high, end.sender_low = outer.source_high, outer.source_low
        end.receiver_high, end.receiver_low = outer.target_high, outer.target_low
        end.source_high, end.source_low = layer.source_high, layer.source_low
        end.target_high, end.target_low = layer.target_high, layer.target_low
        end.teid, end.tunnelled = gtps[row].teid, gtps[row].present
        end.port, end.protocol = layer.target_port, layer.protocol
        end.source_port = layer.source_port
        end.sender_port, end.receiver_port = outer.source_port, outer.target_port


def has_subscriber(context: Columns) -> NDArray[np.bool_]:
    return np.asarray(context["subscriber_high"] | context["subscriber_low"], bool)


def name_parties(
    ends: Records, context: Columns, outer: NDArray[np.bool_], reverse: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Rewrite `source` and `target` as attacker and victim.

    Return where the attacker's address is not the one in the packet.
    """
    renamed = owned = np.zeros(len(ends), bool)
    if "uplink" in context:
        # What a stranger sends into a tunnel is the stranger's doing, not the subscriber's.
        renamed = context["intruder"] & ~outer & ~reverse
        outer = outer | renamed
        owned = context["uplink"] & has_subscriber(context) & ~outer
    for word in ADDRESS:
        source, target = ends[f"source_{word}"], ends[f"target_{word}"]
        if owned.any():
            renamed = renamed | owned & (source != context[f"subscriber_{word}"])
            source[owned] = context[f"subscriber_{word}"][owned]
        source[outer], target[outer] = (
            ends[f"sender_{word}"][outer],
            ends[f"receiver_{word}"][outer],
        )
        source[reverse], target[reverse] = target[reverse], source[reverse]
    ends["port"][outer | reverse] = 0
    ends["protocol"][outer & ends["tunnelled"]] = UDP
    return renamed


def flow_of(end: Record, outer: bool) -> dict[str, Any]:
    """A packet's addresses, protocol and ports, before its parties are named."""
    outer = outer and bool(end["tunnelled"])
    source, target = ("sender", "receiver") if outer else ("source", "target")
    return {
        "source": spell_address(end[f"{source}_high"], end[f"{source}_low"]),
        "target": spell_address(end[f"{target}_high"], end[f"{target}_low"]),
        "protocol": UDP if outer else int(end["protocol"]),
        "source_port": int(end["sender_port" if outer else "source_port"]),
        "target_port": int(end["receiver_port" if outer else "port"]),
    }
