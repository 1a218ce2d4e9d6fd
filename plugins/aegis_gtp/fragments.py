"""The `fragments` extractor: a row for each fragmented datagram, outside a tunnel or inside."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core import Columns, LedgerExtractor, Run
from aegis_core.capture import SECOND, Packets, source_key, target_key
from aegis_core.kernels import (
    Ledger,
    Page,
    Peers,
    Record,
    Records,
    enter,
    entry_of,
    inline,
    kernel,
    must_review,
)

_DATAGRAM = [
    ("sender", "i8"),
    ("receiver", "i8"),
    ("fragments", "i4"),
    ("fault", "u1"),
    ("complete", "?"),
    ("inner", "?"),
]


class Fragments(LedgerExtractor):
    """Whether each fragmented datagram was sound and whole, and how its sender's others fared."""

    provides = groups = ("datagram",)
    unit = "datagram"

    def start(self, run: Run) -> None:
        self.ledger = Ledger(
            _DATAGRAM, 1 << 17, 60 * SECOND, _review, lambda records: records["complete"].copy()
        )

    def extract(self, packets: Packets, columns: Columns) -> Columns:
        keys = np.zeros(packets.size, np.int64)
        self.ledger.fill(_gather, packets, self.ledger.page, keys)
        return {"datagram": keys}


def _review(records: Records, due: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
    link = Peers(records["sender"], records["receiver"])
    columns = {name: records[name] for name in ("fragments", "fault", "complete", "inner")}
    columns |= {"link_datagrams": link.total(), "link_unfinished": link.total(~records["complete"])}
    return {name: column[due] for name, column in columns.items()}


@kernel
def _gather(
    start: int,
    packets: Packets,
    page: Page,
    keys: NDArray[np.int64],
) -> int:
    first_row, _, frames, outers, _, inners, _ = packets
    for index in range(start, len(frames)):
        row, outer, inner = first_row + index, outers[index], inners[index]
        if must_review(page, row, frames[index].clock):
            return index
        if outer.fragment:
            keys[index] = _count(page, row, outer, False)
        if inner.fragment and not outer.fragment_fault:
            keys[index] = _count(page, row, inner, True) or keys[index]
    return len(frames)


@inline
def _count(page: Page, row: int, layer: Record, inner: bool) -> int:
    place = entry_of(page, layer.datagram)
    if not place and layer.datagram == row:
        place = enter(page, row)
    datagram = page.records[place]
    if not place or datagram.reviewed:
        return 0
    datagram.sender, datagram.receiver, datagram.inner = (
        source_key(0, layer),
        target_key(0, layer),
        inner,
    )
    datagram.fragments += 1
    datagram.fault = layer.fragment_fault
    datagram.complete |= layer.completes
    return int(layer.datagram)
