"""Find the accusations that a profile says are harmless."""

from collections.abc import Sequence
from ipaddress import ip_network

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import to_words
from aegis_core.incidents.incident import Cause
from aegis_core.kernels import Records
from aegis_core.plugin.contracts import Columns
from aegis_core.profile.schema import Profile
from aegis_core.profile.suppression import Suppression

Mask = NDArray[np.bool_]


def suppressions_of(profile: Profile) -> list[Suppression]:
    """A known-good peer is never the source of an incident. Those whom it carries still can be."""
    known = [Suppression(source=addresses, reason="known good") for addresses in profile.known_good]
    return known + profile.suppress


def match(
    suppressions: Sequence[Suppression], accused: Columns, causes: Sequence[Cause]
) -> NDArray[np.int64]:
    """For each accusation, the place of the first suppression that it matches, or -1."""
    first = np.full(len(accused["ends"]), -1)
    for place, rule in enumerate(suppressions):
        fitting = [
            rule.label in (None, cause.label) and rule.check in (None, cause.finding.check)
            for cause in causes
        ]
        hit = np.array(fitting)[accused["cause"]] & (first < 0)
        for party, addresses in (("source", rule.source), ("target", rule.target)):
            if addresses:
                hit &= _within(accused["ends"], party, addresses)
        if rule.imsi:
            hit &= accused.get("imsi_digits", 0) == int("1" + rule.imsi)
        first[hit] = place
    return first


def _within(ends: Records, party: str, addresses: str) -> Mask:
    network = ip_network(addresses)
    firsts, lasts = to_words(str(network[0])), to_words(str(network[-1]))
    inside = np.ones(len(ends), bool)
    for word, first, last in zip(("high", "low"), firsts, lasts, strict=True):
        inside &= ends[f"{party}_{word}"] & ~(first ^ last) == first
    return inside
