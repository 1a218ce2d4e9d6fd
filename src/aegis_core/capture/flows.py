"""Name the two-way flow that a packet belongs to."""

from aegis_core.capture.addresses import source_key, target_key
from aegis_core.capture.records import ICMP, ICMPV6
from aegis_core.kernels import Record, inline, mix


@inline
def is_icmp(layer: Record) -> bool:
    return bool(layer.protocol == ICMP or layer.protocol == ICMPV6)


@inline
def flow_key(salt: int, layer: Record) -> int:
    """Equal for both directions. All ICMP between two hosts is one flow."""
    one, other = source_key(salt, layer), target_key(salt, layer)
    if not is_icmp(layer):
        one, other = mix(one, layer.source_port), mix(other, layer.target_port)
    return mix(mix(mix(salt, min(one, other)), max(one, other)), layer.protocol)


@inline
def flow_side(layer: Record) -> int:
    """0 for one direction of a flow and 1 for the other."""
    if layer.source_low != layer.target_low:
        return int(layer.source_low > layer.target_low)
    if layer.source_high != layer.target_high:
        return int(layer.source_high > layer.target_high)
    return int(layer.source_port > layer.target_port)
