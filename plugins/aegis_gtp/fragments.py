"""The `fragments` extractor: a row for each fragmented datagram, outside a tunnel or inside."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core import Columns, LedgerExtractor, Run
from aegis_core.capture import SECOND, Packets, source_key, target_key
from aegis_core.capture.records import GTP_U_PORT
from aegis_core.kernels import (
    SALT,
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
    ("from_node", "?"),
    ("headed", "?"),  # its first fragment was seen
    ("tailed", "?"),  # a later one was
    ("overhead", "?"),  # a full-sized packet that a tunnel's headers pushed past the link's MTU
]
_LEAST_MTU, _USUAL_MTU, _MOST_OVERHEAD = 1280, 1500, 100


class Fragments(LedgerExtractor):
    """Whether each fragmented datagram was sound and whole, and how its sender's others fared."""

    needs = ("from_node",)
    provides = groups = ("datagram",)
    unit = "datagram"

    def start(self, run: Run) -> None:
        self._run = run
        self.ledger = Ledger(
            _DATAGRAM,
            1 << 17,
            60 * SECOND,
            self._review,
            lambda records: records["complete"].copy(),
        )

    def extract(self, packets: Packets, columns: Columns) -> Columns:
        keys = np.zeros(packets.size, np.int64)
        self.ledger.fill(_gather, packets, columns["from_node"], SALT, self.ledger.page, keys)
        if keys.any() and (packets.outer["forgotten"] | packets.inner["forgotten"]).any():
            self._admit_crowding()
        return {"datagram": keys}

    def finish(self) -> None:
        super().finish()
        if self.ledger.overflows:
            self._admit_crowding()

    def _admit_crowding(self) -> None:
        self._run.skipped("fragments that came far apart", "too many others came in between")

    def closed(self, group: str) -> pd.DataFrame | None:
        table = super().closed(group)
        if table is not None and table["filtered"].any():
            self._run.skipped(
                "the contents of fragmented G-PDUs",
                "only their first fragments were captured, as by a filter on ports",
            )
        return table

    @staticmethod
    def _review(records: Records, due: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
        inner, sender = records["inner"], Peers(records["sender"], records["inner"])
        from_node = sender.total(records["from_node"]) > 0
        # Only a first fragment has ports, so a filter such as `udp port 2152` drops the others.
        filtered = records["overhead"] & from_node & (sender.total(records["tailed"]) == 0)
        filtered |= filtered.any() & inner & ~records["headed"]
        unfinished = ~records["complete"] & ~filtered
        columns = {name: records[name] for name in ("fragments", "fault", "inner")}
        columns |= {"unfinished": unfinished, "from_node": from_node, "filtered": filtered}
        unusual = records["headed"] & ~records["overhead"]
        link = Peers(sender.keys, records["receiver"])
        for name, peers in (("sender", sender), ("link", link)):
            columns[f"{name}_datagrams"] = peers.total(~filtered)
            columns[f"{name}_unfinished"] = peers.total(unfinished)
        columns["unusual_datagrams"] = link.total(unusual) * unusual
        columns["unusual_unfinished"] = link.total(unusual & unfinished) * unusual
        return {name: column[due] for name, column in columns.items()}


@kernel
def _gather(
    start: int,
    packets: Packets,
    from_node: NDArray[np.bool_],
    salt: int,
    page: Page,
    keys: NDArray[np.int64],
) -> int:
    first_row, _, frames, outers, _, inners, _ = packets
    for index in range(start, len(frames)):
        row, outer, inner = first_row + index, outers[index], inners[index]
        if must_review(page, row, frames[index].clock):
            return index
        if outer.fragment:
            keys[index] = _count(page, salt, row, outer, False, from_node[index])
        if inner.fragment and not outer.fragment_fault:
            keys[index] = _count(page, salt, row, inner, True, False) or keys[index]
    return len(frames)


@inline
def _count(page: Page, salt: int, row: int, layer: Record, inner: bool, from_node: bool) -> int:
    place = entry_of(page, layer.datagram)
    if not place and layer.datagram == row:
        place = enter(page, row)
    datagram = page.records[place]
    if not place or datagram.reviewed:
        return 0
    datagram.sender, datagram.receiver = source_key(salt, layer), target_key(salt, layer)
    datagram.inner = inner
    datagram.fragments += 1
    datagram.fault = layer.fragment_fault
    datagram.complete |= layer.completes
    datagram.from_node |= from_node
    if layer.fragment_offset:
        datagram.tailed = True
    else:
        datagram.headed, datagram.overhead = True, not inner and _is_overhead(layer)
    return int(layer.datagram)


@inline
def _is_overhead(first: Record) -> bool:
    """Routers fill the first fragment, or else split the datagram in halves."""
    whole, part = int(first.udp_length), first.start + first.length - first.transport
    return bool(
        first.target_port == GTP_U_PORT
        and _LEAST_MTU < whole <= _USUAL_MTU + _MOST_OVERHEAD
        and (first.length > _LEAST_MTU - 8 or abs(2 * part - whole) <= 32)
        and part < whole
    )
