"""Checks that one packet can fail on its own."""

from functools import partial

from aegis_core import Finding
from aegis_core.capture import records as r
from aegis_gtp.checks.base import Checked, Checks, Facts
from aegis_gtp.signalling import message as m
from aegis_gtp.state.walk import BAD_CONTROL, NESTED, NOT_GTP

malformed = partial(Finding, "malformed", 0.99, fight="FGT1498.503", severity="medium", outer=True)

MISSING_ELEMENT = malformed("missing_element", "a control message lacks a mandatory element")
_VIOLATIONS = {
    r.BAD_VERSION: malformed("bad_version", "the header is not GTP version 1"),
    r.BAD_LENGTH: malformed("bad_length", "the GTP length runs past the end of the datagram"),
    r.BAD_TYPE: malformed("undefined_type", "the message type is not defined for GTP-U"),
    r.BAD_EXTENSION: malformed("bad_extension", "an extension header has length 0, or never ends"),
    r.BAD_INNER: malformed(
        "bad_inner_header", "the IP header inside the tunnel is broken", outer=False
    ),
    NOT_GTP: malformed("not_gtp", "a node's GTP-U port was sent something that is not GTP-U"),
    BAD_CONTROL + m.BAD_HEADER: malformed(
        "bad_control_header", "a control message has a wrong version or length"
    ),
    BAD_CONTROL + m.BAD_TYPE: malformed(
        "undefined_control_type", "a control message's type is not defined"
    ),
    BAD_CONTROL + m.BAD_ELEMENT: malformed(
        "broken_element", "an element of a control message has an impossible length"
    ),
    BAD_CONTROL + m.MISSING_ELEMENT: MISSING_ELEMENT,
    NESTED: Finding(
        "gtp_in_gtp",
        0.99,
        "gtp_in_gtp",
        "GTP or PFCP inside a subscriber's tunnel, where a gateway may take it for its own",
        "FGT1599.505",
        "high",
    ),
}


class ProtocolChecks(Checks):
    """Malformed GTP and PFCP, and either of them inside a tunnel."""

    needs = ("violation", "from_node")
    classes = ("malformed", "gtp_in_gtp")
    genuine = "from_node"

    def checks(self, row: Facts) -> Checked:
        if row.violation.any():
            for violation, finding in _VIOLATIONS.items():
                yield finding, row.violation == violation
