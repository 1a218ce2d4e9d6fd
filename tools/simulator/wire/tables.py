"""The rows that traffic passes through: a flow has steps, and steps become packets."""

import numpy as np

CLIENT, SERVER = 0, 1
NOBODY = -1
"""In place of a session, a side or an attack."""

ICMP, TCP, UDP, ESP, SCTP = 1, 6, 17, 50, 132
VERBATIM = 255
"""In place of a protocol: the payload brings its own IP header."""

FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32
ECHO_REQUEST, ECHO_REPLY, PORT_UNREACHABLE, TIME_EXCEEDED = range(4)
DONT_FRAGMENT, MORE_FRAGMENTS = 0x4000, 0x2000
GTPU_PORT = 2152

NOISE, PROSE, ZEROS, TLS = range(4)
"""What fills a payload after its text. TLS is noise behind a record header."""

_TUNNEL = [
    ("session", "i4"),
    ("outer_source", "u4"),  # 0 outside tunnels, and until the session's tunnel is looked up
    ("outer_target", "u4"),
    ("teid", "u4"),
]
_LABELS = [("attack", "i2"), ("protocol", "u1"), ("fill", "u1")]

FLOW = np.dtype(
    [
        ("start", "f8"),
        ("address", "i8", 2),
        ("host", "i8", 2),  # whose stack writes the headers: not `address` behind NAT or a forgery
        ("delay", "f8", 2),  # the round trip between the tap and each side
        ("port", "u2", 2),
        *_TUNNEL,
        *_LABELS,
        ("subscriber", "i1"),  # the side that is behind the radio
    ],
    align=True,
)

STEP = np.dtype(
    [
        ("after", "f8"),  # seconds since the previous step, or since the flow's start if anchored
        ("pace", "f8"),  # seconds between the segments of a long message
        ("text", "i8"),
        ("router", "i8"),  # who sends an ICMP error, if not the server
        ("flow", "i4"),
        ("size", "i4"),
        ("window", "i4"),  # 1 + the receive window from here on; 0 leaves it alone
        ("fragment", "u2"),
        ("ident", "u2"),
        ("side", "u1"),
        ("flags", "u1"),  # TCP flags, or the ICMP error that answers a datagram
        ("ttl", "u1"),
        ("anchored", "?"),
        ("unacked", "?"),  # TCP data in one segment, which its receiver does not acknowledge
        ("stalls", "?"),  # the message fills the buffer of its receiver, whose window closes
    ],
    align=True,
)

PACKET = np.dtype(
    [
        ("time", "f8"),
        *[(name, "i8") for name in ("source", "target", "quoted", "text")],
        *_TUNNEL,
        *[(name, "u4") for name in ("seq", "ack", "clock", "echoed_clock")],
        ("ident", "i4"),  # NOBODY takes the next value of the sender's counter
        *[(name, "u2") for name in ("source_port", "target_port", "size", "window")],
        *[(name, "u2") for name in ("fragment", "mss")],
        *_LABELS,
        *[(name, "u1") for name in ("flags", "ttl", "options", "scale", "uplink")],
    ],
    align=True,
)
