"""Checks on fragmented datagrams. Ordinary fragmentation, and fragments lost, are benign."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from aegis_core import Finding
from aegis_core.capture.records import OVERLAPPING, TINY
from aegis_gtp.checks.base import Checked, Checks, Facts, Mask

_fragmented = partial(Finding, "fragmented", 0.97, severity="medium")


def _mostly(unfinished: NDArray[np.float64], datagrams: NDArray[np.float64]) -> Mask:
    """A tap that loses one packet in ten leaves half of six-part datagrams unfinished."""
    every: Mask = (unfinished == datagrams) & (datagrams >= 5)
    return every | (unfinished >= 4 + 0.7 * datagrams)


class FragmentChecks(Checks):
    """Overlapping, tiny and never-finished fragments."""

    unit = "datagram"
    classes = ("fragmented",)
    genuine = "from_node"
    shown = ("fragments", "link_datagrams", "link_unfinished")

    def checks(self, row: Facts) -> Checked:
        abandoned = row.unfinished & (
            _mostly(row.link_unfinished, row.link_datagrams)
            | _mostly(row.sender_unfinished, row.sender_datagrams)
            | _mostly(row.unusual_unfinished, row.unusual_datagrams)
        )
        for check, reason, failed in (
            (
                "overlapping_fragments",
                "fragments overlap, so hosts may read them differently",
                row.fault == OVERLAPPING,
            ),
            ("tiny_fragments", "fragments are smaller than any link requires", row.fault == TINY),
            (
                "unfinished_fragments",
                "most of the sender's datagrams are never completed",
                abandoned,
            ),
        ):
            yield _fragmented(check, reason, outer=True), failed & ~row.inner
            yield _fragmented(check, reason), failed & row.inner
