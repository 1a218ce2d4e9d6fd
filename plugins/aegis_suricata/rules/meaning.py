"""What an alert amounts to: an attack with a label, or only information."""

import re
from collections.abc import Mapping

from aegis_core import BENIGN

CONFIDENCE = 0.92  # the GTP-AEGIS paper's, for a signature that fired
INFORMATIONAL = "informational"

# Class types that describe ordinary traffic, and the category that EVE gives for each.
_HARMLESS = {
    "not-suspicious": "Not Suspicious Traffic",
    "unknown": "Unknown Traffic",
    "misc-activity": "Misc activity",
    "protocol-command-decode": "Generic Protocol Command Decode",
    "tcp-connection": "A TCP connection was detected",
    "icmp-event": "Generic ICMP event",
    "policy-violation": "Potential Corporate Privacy Violation",
    "external-ip-check": "Device Retrieving External IP Address Detected",
}
_HARMLESS_NAMES = {*_HARMLESS, *_HARMLESS.values()}
_HARMLESS_GROUP = re.compile(r"(ET|ETPRO|GPL) (INFO|ICMP_INFO|POLICY|CHAT|GAMES|P2P) ")
_LABEL = re.compile(r"[\w.-]{1,64}")


def label_of(
    metadata: Mapping[str, str],
    kind: str,
    priority: int | None,
    message: str,
    mapped: str | None = None,
) -> str:
    """`kind` is a class type or category; `mapped` is what the pack's manifest says."""
    if named := metadata.get("aegis_label") or mapped:
        if not _LABEL.fullmatch(named):
            raise ValueError("aegis_label must be one word")
        return INFORMATIONAL if named == BENIGN else named
    severity = metadata.get("signature_severity", "").lower()
    if severity == "informational":
        return INFORMATIONAL
    if severity in ("major", "critical") or priority in (1, 2):
        return "signature"
    harmless = kind in _HARMLESS_NAMES or (priority or 0) > 3 or _HARMLESS_GROUP.match(message)
    return INFORMATIONAL if harmless else "signature"
