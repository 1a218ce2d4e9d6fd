"""What the two flow extractors have in common."""

import logging
from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from aegis_core import Columns, Extractor, Run
from aegis_core.capture import Packets
from aegis_core.kernels import Records
from aegis_flows.identity import tunnels_of
from aegis_flows.table import FlowTable
from aegis_flows.tracking import BACKWARD, Context

Seconds = Annotated[float, Field(ge=0.001, le=3600)]
Capacity = Annotated[int, Field(ge=64, le=1 << 26)]
CAPACITY = 1 << 18


class FlowExtractor(Extractor):
    needs = Context._fields
    provides = ("flow", "reply")
    groups = ("flow",)
    unit = "flow"

    @abstractmethod
    def new_table(self) -> FlowTable: ...

    @abstractmethod
    def describe(self, flows: Records, records: Records) -> dict[str, Any]:
        """The meter's columns."""

    def start(self, run: Run) -> None:
        self._run, self._table = run, self.new_table()
        self._apns = pd.CategoricalDtype(pd.Index([], dtype="str"))

    def extract(self, packets: Packets, columns: Columns) -> Columns:
        self._apns = columns["apn"].dtype  # a name keeps its code as more are added
        known = {name: columns[name] for name in self.needs}
        known["apn"] = known["apn"].codes.astype(np.int16)
        steps = self._table.add(packets, Context(**known))
        return {"flow": steps.flow, "reply": steps.side == BACKWARD}

    def closed(self, group: str) -> pd.DataFrame | None:
        if not (closed := self._table.take_closed()):
            return None
        flows, records = closed
        columns = self.describe(flows, records) | tunnels_of(flows, self._apns)
        return pd.DataFrame(columns, index=flows["row"].copy(), copy=False)

    def advance(self, next_row: int, clock: int) -> None:
        self._table.sweep(next_row, clock)

    def finish(self) -> None:
        self._table.finish()
        if cut := self._table.cut_short:
            self._admit(
                "some flows in one piece",
                f"the flow table was full, so {cut:,} idle flows were closed early; "
                "its size is the option 'flows'",
            )
        if lone := self._table.left_out:
            self._admit(
                "flows of one packet",
                f"this dialect leaves out flows of one packet, and there were {lone:,}",
            )

    def _admit(self, what: str, why: str) -> None:
        self._run.skipped(what, why)
        logging.getLogger("aegis").warning(why)  # a table has no summary to say it in
