"""The `argus` extractor."""

from typing import Any

import pandas as pd

from aegis_core import Recognition
from aegis_core.capture import SECOND
from aegis_core.kernels import Records
from aegis_flows.argus import meter
from aegis_flows.argus.columns import measure
from aegis_flows.argus.names import FEATURES, IDENTITY, MEASURES
from aegis_flows.extractor import CAPACITY, Capacity, FlowExtractor, Seconds
from aegis_flows.identity import ends_of
from aegis_flows.recognition import Values, bare, match, time_limit
from aegis_flows.table import FlowTable
from aegis_flows.tracking import SYN_AFTER_FIN, Rules

_INTERVAL = 5
_SPELLINGS = {bare(name): name for name in (*IDENTITY, *MEASURES)}
# Any table might have columns by these names.
_COMMON = {
    "Dur",
    "RunTime",
    "Mean",
    "Sum",
    "Min",
    "Max",
    "Proto",
    "Cause",
    "Load",
    "Loss",
    "Rate",
    "State",
    "SrcBytes",
    "DstBytes",
    "SrcPkts",
    "DstPkts",
}


class Argus(FlowExtractor):
    """A row for each flow and interval, with the Argus columns of 5G-NIDD."""

    features = FEATURES

    def __init__(self, interval: Seconds = _INTERVAL, flows: Capacity = CAPACITY) -> None:
        self._lifetime, self._capacity = round(interval * SECOND), flows

    @classmethod
    def recognise(cls, table: pd.DataFrame) -> Recognition | None:
        columns = match(table, _SPELLINGS)
        found = set(columns.values()).intersection(FEATURES)
        as_argus_spells = found.intersection(str(name).strip() for name in columns)
        if not found - _COMMON and len(as_argus_spells) < 3 and len(found) < 6:
            return None
        interval = time_limit(Values(table, columns)["Dur"], _INTERVAL)
        return Recognition(columns, {} if interval == _INTERVAL else {"interval": interval})

    def new_table(self) -> FlowTable:
        rules = Rules(
            lifetime=self._lifetime,
            tcp_memory=60 * SECOND,
            icmp_memory=5 * SECOND,
            other_memory=30 * SECOND,
            ending=SYN_AFTER_FIN,
            turns_answers=True,
            splits_requests=True,
            keeps_lone_packets=True,
        )
        return FlowTable(self._capacity, rules, meter.RECORD, meter.count)

    def describe(self, flows: Records, records: Records) -> dict[str, Any]:
        ends, columns = ends_of(flows), measure(flows, records)
        ends = ends._replace(time=ends.time + records["first"].astype("m8[us]"))
        return dict(zip(IDENTITY, ends, strict=True)) | {name: columns[name] for name in MEASURES}
