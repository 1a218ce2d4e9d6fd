"""The columns that say whose flow a row is."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from aegis_core.capture import MAPPED, spell_address
from aegis_core.kernels import Records
from aegis_flows.tracking import BACKWARD, FORWARD


class Ends(NamedTuple):
    """Each meter has its own names for these."""

    source: Any
    source_port: Any
    target: Any
    target_port: Any
    time: Any


def ends_of(flows: Records) -> Ends:
    return Ends(
        _addresses(flows, "source"),
        flows["source_port"].copy(),
        _addresses(flows, "target"),
        flows["target_port"].copy(),
        pd.DatetimeIndex(flows["time"].astype("M8[ns]"), tz="UTC").array,
    )


def tunnels_of(flows: Records, apns: pd.CategoricalDtype) -> dict[str, Any]:
    teids = {
        name: pd.arrays.IntegerArray(flows["teid"][:, side].copy(), flows["hop"][:, side] == 0)
        for name, side in (("forward_teid", FORWARD), ("backward_teid", BACKWARD))
    }
    digits = pa.array(flows["imsi"].copy(), mask=flows["imsi"] == 0).cast(pa.string())
    unknown = (flows["subscriber_high"] | flows["subscriber_low"]) == 0
    return {
        **teids,
        "subscriber": _addresses(flows, "subscriber", unknown),
        "imsi": as_text(pc.utf8_slice_codeunits(digits, 1)),
        "apn": pd.Categorical.from_codes(flows["apn"].copy(), dtype=apns),
        "last_packet": flows["last_row"].copy(),
    }


def as_text(strings: pa.Array) -> Any:
    return pd.array(strings, dtype="str")


def _addresses(flows: Records, end: str, unknown: NDArray[np.bool_] | None = None) -> Any:
    """A flood brings a new address with each packet, so IPv4 is spelt with no loop."""
    high, low = flows[f"{end}_high"], flows[f"{end}_low"]
    octets = (_octets().take(pa.array(low >> bits & 255, mask=unknown)) for bits in (24, 16, 8, 0))
    texts = pc.binary_join_element_wise(*octets, ".")
    ipv6 = (high != 0) | (low >> 32 != MAPPED >> 32)
    if unknown is not None:
        ipv6 &= ~unknown
    if ipv6.any():
        spelt = pa.array(map(spell_address, high[ipv6].tolist(), low[ipv6].tolist()), pa.string())
        texts = pc.replace_with_mask(texts, pa.array(ipv6), spelt)
    return as_text(texts)


@cache
def _octets() -> pa.Array:
    return pa.array(map(str, range(256)), pa.string())
