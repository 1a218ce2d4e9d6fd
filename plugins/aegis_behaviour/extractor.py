"""The `behaviour` extractor."""

from functools import partial

import numpy as np

from aegis_behaviour.features import crowded, describe
from aegis_behaviour.probes import PROBES
from aegis_behaviour.slices import FLOW, SLICE, Context, cut
from aegis_core import Columns, LedgerExtractor, Run
from aegis_core.capture import SECOND, Packets
from aegis_core.kernels import Ledger, Table, new_table


def _new_ledger(slices: int) -> tuple[Ledger, Table]:
    probes = new_table(2 * slices, PROBES)
    return Ledger(SLICE, slices, 60 * SECOND, partial(describe, probes), crowded), probes


class Behaviour(LedgerExtractor):
    """A row for each flow and minute, with what its source and target did in the minutes around."""

    needs = ("network", "uplink", "imsi_digits", "repeat_of", "control", "forged")
    provides = groups = ("slice",)
    unit = "slice"

    def __init__(self) -> None:
        ledger, probes = _new_ledger(1)
        self.features = tuple(describe(probes, ledger.page.records[:0], np.zeros(0, bool)))

    def start(self, run: Run) -> None:
        self._run = run
        self._flows = new_table(1 << 18, FLOW)
        self.ledger, self._probes = _new_ledger(1 << 16)

    def extract(self, packets: Packets, columns: Columns) -> Columns:
        ignored = columns["control"] | (columns["repeat_of"] != 0)
        identity = columns["imsi_digits"] * columns["uplink"]
        context = Context(ignored, columns["forged"], columns["network"], identity)
        keys = np.zeros(packets.size, np.int64)
        self.ledger.fill(cut, packets, context, self._flows, self._probes, self.ledger.page, keys)
        return {"slice": keys}

    def finish(self) -> None:
        super().finish()
        if self.ledger.overflows:
            self._run.skipped(
                "the slowest scans",
                f"with so many flows, the window was cut short {self.ledger.overflows:,} times",
            )
