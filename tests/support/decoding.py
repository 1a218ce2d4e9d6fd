"""Decode a capture into plain rows."""

from pathlib import Path
from typing import Any, NamedTuple

from aegis_core.capture import Capture, decode, to_address


class Row(NamedTuple):
    frame: Any
    outer: Any
    gtp: Any
    inner: Any
    inner_bytes: bytes


def rows_of(source: Path | Capture, batch_size: int = 1 << 16) -> list[Row]:
    capture = source if isinstance(source, Capture) else Capture(str(source))
    rows = []
    for packets in decode([capture], batch_size):
        records = (packets.frames, packets.outer, packets.gtp, packets.inner)
        for frame, outer, gtp, inner in zip(*(each.copy() for each in records), strict=True):
            carried = packets.data[inner["start"] : inner["stop"]].tobytes()
            rows.append(Row(frame, outer, gtp, inner, carried))
    return rows


def addresses(layer: Any) -> tuple[str, ...]:
    if not layer["version"]:
        return ()
    return tuple(
        str(to_address(layer[f"{end}_high"], layer[f"{end}_low"])) for end in ("source", "target")
    )
