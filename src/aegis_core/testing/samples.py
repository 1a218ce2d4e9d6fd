"""Small, seeded inputs for trying plugins out."""

import struct
from pathlib import Path

import numpy as np
import pandas as pd

from aegis_core.plugin.opinion import BENIGN

ROWS = 3000
_RADIO, _CORE, _SERVER = bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2]), bytes([198, 51, 100, 7])


def sample_capture(path: str | Path, packets: int = ROWS) -> list[str]:
    """Write G-PDUs of five subscribers, and give each frame's label.

    Every tenth is `oversized`: 1,900 bytes long, where no other passes 1,300.
    """
    dice, labels = np.random.default_rng(0), []
    with Path(path).open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101))
        for number in range(packets):
            labels.append("oversized" if number % 10 == 9 else BENIGN)
            size = 1836 if number % 10 == 9 else int(dice.integers(1, 1200))
            who, step = int(dice.integers(1, 6)), (1, -1)[number % 2]
            hosts, ports = (bytes([10, 45, 0, who]), _SERVER), (40_000 + number // 20, 443)
            inner = _udp(hosts[::step], ports[::step], dice.bytes(size), number)
            message = struct.pack(">BBHI", 0x30, 255, len(inner), 200 + step * who) + inner
            frame = _udp((_RADIO, _CORE)[::step], (2152, 2152), message, number)
            seconds, tenths = divmod(number, 10)
            times = 1_700_000_000 + seconds, tenths * 100_000
            file.write(struct.pack("<4I", *times, len(frame), len(frame)) + frame)
    return labels


def sample_table(rows: int = ROWS) -> pd.DataFrame:
    """Flows with a `label`, some blanks, and a column of text."""
    dice = np.random.default_rng(0)
    kind = dice.integers(3, size=rows)
    return pd.DataFrame(
        {
            "packets": dice.poisson(200 + 25 * kind).astype(float),
            "seconds": np.where(dice.random(rows) < 0.02, np.nan, dice.exponential(1 + kind)),
            "protocol": pd.Categorical(dice.choice(["tcp", "udp"], rows)),
            "label": pd.Categorical.from_codes(kind, pd.Index([BENIGN, "flood", "scan"])),
        }
    )


def _udp(hosts: tuple[bytes, ...], ports: tuple[int, ...], payload: bytes, number: int) -> bytes:
    header = struct.pack(">BBHHHBBH", 0x45, 0, 28 + len(payload), number & 0xFFFF, 0, 64, 17, 0)
    return header + b"".join(hosts) + struct.pack(">4H", *ports, 8 + len(payload), 0) + payload
