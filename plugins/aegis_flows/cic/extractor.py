"""The `cic` extractor."""

from functools import partial
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator

from aegis_core import Recognition
from aegis_core.capture import SECOND
from aegis_core.kernels import Records
from aegis_flows.cic import meter
from aegis_flows.cic.columns import measure
from aegis_flows.cic.dialects import DIALECTS, Name
from aegis_flows.cic.names import COLUMNS, FEATURES, IDENTITY
from aegis_flows.cic.recognition import TIMEOUT, recognise
from aegis_flows.extractor import CAPACITY, Capacity, FlowExtractor, Seconds
from aegis_flows.identity import as_text, ends_of
from aegis_flows.table import FlowTable
from aegis_flows.tracking import ANY_FIN, BACKWARD, FORWARD, Rules

_MEMORY = 120 * SECOND  # of which end opened a connection


class Cic(FlowExtractor):
    """A row for each flow, with CICFlowMeter's columns."""

    features = FEATURES

    def __init__(
        self,
        dialect: Annotated[Name, BeforeValidator(str)] = "correct",
        timeout: Seconds = TIMEOUT,
        flows: Capacity = CAPACITY,
    ) -> None:
        self._name, self._dialect = dialect, DIALECTS[dialect]
        self._lifetime, self._capacity = round(timeout * SECOND), flows

    @classmethod
    def recognise(cls, table: pd.DataFrame) -> Recognition | None:
        return recognise(table)

    def new_table(self) -> FlowTable:
        dialect = self._dialect
        rules = Rules(
            lifetime=self._lifetime,
            tcp_memory=_MEMORY,
            icmp_memory=_MEMORY,
            other_memory=_MEMORY,
            ending=dialect.ending,
            turns_answers=dialect.turns_answers,
            splits_requests=False,
            keeps_lone_packets=dialect.keeps_lone_packets,
        )
        quirks = meter.Quirks(
            first_side={"own": -1, "forward": FORWARD, "backward": BACKWARD}[dialect.first_side],
            counts_padding=dialect.padding == "captured",
            always_pads=dialect.padding == "always",
            only_tcp_and_udp=dialect.only_tcp_and_udp,
            udp_header=dialect.udp_header,
            bulk_is_backward=dialect.bulk == "backward",
            closing_fin_is_active=dialect.ending == ANY_FIN,
        )
        return FlowTable(self._capacity, rules, meter.RECORD, partial(meter.count, quirks))

    def describe(self, flows: Records, records: Records) -> dict[str, Any]:
        ends, columns = ends_of(flows), measure(flows, records, self._dialect)
        parts = (ends.source, ends.target, ends.source_port, ends.target_port, columns["Protocol"])
        flow_id = pc.binary_join_element_wise(*(pa.array(p).cast(pa.string()) for p in parts), "-")
        columns |= zip(IDENTITY, (as_text(flow_id), *ends), strict=True)
        dialect = pd.Categorical.from_codes(np.zeros(len(flows), np.int8), pd.Index([self._name]))
        return {name: columns[name] for name in COLUMNS} | {"dialect": dialect}
