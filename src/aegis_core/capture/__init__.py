"""Public: decoded packets, and the helpers that extractors need to read them."""

from aegis_core.capture import records
from aegis_core.capture.addresses import (
    MAPPED,
    address_key,
    is_ipv4,
    is_private,
    source_key,
    spell_address,
    target_key,
    to_address,
    to_words,
)
from aegis_core.capture.decoder import decode
from aegis_core.capture.flows import flow_key, flow_side, is_icmp
from aegis_core.capture.reader import Capture
from aegis_core.capture.records import SECOND, Packets

__all__ = [
    "MAPPED",
    "SECOND",
    "Capture",
    "Packets",
    "address_key",
    "decode",
    "flow_key",
    "flow_side",
    "is_icmp",
    "is_ipv4",
    "is_private",
    "records",
    "source_key",
    "spell_address",
    "target_key",
    "to_address",
    "to_words",
]
