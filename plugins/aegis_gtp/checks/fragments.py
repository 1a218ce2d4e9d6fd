"""Checks on fragmented datagrams. Ordinary fragmentation, and fragments lost, are benign."""

from functools import partial

from aegis_core import Finding
from aegis_core.capture.records import OVERLAPPING, TINY
from aegis_gtp.checks.base import Checked, Checks, Facts

_fragmented = partial(Finding, "fragmented", 0.97, severity="medium")


class FragmentChecks(Checks):
    """Overlapping, tiny and never-finished fragments."""

    unit = "datagram"
    classes = ("fragmented",)
    shown = ("fragments", "link_datagrams", "link_unfinished")

    def checks(self, row: Facts) -> Checked:
        # A tap that loses one packet in ten leaves a fifth of two-part datagrams unfinished.
        abandoned = ~row.complete & (row.link_unfinished >= 4 + 0.5 * row.link_datagrams)
        abandoned |= (
            ~row.complete & (row.link_unfinished == row.link_datagrams) & (row.link_datagrams >= 5)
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
