"""The 18 packet features of the GTP-AEGIS paper (its Table 3)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core import Columns, Extractor, Run
from aegis_core.capture import SECOND, Packets, flow_key, flow_side
from aegis_core.capture.records import NO_TIME, UDP
from aegis_core.kernels import (
    Bytes,
    Records,
    Table,
    be64,
    blank_columns,
    claim,
    in_parallel,
    inline,
    kernel,
    mix,
    new_table,
)

_ABSENT = -1
_LONGEST = 65535
_COUNTS = np.arange(_LONGEST + 1.0)
_SURPRISE = _COUNTS * np.log2(np.maximum(_COUNTS, 1))  # c log c, for each count of one byte value
_LANES = 2
_ROWS_PER_HISTOGRAM = 1024  # fewer than any core's share, so no two cores use the same one


class _Features(NamedTuple):
    packet_length: NDArray[np.int64]
    ip_total_length: NDArray[np.int32]
    ttl: NDArray[np.int32]
    ip_protocol: NDArray[np.int32]
    ip_flags: NDArray[np.int32]
    fragment_offset: NDArray[np.int32]
    is_fragment: NDArray[np.int32]
    udp_source_port: NDArray[np.int32]
    udp_destination_port: NDArray[np.int32]
    udp_length: NDArray[np.int32]
    teid: NDArray[np.int64]
    message_type: NDArray[np.int32]
    sequence_number: NDArray[np.int32]
    payload_length: NDArray[np.int32]
    payload_entropy: NDArray[np.float32]
    zero_bytes: NDArray[np.int32]
    is_gtp: NDArray[np.int32]
    inter_arrival_time: NDArray[np.float64]


class PacketFeatures(Extractor):
    """The paper's 18 features of each frame's outer packet. A field that is absent is -1."""

    provides = features = _Features._fields

    def start(self, run: Run) -> None:
        self._flows = new_table(1 << 19, [("time", "i8")])

    def extract(self, packets: Packets, columns: Columns) -> Columns:
        out = blank_columns(_Features, packets.size)
        histograms = np.zeros((packets.size // _ROWS_PER_HISTOGRAM + 1, _LANES * 256), np.uint16)
        layers = packets.frames, packets.outer, packets.gtp
        in_parallel(_describe, packets.size, packets.data, *layers, _SURPRISE, histograms, out)
        _time_flows(packets.frames, packets.outer, self._flows, out.inter_arrival_time)
        return out._asdict()


@kernel
def _describe(
    start: int,
    stop: int,
    data: Bytes,
    frames: Records,
    outers: Records,
    gtps: Records,
    surprise: NDArray[np.float64],
    histograms: NDArray[np.uint16],
    out: _Features,
) -> None:
    histogram = histograms[start // _ROWS_PER_HISTOGRAM]
    for row in range(start, stop):
        outer, gtp = outers[row], gtps[row]
        ip = outer.version != 0
        udp = (
            outer.protocol == UDP
            and outer.has_transport
            and (outer.completes or not outer.fragment)
        )
        out.packet_length[row] = frames[row].wire
        out.ip_total_length[row] = outer.length if ip else _ABSENT
        out.ttl[row] = outer.ttl if ip else _ABSENT
        out.ip_protocol[row] = outer.protocol if ip else _ABSENT
        out.ip_flags[row] = outer.ip_flags if ip else _ABSENT
        out.fragment_offset[row] = outer.fragment_offset if ip else _ABSENT
        out.is_fragment[row] = outer.fragment
        out.udp_source_port[row] = outer.source_port if udp else _ABSENT
        out.udp_destination_port[row] = outer.target_port if udp else _ABSENT
        out.udp_length[row] = outer.udp_length if udp else _ABSENT
        out.is_gtp[row] = gtp.present
        out.teid[row] = gtp.teid if gtp.present else _ABSENT
        out.message_type[row] = gtp.message_type if gtp.present else _ABSENT
        out.sequence_number[row] = gtp.sequence if gtp.present else _ABSENT
        out.payload_length[row] = gtp.payload_length if gtp.present else outer.payload_length
        at = gtp.payload if gtp.present else outer.payload
        payload = data[at : min(outer.payload_stop, at + _LONGEST)]
        out.payload_entropy[row], out.zero_bytes[row] = _entropy(payload, surprise, histogram)


@inline
def _entropy(
    payload: Bytes, surprise: NDArray[np.float64], counts: NDArray[Any]
) -> tuple[float, int]:
    """Bits per byte, and the number of zero bytes. Leaves `counts` cleared."""
    size = len(payload)
    if len(counts) != _LANES * 256 or len(surprise) != _LONGEST + 1:
        raise IndexError("with these sizes known, no index below needs a check")
    if not size:
        return 0.0, 0
    # Several tallies, so that a run of one value does not wait on its own counter.
    for word in range(size // 8):
        octets = be64(payload, 8 * word)
        for place in range(8):
            counts[256 * (place % _LANES) + (octets >> 8 * place & 0xFF)] += 1
    for octet in payload[size & ~7 :]:
        counts[octet] += 1
    for value in range(256):
        counts[value] += counts[256 + value]
    zeros = counts[0]
    a = b = c = d = 0.0
    for quad in range(64):
        a += surprise[counts[4 * quad]]
        b += surprise[counts[4 * quad + 1]]
        c += surprise[counts[4 * quad + 2]]
        d += surprise[counts[4 * quad + 3]]
    for value in range(_LANES * 256):
        counts[value] = 0
    return (surprise[size] - (a + b + c + d)) / size, zeros


@kernel
def _time_flows(frames: Records, outers: Records, flows: Table, gaps: NDArray[np.float64]) -> None:
    """Seconds since the last packet of the same one-way 5-tuple; 0 for its first."""
    for row in range(len(frames)):
        outer, time = outers[row], frames[row].time
        gaps[row] = 0
        if outer.version and time != NO_TIME:
            flow = flows.entries[claim(flows, mix(flow_key(flows.salt, outer), flow_side(outer)))]
            if flow.time:
                gaps[row] = (time + 1 - flow.time) / SECOND
            flow.time = time + 1  # 0 is kept for "not seen yet"
