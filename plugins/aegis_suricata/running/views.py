"""Write the packets that Suricata reads, and a trail that leads from each back to its frame.

The main stream has what is outside any tunnel, and the decapsulated inner packets. The carrier
stream has the outer packets that those were taken from, for the rules about GTP-U itself. So an
ordinary rule meets each packet once, as it would with no tunnel.

An inner packet gets a VLAN tag, which Suricata makes part of its flow key: 1 plus the number
that tells apart networks using the same addresses.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from aegis_core.capture import SECOND, Packets, flow_key, flow_side
from aegis_core.capture.records import GTP_U_PORT, NO_TIME, UDP
from aegis_core.kernels import (
    SALT,
    Bytes,
    Record,
    Records,
    copy,
    inline,
    kernel,
    mix,
    put16,
    put32le,
)
from aegis_suricata.running.sieve import Sieve, passes

MAIN, CARRIER = range(2)
TRAIL = np.dtype(
    [
        ("row", "i8"),
        ("flow", "i8"),  # 0 for a fragment that Suricata does not count in its flow
        ("time", "i8"),  # microseconds
        ("side", "u1"),
        ("inner", "?"),
        ("uplink", "?"),
        ("downlink", "?"),
        ("signalled", "?"),
    ]
)
LAST_TIME = (1 << 31) * 10**6 - 1  # libpcap reads the seconds as signed
_LONGEST = (1 << 18) - 18


def write_stream(
    stream: int, sieve: Sieve, shift: int, packets: Packets, rows: pd.DataFrame
) -> tuple[Bytes, Records]:
    """The pcap records of one stream, `shift` microseconds late, and their trail."""
    layers = packets.frames, packets.outer, packets.inner
    chosen = np.empty(2 * packets.size, np.int32)
    count, size = _choose(stream, sieve, packets.data, packets.outer, packets.inner, chosen)
    out, trail = np.frombuffer(pa.allocate_buffer(size), np.uint8), np.empty(count, TRAIL)
    networks = rows["network"].to_numpy(copy=True)
    _write(chosen, SALT, shift, packets.data, *layers, networks, out, trail)
    for name in ("uplink", "downlink", "signalled"):
        trail[name] = rows[name].to_numpy()[trail["row"]]
    trail["row"] += packets.first_row
    return out, trail


@inline
def _tagged_flow(salt: int, layer: Record, tag: int) -> int:
    return mix(flow_key(salt, layer), tag)


@kernel
def name_flows(salt: int, layers: Records, tags: NDArray[np.int64], trail: Records) -> None:
    for row in range(len(layers)):
        trail[row].flow = _tagged_flow(salt, layers[row], tags[row])
        trail[row].side = flow_side(layers[row])


@kernel
def _choose(
    stream: int,
    sieve: Sieve,
    data: Bytes,
    outers: Records,
    inners: Records,
    chosen: NDArray[np.int32],
) -> tuple[int, int]:
    """A packet to write is twice its row, plus 1 for the inner one. Gives their count and size."""
    count = size = 0
    for row in range(len(outers)):
        outer, inner = outers[row], inners[row]
        carries = could_carry = inner.version != 0
        if outer.fragment:  # its port is unknown until the first fragment has come
            carries = outer.protocol == UDP and outer.target_port == GTP_U_PORT
            could_carry = carries or (outer.protocol == UDP and not outer.target_port)
        belongs = could_carry if stream == CARRIER else not carries
        if outer.version and belongs and passes(sieve, data, outer):
            chosen[count] = 2 * row
            count, size = count + 1, size + 16 + 14 + min(outer.stop - outer.start, _LONGEST)
        if inner.version and stream == MAIN and passes(sieve, data, inner):
            chosen[count] = 2 * row + 1
            count, size = count + 1, size + 16 + 18 + min(inner.stop - inner.start, _LONGEST)
    return count, size


@kernel
def _write(
    chosen: NDArray[np.int32],
    salt: int,
    shift: int,
    data: Bytes,
    frames: Records,
    outers: Records,
    inners: Records,
    networks: NDArray[np.uint8],
    out: Bytes,
    trail: Records,
) -> None:
    at = 0
    for count in range(len(trail)):
        row = chosen[count] >> 1
        time = (frames[row].clock if frames[row].time == NO_TIME else frames[row].time) // 1000
        time = max(0, min(time + shift, LAST_TIME))
        layer, tag = (inners[row], 1 + networks[row]) if chosen[count] & 1 else (outers[row], 0)
        at = _append(data, layer, tag, time, out, at)
        step = trail[count]
        step.row, step.time, step.inner, step.side = row, time, tag != 0, flow_side(layer)
        step.flow = _tagged_flow(salt, layer, tag) if layer.completes or not layer.fragment else 0


@inline
def _append(data: Bytes, layer: Record, tag: int, time: int, out: Bytes, at: int) -> int:
    link = 18 if tag else 14
    size = min(layer.stop - layer.start, _LONGEST)
    put32le(out, at, time // (SECOND // 1000))
    put32le(out, at + 4, time % (SECOND // 1000))
    put32le(out, at + 8, link + size)
    put32le(out, at + 12, link + layer.length)
    at += 16
    out[at : at + 12] = 0
    put16(out, at + 12, 0x8100)
    put16(out, at + 14, tag)
    put16(out, at + link - 2, 0x0800 if layer.version == 4 else 0x86DD)
    copy(data, layer.start, size, out, at + link)
    return int(at + link + size)
