"""Rewrite a capture as an imperfect tap would have seen it."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import aegis_core
from aegis_core.capture import Capture, decode

Frame = tuple[int, bytes, int]  # nanoseconds, the captured bytes, the length on the wire


def read_frames(path: Path) -> list[Frame]:
    return [
        (time, packets.data[offset : offset + size].tobytes(), wire)
        for packets in decode([Capture(str(path))])
        for time, offset, size, wire in packets.frames[
            ["time", "offset", "captured", "wire"]
        ].tolist()
    ]


def write_frames(path: Path, frames: Iterable[Frame], link: int = 1) -> Path:
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 1 << 18, link))
        for time, data, wire in frames:
            file.write(struct.pack("<IIII", *divmod(time, 10**9), len(data), wire) + data)
    return path


def keep_frames(path: Path, kept: NDArray[np.bool_]) -> None:
    write_frames(path, [frame for frame, keep in zip(read_frames(path), kept, strict=True) if keep])


def one_direction(path: Path, uplink: bool) -> NDArray[np.bool_]:
    """The frames that a tap on one fibre shows. On other links, addresses pick the side."""
    table = aegis_core.features(path, "tunnel")
    assert table is not None
    outer = np.concatenate([packets.outer for packets in decode([Capture(str(path))])])
    rising = outer["source_low"] < outer["target_low"]
    votes = table["uplink"].astype(int) - table["downlink"]
    by_link = votes.groupby([outer["source_low"], outer["target_low"]]).transform("sum").to_numpy()
    return np.asarray(np.where(by_link != 0, by_link > 0, rising) == uplink)


def few_hosts(path: Path, dice: np.random.Generator) -> NDArray[np.bool_]:
    """The frames from and to one to three hosts, as a capture filter would leave them."""
    ends = ["source_low", "target_low"]
    batches = decode([Capture(str(path))])
    layers = np.concatenate(
        [np.where(b.inner["version"], b.inner[ends], b.outer[ends]) for b in batches]
    )
    hosts = dice.choice(layers["source_low"], dice.integers(1, 4))
    return np.isin(layers["source_low"], hosts) | np.isin(layers["target_low"], hosts)
