"""Recognise control messages, and hand each to its protocol's reader."""

from aegis_core.capture.records import GTP_C_PORT, PFCP_PORT, UDP
from aegis_core.kernels import Bytes, Record, be16, inline, kernel, u8
from aegis_gtp.signalling import message as m
from aegis_gtp.signalling.gtpv1 import read_gtpv1
from aegis_gtp.signalling.gtpv2 import read_gtpv2
from aegis_gtp.signalling.pfcp import read_pfcp


@inline
def control_port(layer: Record) -> int:
    """The signalling port at either end of a datagram, or 0."""
    if layer.protocol == UDP and layer.has_transport:
        for port in (layer.target_port, layer.source_port):
            if port in (GTP_C_PORT, PFCP_PORT):
                return int(port)
    return 0


@inline
def frame_message(data: Bytes, at: int, port: int) -> tuple[int, int]:
    """From a header's first four bytes: its protocol (0 if none) and where it says that it ends."""
    flags, end = u8(data, at), at + 4 + be16(data, at + 2)
    if port == PFCP_PORT:
        return m.PFCP if flags >> 5 == 1 else 0, end
    if flags >> 4 == 3:
        return m.GTP_V1, end + 4
    return m.GTP_V2 if flags >> 5 == 2 else 0, end


@kernel
def read_message(
    data: Bytes, at: int, stop: int, end: int, port: int, salt: int, message: Record
) -> int:
    """Fill the blank `message`. Return where a bundled message follows, or else `end`."""
    if at + 8 > stop:
        message.cut = at + 8 <= end
        message.fault = m.SOUND if message.cut else m.BAD_HEADER
        return end
    protocol, own_end = frame_message(data, at, port)
    if not protocol or not at + 8 <= own_end <= end:
        message.fault = m.BAD_HEADER
        return end
    stop = min(stop, own_end)
    if protocol == m.GTP_V1:
        read_gtpv1(data, at, stop, own_end, salt, message)
        return end
    if protocol == m.GTP_V2:
        read_gtpv2(data, at, stop, own_end, salt, message)
    else:
        read_pfcp(data, at, stop, own_end, salt, message)
    return own_end if u8(data, at) & (16 if protocol == m.GTP_V2 else 4) else end
