"""The flow table: bounded, and swept by the packets' own clock and count, never by batches."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import SECOND, Packets
from aegis_core.kernels import Records, blank_columns, new_table, reserve
from aegis_flows.tracking import CLOSED, COUNTERS, FLOW, Context, Pool, Rules, Steps, release, track

# (start, stop, packets, steps, records): add those packets to their flows' records.
Meter = Callable[[int, int, Packets, Steps, Records], None]

_FEWEST_ROWS = 256  # between sweeps


class FlowTable:
    """Keeps a meter's record beside each flow, and sets both aside when the flow closes."""

    def __init__(
        self, capacity: int, rules: Rules, layout: np.dtype[np.void], meter: Meter
    ) -> None:
        self.cut_short = 0  # flows that were closed early, for want of room
        self.left_out = 0  # flows of one packet, if the rules keep none
        self._rules, self._meter = rules, meter
        self._records = reserve(capacity + 1, layout)
        self._pool = Pool(
            flows=reserve(capacity + 1, FLOW),
            closes=reserve(capacity + 1, np.int64),
            expires=reserve(capacity + 1, np.int64),
            buckets=reserve(2 << (capacity - 1).bit_length(), np.int32),
            counters=np.zeros(1, COUNTERS),
            paths=new_table(1 << 16, []),
            datagrams=new_table(1 << 12, [("exchange", "i8")]),
        )
        self._closed: list[tuple[Records, Records]] = []

    def add(self, packets: Packets, context: Context) -> Steps:
        """Meter a batch."""
        steps, start = blank_columns(Steps, packets.size), 0
        while start < packets.size:
            stop = track(start, packets, context, self._rules, self._pool, steps)
            self._meter(start, stop, packets, steps, self._records)
            if stop < packets.size:
                self.sweep(packets.first_row + stop, int(packets.frames["clock"][stop]))
            start = stop
        return steps

    def sweep(self, row: int, clock: int) -> None:
        """Close and forget what is overdue. If the table is still crowded, make room."""
        pool, counters = self._pool, self._pool.counters[0]
        closes, expires = pool.closes[: counters["used"] + 1], pool.expires[: counters["used"] + 1]
        held = expires >= clock
        due, leaving = (closes != 0) & (closes < clock), (expires != 0) & ~held
        capacity = len(pool.flows) - 1
        if np.count_nonzero(held) > capacity - capacity // 16:
            idlest = self._idlest(np.flatnonzero(held), row, capacity // 8)
            alive = (closes[idlest] >= clock) & (pool.flows["ended"][idlest] != CLOSED)
            self.cut_short += int(np.count_nonzero(alive))
            due[idlest], leaving[idlest] = closes[idlest] != 0, True
        self._close(np.flatnonzero(due))
        release(pool, np.flatnonzero(leaving))
        counters["sweep_row"] = row + _FEWEST_ROWS + len(closes) // 64
        counters["sweep_clock"] = clock + SECOND

    def finish(self) -> None:
        self._close(np.flatnonzero(self._pool.closes))
        del self._pool, self._records  # the last flows' columns need the room

    def take_closed(self) -> tuple[Records, Records] | None:
        """The flows closed since the last call, and the meter's records of them."""
        parts, self._closed = self._closed, []
        if len(parts) < 2:
            return parts[0] if parts else None
        flows, records = zip(*parts, strict=True)
        return np.concatenate(flows), np.concatenate(records)

    def _idlest(self, places: NDArray[np.int64], row: int, count: int) -> NDArray[np.int64]:
        """Those silent longest for their size, so that a flood's own flows go first."""
        flows = self._pool.flows
        size = np.where(flows["ended"][places] == CLOSED, 1, flows["packets"][places])
        idleness = (row - flows["last_row"][places]) / size
        return places[np.argsort(-idleness, kind="stable")[:count]]

    def _close(self, places: NDArray[np.int64]) -> None:
        self._pool.closes[places] = 0
        flows = self._pool.flows
        if not self._rules.keeps_lone_packets:
            lone = flows["row"][places] == flows["last_row"][places]
            self.left_out += int(np.count_nonzero(lone))
            places = places[~lone]
        if len(places):
            places = places[np.argsort(flows["row"][places])]
            self._closed.append((flows.take(places), self._records.take(places)))
