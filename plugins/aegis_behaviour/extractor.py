"""The `behaviour` extractor."""

import numpy as np

from aegis_behaviour.features import crowded, describe
from aegis_behaviour.slices import FLOW, SLICE, Context, cut
from aegis_core import Columns, LedgerExtractor, Run
from aegis_core.capture import SECOND, Packets
from aegis_core.kernels import Ledger, new_table


class Behaviour(LedgerExtractor):
    """A row for each flow and minute, with what its source and target did in the minutes around."""

    needs = ("network", "uplink", "imsi_digits", "repeat_of", "control")
    provides = groups = ("slice",)
    unit = "slice"

    def __init__(self) -> None:
        self.features = tuple(describe(np.zeros(0, SLICE), np.zeros(0, bool)))

    def start(self, run: Run) -> None:
        self._run = run
        self._flows = new_table(1 << 18, FLOW)
        self.ledger = Ledger(SLICE, 1 << 16, 60 * SECOND, describe, crowded)

    def extract(self, packets: Packets, columns: Columns) -> Columns:
        ignored = columns["control"] | (columns["repeat_of"] != 0)
        context = Context(ignored, columns["network"], columns["imsi_digits"] * columns["uplink"])
        keys = np.zeros(packets.size, np.int64)
        self.ledger.fill(cut, packets, context, self._flows, self.ledger.page, keys)
        return {"slice": keys}

    def finish(self) -> None:
        super().finish()
        if self.ledger.overflows:
            self._run.skipped(
                "the slowest scans",
                f"with so many flows, the window was cut short {self.ledger.overflows:,} times",
            )
