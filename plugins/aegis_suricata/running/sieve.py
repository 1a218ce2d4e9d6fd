"""Spare Suricata the packets that no rule can match. A small pack leaves it very few.

Each bit stands for one set of conditions, and each table says which of them a field's value meets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture.records import TCP, UDP
from aegis_core.kernels import Bytes, Record, inline
from aegis_suricata.rules.conditions import ANY_PORT, Conditions, conditions_of, ports_of
from aegis_suricata.rules.rule import Key, Rule

_BITS, _DEPTH, _ABSENT = 63, 32, 256
_MOST_RULES = 500
_EVERYTHING = Conditions((TCP, UDP), ANY_PORT, ANY_PORT, 0, {})
# Suricata opens these tunnels itself, and any rule may match inside.
_OPENED = Conditions((UDP,), ANY_PORT, ports_of("$GENEVE_PORTS,$VXLAN_PORTS,$TEREDO_PORTS"), 0, {})


class Sieve(NamedTuple):
    protocol: NDArray[np.int64]
    source_port: NDArray[np.int64]
    target_port: NDArray[np.int64]
    flags: NDArray[np.int64]
    payload: NDArray[np.int64]  # by offset and value
    whole_flows: int  # the bits that need no look at the payload


def make_sieve(rules: Sequence[Rule]) -> tuple[Sieve, set[Key]]:
    """Also the rules whose alerts come from flows that Suricata may see only in part."""
    needed = {rule.key: conditions_of(rule) for rule in rules} if len(rules) <= _MOST_RULES else {}
    distinct = {}
    for each in [_OPENED, *needed.values()]:
        backward = each._replace(source_ports=each.target_ports, target_ports=each.source_ports)
        for way in each, backward:
            distinct[way[:4], *((at, ok.tobytes()) for at, ok in way.payload.items())] = way
    chosen = list(distinct.values())
    if not needed or len(chosen) > _BITS:
        chosen, needed = [_EVERYTHING], {}
    return _tables(chosen), {key for key, each in needed.items() if each.is_per_packet}


def _tables(chosen: Sequence[Conditions]) -> Sieve:
    protocol, flags, sources, targets = (np.zeros(n, np.int64) for n in (256, 256, 65536, 65536))
    payload = np.full((_DEPTH, _ABSENT + 1), -1, np.int64)
    whole_flows = 0
    for number, each in enumerate(chosen):
        bit = 1 << number
        protocol[list(each.protocols)] |= bit
        flags[np.arange(256) & each.flags == each.flags] |= bit
        for table, ranges in (sources, each.source_ports), (targets, each.target_ports):
            for low, high in ranges:
                table[low : high + 1] |= bit
        for offset, accepted in each.payload.items():
            if offset < _DEPTH:
                payload[offset, ~np.append(accepted, False)] &= ~bit
        whole_flows |= bit * (not each.payload)
    return Sieve(protocol, sources, targets, flags, payload, whole_flows)


@inline
def passes(sieve: Sieve, data: Bytes, layer: Record) -> bool:
    ordinary = layer.has_transport and (layer.protocol == TCP or layer.protocol == UDP)
    if layer.fragment or not ordinary or layer.stop - layer.start < layer.length:
        return True
    alive = sieve.protocol[layer.protocol] & sieve.flags[layer.tcp_flags]
    alive &= sieve.source_port[layer.source_port] & sieve.target_port[layer.target_port]
    for offset in range(_DEPTH):
        if not alive or alive & sieve.whole_flows:
            break
        at = layer.payload + offset
        alive &= sieve.payload[offset, data[at] if at < layer.stop else _ABSENT]
    return bool(alive)
