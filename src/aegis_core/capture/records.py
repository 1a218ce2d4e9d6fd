"""What the decoder knows about a batch of packets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aegis_core.kernels import Bytes, Records

SECOND = 1_000_000_000
NO_TIME = np.iinfo(np.int64).min  # reads as NaT
NOT_A_PACKET = -1  # the link type of a pcapng record that Wireshark numbers but that is no packet

ICMP, TCP, UDP, GRE, ESP, ICMPV6, SCTP = 1, 6, 17, 47, 50, 58, 132
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
GTP_U_PORT, GTP_C_PORT, PFCP_PORT = 2152, 2123, 8805
ECHO_REQUEST, ECHO_RESPONSE, ERROR_INDICATION, END_MARKER, G_PDU = 1, 2, 26, 254, 255

# frames["blind"]: why a frame cannot be judged.
UNSUPPORTED_LINK, NO_PACKET, ENCRYPTED, CUT_SHORT, BROKEN_IP, NESTED = range(1, 7)
BLIND_SPOTS = {
    UNSUPPORTED_LINK: "unsupported link type",
    NO_PACKET: "record is not a packet",
    ENCRYPTED: "encrypted with IPsec outside any tunnel",
    CUT_SHORT: "headers cut by the snap length",
    BROKEN_IP: "unreadable IP header",
    NESTED: "too many layers of encapsulation",
}

# gtp["fault"]: what is wrong with a GTP-U message.
BAD_VERSION, BAD_LENGTH, BAD_TYPE, BAD_EXTENSION, BAD_INNER = range(1, 6)

# layer["fragment_fault"]
OVERLAPPING, TINY = 1, 2

FRAME = np.dtype(
    [
        ("number", "i8"),  # Wireshark's
        ("time", "i8"),  # nanoseconds since 1970, as recorded
        ("clock", "i8"),  # nanoseconds; never 0, never runs backwards and never leaps
        ("moment", "i8"),  # the frame's own time on that clock: earlier, if it came out of order
        ("offset", "i4"),
        ("captured", "i4"),
        ("wire", "i8"),
        ("link", "i4"),
        ("capture", "i4"),  # which of the merged captures
        ("blind", "u1"),
    ],
    align=True,
)

# One IP packet and its transport header. The frame that completes a fragmented outer datagram
# describes the whole datagram from `source_port` on. Offsets point into `Packets.data`.
LAYER = np.dtype(
    [
        ("source_high", "i8"),  # IPv4 is mapped into IPv6, so both fit in two words
        ("source_low", "i8"),
        ("target_high", "i8"),
        ("target_low", "i8"),
        ("datagram", "i8"),  # for a fragment: the row of its datagram's first fragment seen
        ("start", "i4"),  # the IP header
        ("stop", "i4"),  # the end of the IP packet's captured bytes
        ("length", "i4"),  # of the IP packet on the wire
        ("identification", "u4"),
        ("transport", "i4"),  # what follows the IP headers
        ("fragment_offset", "u2"),  # bytes
        ("version", "u1"),  # 0 if there is no IP packet
        ("protocol", "u1"),
        ("ttl", "u1"),
        ("tos", "u1"),
        ("ip_flags", "u1"),  # 2: don't fragment; 1: more fragments
        ("fragment", "?"),
        ("fragment_fault", "u1"),
        ("completes", "?"),  # this fragment was the last one missing
        ("spare", "?"),  # a copy of a fragment whose datagram was already complete
        ("forgotten", "?"),  # its datagram's earlier fragments were dropped for want of room
        ("has_transport", "?"),
        ("tcp_flags", "u1"),
        ("source_port", "u2"),  # ICMP: the type
        ("target_port", "u2"),  # ICMP: the code
        ("window", "u2"),
        ("udp_length", "u2"),
        ("sequence", "u4"),  # ICMP: the rest of the header
        ("acknowledged", "u4"),
        ("payload", "i4"),
        ("payload_stop", "i4"),  # the end of its captured bytes
        ("payload_length", "i4"),  # on the wire
    ],
    align=True,
)

GTP = np.dtype(
    [
        ("teid", "u4"),
        ("sequence", "i4"),  # -1 without the S flag
        ("payload", "i4"),  # after the header and its extensions
        ("payload_length", "i4"),  # on the wire
        ("present", "?"),
        ("message_type", "u1"),
        ("fault", "u1"),
        ("pdu_type", "i1"),  # of the PDU session container: 0 downlink, 1 uplink, -1 absent
    ],
    align=True,
)


class Packets(NamedTuple):
    """Consecutive frames, decoded. The four record arrays have one element per frame.

    Rows count from 1 through a run; for a single capture they are its frame numbers. A kernel
    can take the whole batch as one argument.
    """

    first_row: int
    data: Bytes
    frames: Records
    outer: Records
    gtp: Records
    inner: Records
    # Pairs (row of a fragment, row of the frame that completed its datagram).
    pieces: NDArray[np.int64] = np.empty((0, 2), np.int64)

    @property
    def size(self) -> int:
        return len(self.frames)
