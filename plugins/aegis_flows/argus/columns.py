"""Argus's columns, from a flow's record."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture.records import ICMP, ICMPV6, TCP
from aegis_core.kernels import Records
from aegis_flows.argus.names import CODE_POINTS, ICMP_STATES, PROTOCOLS
from aegis_flows.arithmetic import MICROSECONDS, Numbers, ratio
from aegis_flows.tracking import BACKWARD, FORWARD

_TCP_STATES = ("REQ", "ACC", "CON", "FIN", "RST")  # one for each bit of `shown`
_ICMP_NAMES = " ".join(names for kinds in ICMP_STATES.values() for names in kinds.values())
_STATES = list(dict.fromkeys([*_TCP_STATES, "INT", "RSP", "UNK", *_ICMP_NAMES.split()]))
_MOST_CODES = 32
# Hops to the next power of two: senders start from 64, 128 or 255.
_HOPS = np.array([(1 << max(ttl - 1, 0).bit_length()) - ttl for ttl in range(256)])


def measure(flows: Records, records: Records) -> dict[str, Any]:
    """Every column that 5G-NIDD has, in no order."""
    seconds, tcp = (records["last"] - records["first"]) / MICROSECONDS, flows["protocol"] == TCP
    table = _side(records, FORWARD, "Src", seconds, tcp) | _side(
        records, BACKWARD, "Dst", seconds, tcp
    )
    packets, size, load, loss = (
        table[f"Src{name}"] + table[f"Dst{name}"] for name in ("Pkts", "Bytes", "Load", "Loss")
    )
    return table | {
        # The other five describe merged records, and nothing is merged.
        **{name: seconds.copy() for name in ("Dur", "RunTime", "Mean", "Sum", "Min", "Max")},
        "Proto": _named(flows["protocol"], PROTOCOLS),
        "Cause": _named(records["continued"], ["Start", "Status"]),
        "State": _named(_states(flows["protocol"], records), _STATES),
        "TotPkts": packets,
        "TotBytes": size,
        "Load": load,
        "Loss": loss,
        "pLoss": 100 * ratio(loss, packets + loss),
        "Rate": ratio(packets - 1, seconds),
        "SynAck": records["syn_ack"] / MICROSECONDS,
        "AckDat": records["ack_data"] / MICROSECONDS,
        "TcpRtt": (records["syn_ack"] + records["ack_data"]) / MICROSECONDS,
    }


def _side(records: Records, side: int, name: str, seconds: Numbers, tcp: Numbers) -> dict[str, Any]:
    def own(field: str) -> Numbers:
        return records[field][:, side].astype(np.int64)

    packets, size, tos, ttl = map(own, ("packets", "bytes", "tos", "ttl"))
    seen, letter, mean = own("seen") != 0, name[0].lower(), ratio(size, packets)
    spanned = own("reached") - own("counted_from") & 0xFFFFFFFF
    # Argus has no window for a connection of one packet, nor for a flow of replies alone.
    window = (own("window") << own("scale")) * records["several"]
    has_window = tcp & (packets > 0) & (records["packets"][:, FORWARD] > 0)
    return {
        f"{letter}Tos": _where(seen, tos),
        f"{letter}DSb": _named(np.where(seen, tos >> 2, -1), CODE_POINTS),
        f"{letter}Ttl": _where(seen, ttl),
        f"{letter}Hops": _where(seen, _HOPS[ttl]),
        f"{letter}MeanPktSz": mean,
        f"{letter}Vid": _where(own("tagged") != 0, own("vlan") & 0xFFF),
        f"{name}Pkts": packets,
        f"{name}Bytes": size,
        f"{name}Load": 8 * ratio(size - np.floor(mean), seconds),
        f"{name}Loss": own("losses"),
        f"{name}Gap": _where(tcp, np.maximum(spanned - own("payload"), 0)),
        f"{name}Rate": ratio(np.maximum(packets - 1, 0), seconds),
        f"{name}Win": _where(has_window, window),
        f"{name}TCPBase": _where(own("base") != 0, own("base")),
    }


def _states(protocol: Numbers, records: Records) -> Numbers:
    forward, backward = (records["packets"] > 0).T
    state = _STATES.index
    highest_bit = np.frexp(records["shown"])[1] - 1
    icmp = _icmp_states()[
        (protocol == ICMPV6).astype(int),
        records["icmp_type"],
        np.minimum(records["icmp_code"], _MOST_CODES - 1),
    ]
    cases: list[tuple[Numbers, Any]] = [
        (highest_bit >= 0, highest_bit),
        ((protocol == ICMP) | (protocol == ICMPV6), icmp),
        (forward & backward, state("CON")),
        (backward, state("RSP")),
        (records["continued"], state("REQ")),
    ]
    whens, thens = zip(*cases, strict=True)
    return np.asarray(np.select(whens, thens, state("INT")))


@cache
def _icmp_states() -> Numbers:
    """By version, type and code."""
    states = np.full((2, 256, _MOST_CODES), _STATES.index("UNK"))
    for version, kinds in enumerate(ICMP_STATES.values()):
        for kind, names in kinds.items():
            for code, name in enumerate(names.split()):
                states[version, kind, code:] = _STATES.index(name)
    return states


def _where(applies: Numbers, values: Numbers) -> Numbers:
    return np.where(applies, values, np.nan)


def _named(codes: Numbers, names: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes.astype(np.int16), pd.Index(names, dtype="str"))
