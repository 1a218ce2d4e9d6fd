"""GTP-U messages as bytes (TS 29.281)."""

import struct

from simulator.addresses import packed

ECHO_REQUEST, ECHO_RESPONSE, ERROR_INDICATION, END_MARKER, G_PDU = 1, 2, 26, 254, 255


def message(kind: int, teid: int, body: bytes = b"", sequence: int | None = None) -> bytes:
    """Build a GTPv1 message, of the user plane or of the control plane."""
    if sequence is not None:
        body = struct.pack("!Hxx", sequence & 0xFFFF) + body
    return struct.pack("!BBHI", 0x30 if sequence is None else 0x32, kind, len(body), teid) + body


def extended(teid: int, first_type: int, rest: bytes) -> bytes:
    """Build a G-PDU; `rest` is its extension headers and its payload."""
    return b"\x34" + message(G_PDU, teid, bytes([0, 0, 0, first_type]) + rest)[1:]


def echo(sequence: int) -> tuple[bytes, bytes]:
    return message(ECHO_REQUEST, 0, b"", sequence), message(ECHO_RESPONSE, 0, b"\x0e\0", sequence)


def error_indication(teid: int, receiver: int) -> bytes:
    body = struct.pack("!BIBH", 16, teid, 133, 4) + packed(receiver)
    return message(ERROR_INDICATION, 0, body, 0)
