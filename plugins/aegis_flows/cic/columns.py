"""CICFlowMeter's columns, from a flow's sums."""

from collections.abc import Callable

import numpy as np

from aegis_core.capture.records import PSH, TCP, UDP
from aegis_core.kernels import Records
from aegis_flows.arithmetic import MICROSECONDS, Numbers, ratio
from aegis_flows.cic import meter
from aegis_flows.cic.dialects import FLAGS, Dialect
from aegis_flows.cic.series import Series
from aegis_flows.tracking import BACKWARD, FORWARD

Table = dict[str, Numbers]
_SIDES = {"Fwd": FORWARD, "Bwd": BACKWARD}


def measure(flows: Records, records: Records, dialect: Dialect) -> Table:
    """Every column that is a feature, in no order."""
    protocol = flows["protocol"].copy()
    if dialect.only_tcp_and_udp:
        protocol[(protocol != TCP) & (protocol != UDP)] = 0
    lengths = {name: Series.kept_in(records, meter.LENGTHS + at) for name, at in _SIDES.items()}
    table = {"Protocol": protocol, **_volumes(records, lengths, dialect)}
    table |= _times(records, dialect) | _tcp(records, dialect)
    for name, side in _SIDES.items():
        table |= _bulks(records, name, side, dialect)
        table |= _subflows(records, name, lengths[name], dialect)
    return table


def _wide(numbers: Numbers) -> Numbers:
    return numbers.astype(np.int64)


def _rounding(floors: bool) -> Callable[[Numbers], Numbers]:
    return np.floor if floors else np.asarray


def _volumes(records: Records, lengths: dict[str, Series], dialect: Dialect) -> Table:
    seconds = records["last"] / MICROSECONDS
    forward, backward = lengths.values()
    whole = spread = forward + backward
    data_packets, least_header = _wide(records["data_packets"]), _wide(records["least_header"])
    if dialect.first_packet_faults:
        spread += Series.single(records["first_length"], np.ones(len(records), bool))
    if dialect.first_side == "forward":
        data_packets -= records["first_length"] > 0
    elif dialect.first_side == "backward":
        least_header[:] = 0  # only a first packet that is booked forward raises it from 0
    per_second = np.divide if dialect.infinite_rates else ratio
    with np.errstate(divide="ignore", invalid="ignore"):
        byte_rate, packet_rate = per_second(whole.total, seconds), per_second(whole.count, seconds)
    table = {
        "Total Fwd Packet": forward.count,
        "Total Bwd packets": backward.count,
        "Flow Bytes/s": byte_rate,
        "Flow Packets/s": packet_rate,
        **spread.columns("Packet Length"),
        "Packet Length Variance": spread.variance,
        "Down/Up Ratio": _rounding(dialect.floors_ratios)(ratio(backward.count, forward.count)),
        "Average Packet Size": ratio(spread.total, whole.count),
        "Fwd Act Data Pkts": data_packets,
        "Fwd Seg Size Min": least_header,
    }
    for name, series in lengths.items():
        table |= series.columns(f"{name} Packet Length")
        table[f"Total Length of {name} Packet"] = series.total
        table[f"{name} Header Length"] = _wide(records["headers"][:, _SIDES[name]])
        table[f"{name} Packets/s"] = ratio(series.count, seconds)
        table[f"{name} Segment Size Avg"] = series.mean
    return table


def _times(records: Records, dialect: Dialect) -> Table:
    active = Series.kept_in(records, meter.ACTIVE)
    if dialect.last_active_period:
        period = records["last"] - records["active_from"]
        active += Series.single(period, period > 0)
    table = {
        "Flow Duration": _wide(records["last"]),
        **Series.kept_in(records, meter.GAPS).columns("Flow IAT"),
        **active.columns("Active"),
        **Series.kept_in(records, meter.IDLE).columns("Idle"),
    }
    for name, side in _SIDES.items():
        gaps = Series.kept_in(records, meter.SIDE_GAPS + side)
        table |= {f"{name} IAT Total": gaps.total, **gaps.columns(f"{name} IAT")}
    return table


def _tcp(records: Records, dialect: Dialect) -> Table:
    first, table = _wide(records["first_flags"]), {}
    for column, bit in zip(FLAGS, map(FLAGS.index, dialect.flag_columns), strict=True):
        counts = first >> bit & 1 if dialect.first_flags_only else _wide(records["flags"][:, bit])
        table[f"{column} Flag Count"] = counts
    for name, side in _SIDES.items():
        for flag, field, mask in (("PSH", "pushes", PSH), ("URG", "urgents", meter.URG)):
            counts = _wide(records[field][:, side])
            if dialect.first_packet_faults:
                booked = (dialect.first_side == "backward") == (side == BACKWARD)
                counts = _wide(first & mask != 0) * booked
            table[f"{name} {flag} Flags"] = counts

    kept_as = {"first": "first_window", "first open": "open_window", "last": "last_window"}
    windows = {
        "FWD": (records["first_window"][:, FORWARD], records["windows"] & 1 != 0),
        "Bwd": (
            records[kept_as[dialect.backward_window]][:, BACKWARD],
            records["windows"] & 2 != 0,
        ),
    }
    for name, (window, seen) in windows.items():
        table[f"{name} Init Win Bytes"] = np.where(seen, _wide(window), dialect.no_window)
    if dialect.first_side == "backward":
        table["FWD Init Win Bytes"][:] = dialect.no_window
    return table


def _bulks(records: Records, name: str, side: int, dialect: Dialect) -> Table:
    bulks, packets, size, time = (
        records[field][:, side] * (dialect.bulk != "zero")
        for field in ("bulks", "bulk_packets", "bulk_bytes", "bulk_time")
    )
    rounded = _rounding(dialect.bulk != "real")
    return {
        f"{name} Bytes/Bulk Avg": rounded(ratio(size, bulks)),
        f"{name} Packet/Bulk Avg": rounded(ratio(packets, bulks)),
        f"{name} Bulk Rate Avg": rounded(ratio(size, time / MICROSECONDS)),
    }


def _subflows(records: Records, name: str, lengths: Series, dialect: Dialect) -> Table:
    gaps = records["pauses"]
    subflows = {"runs": gaps + 1, "gaps": gaps, "totals": np.ones(len(gaps))}[dialect.subflows]
    rounded = _rounding(dialect.floors_ratios)
    return {
        f"Subflow {name} Packets": rounded(ratio(lengths.count, subflows)),
        f"Subflow {name} Bytes": rounded(ratio(lengths.total, subflows)),
    }
