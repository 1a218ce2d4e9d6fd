"""Tell which build of CICFlowMeter made a table, by the marks that its faults leave."""

from typing import Any

import numpy as np
import pandas as pd

from aegis_core import Recognition
from aegis_flows.arithmetic import MICROSECONDS, Numbers
from aegis_flows.cic.dialects import DIALECTS
from aegis_flows.cic.names import COLUMNS, FEATURES, OF_2017, OF_2018
from aegis_flows.recognition import Values, bare, match, time_limit

TIMEOUT = 120
_SPELLINGS = {
    bare(theirs): ours
    for spelling in (COLUMNS, OF_2018, OF_2017)
    for ours, theirs in zip(COLUMNS, spelling, strict=True)
}
_ONLY_IN_IMPROVED = {bare(name) for name in ("Fwd RST Flags", "ICMP Code", "Total TCP Flow Time")}
_EPOCH = 1e14  # microseconds; no gap is so long


def recognise(table: pd.DataFrame) -> Recognition | None:
    columns = match(table, _SPELLINGS | {"dialect": "dialect"})
    if not set(columns.values()).intersection(FEATURES) - {"Protocol"}:
        return None
    values = Values(table, columns)
    stated = set(values.texts("dialect")).intersection(DIALECTS)
    options: dict[str, Any] = {
        "dialect": stated.pop() if len(stated) == 1 else _dialect(table, values)
    }
    if (timeout := time_limit(values["Flow Duration"] / MICROSECONDS, TIMEOUT)) != TIMEOUT:
        options["timeout"] = timeout
    if any((values[f"Idle {each}"] > _EPOCH).any() for each in ("Mean", "Max", "Min")):
        # Some builds put the time of day there. No capture can give that again.
        columns = {theirs: ours for theirs, ours in columns.items() if not ours.startswith("Idle")}
    return Recognition(columns, options)


def _dialect(table: pd.DataFrame, values: Values) -> str:
    names = set(map(bare, table.columns))
    today, of_2018, of_2017 = (set(map(bare, each)) for each in (COLUMNS, OF_2018, OF_2017))
    forward, backward = values["FWD Init Win Bytes"], values["Bwd Init Win Bytes"]
    if (forward == -1).all() and (backward >= 0).any():
        return "2019"
    if names & of_2017 - today - of_2018 - {bare(name) for name in OF_2017[:5]}:
        return "2017"
    if (forward == -1).any() or (backward == -1).any():
        odd_udp = (values["Fwd Seg Size Min"][forward == -1] > 8).any()
        return "2017" if odd_udp else "2018"
    udp_has_windows = (values["Protocol"] == 17) & (forward == 0)
    if names & of_2018 - today and not udp_has_windows.any():
        return "2018"
    if _differ(values["Average Packet Size"], values["Packet Length Mean"]):
        return "v4"
    no_subflow = (values["Subflow Fwd Packets"] == 0) & (values["Total Fwd Packet"] > 0)
    if names & _ONLY_IN_IMPROVED or no_subflow.any() or np.isinf(values["Flow Packets/s"]).any():
        return "improved"
    return "correct"


def _differ(one: Numbers, other: Numbers) -> bool:
    return bool((abs(one - other) > 0.001 * other).any())
