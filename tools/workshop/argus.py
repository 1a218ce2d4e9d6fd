"""Run the real Argus on a file, and hold the `argus` extractor against it."""

import os
import shutil
import struct
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import aegis_core
from aegis_core.capture import Capture, Packets, decode
from aegis_core.capture.records import SECOND
from aegis_core.kernels import Bytes, copy, kernel, put16, put32le
from aegis_flows.argus.names import MEASURES

_FIELDS = (
    "stime saddr sport daddr dport dur runtime mean sum min max proto stos dtos sdsb ddsb sttl "
    "dttl shops dhops cause pkts spkts dpkts bytes sbytes dbytes smeansz dmeansz load sload dload "
    "loss sloss dloss ploss sgap dgap rate srate drate state swin dwin svid dvid stcpb dtcpb "
    "tcprtt synack ackdat"
)
_RECORD_HEADER, _ETHERNET_HEADER = 16, 14


def commands(capture: Path, records: Path) -> tuple[list[str], list[str]]:
    """Argus, which appends to `records` and listens on no port; and ra, which prints CSV."""
    argus = shutil.which("argus", path=f"{os.environ['PATH']}:/usr/sbin") or "argus"
    return (
        [argus, "-X", "-P", "0", "-S", "5", "-r", str(capture), "-w", str(records)],
        ["ra", "-X", "-r", str(records), "-n", "-u", "-L", "0", "-c", ",", "-s", *_FIELDS.split()],
    )


def real_flows(capture: Path) -> pd.DataFrame:
    """Argus's rows for IP traffic."""
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "flows.csv")
        meter, printer = commands(capture.absolute(), Path(scratch, "flows.argus"))
        subprocess.run(meter, check=True, capture_output=True)
        table.write_bytes(subprocess.run(printer, check=True, capture_output=True).stdout)
        texts = dict.fromkeys(("Sport", "Dport", "Proto", "sDSb", "dDSb", "State"), str)
        rows = pd.read_csv(table, dtype=texts, skipinitialspace=True)
    return rows[rows["sTtl"].notna() | rows["dTtl"].notna()]


def paired(capture: Path) -> pd.DataFrame:
    """Our rows beside Argus's, whose names end in "*". A pair has the same start and hosts."""
    ours, theirs = aegis_core.features(capture, "argus"), real_flows(capture)
    assert ours is not None
    ours = _keyed(ours, ours["StartTime"].astype("int64") // 1000)
    theirs = _keyed(theirs, (theirs["StartTime"] * 1e6).round().astype("int64"))
    return ours.join(theirs.add_suffix("*"), how="outer")


def _keyed(rows: pd.DataFrame, start: "pd.Series[int]") -> pd.DataFrame:
    hosts = rows[["SrcAddr", "DstAddr"]].astype(object)
    keys = pd.DataFrame({"start": start, "low": hosts.min(axis=1), "high": hosts.max(axis=1)})
    keys["nth"] = keys.groupby(list(keys)).cumcount()
    return rows.set_index(pd.MultiIndex.from_frame(keys))


def agreement(pairs: pd.DataFrame) -> pd.DataFrame:
    """For each row that both meters have, which columns agree. Argus keeps single precision."""
    pairs = pairs.dropna(subset=["Dur", "Dur*"])

    def same(name: str) -> "pd.Series[bool]":
        ours, theirs = pairs[name], pairs[f"{name}*"]
        if ours.dtype == "category":
            return ours.astype("str").fillna("") == theirs.fillna("")
        slack = 1e-6 + 1e-6 * theirs.abs() * (not name.endswith("TCPBase"))
        return ((ours - theirs).abs() <= slack) | (ours.isna() & theirs.isna())

    return pd.DataFrame({name: same(name) for name in MEASURES})


def untunnel(capture: Path, out: Path) -> Path:
    """Write each frame's innermost IP packet in a plain Ethernet frame."""
    with out.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, 1))
        for packets in decode([Capture(str(capture))]):
            room = len(packets.data) + packets.size * (_RECORD_HEADER + _ETHERNET_HEADER)
            records = np.zeros(room, np.uint8)
            file.write(records[: _strip(packets, records)].data)
    return out


@kernel
def _strip(packets: Packets, out: Bytes) -> int:
    at = 0
    for index in range(len(packets.frames)):
        tunnelled, time = packets.inner[index].version != 0, packets.frames[index].time
        layer = packets.inner[index] if tunnelled else packets.outer[index]
        if not layer.version or (layer.fragment and not tunnelled):
            continue
        size = layer.stop - layer.start
        put32le(out, at, time // SECOND)
        put32le(out, at + 4, time % SECOND // 1000)
        put32le(out, at + 8, _ETHERNET_HEADER + size)
        put32le(out, at + 12, _ETHERNET_HEADER + layer.length)
        at += _RECORD_HEADER + _ETHERNET_HEADER
        put16(out, at - 2, 0x0800 if layer.version == 4 else 0x86DD)
        copy(packets.data, layer.start, size, out, at)
        at += size
    return at
