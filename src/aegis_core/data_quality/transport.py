"""What captures record of their own loss and delay."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.capture import SECOND, Capture, Packets, decode, records
from aegis_core.data_quality.drops import dropped_packets
from aegis_core.kernels import Records
from aegis_core.plugin.indicator import Transport
from aegis_core.tables import row_keys

_LONGEST_GAP = 1000  # packets; a longer leap is a new count, or a forgery
_LONGEST_ECHO = 10 * SECOND
_SOURCE, _TARGET = ["source_high", "source_low"], ["target_high", "target_low"]


def measure_transport(names: Iterable[str]) -> Transport:
    failed: Counter[str] = Counter()
    seen = unseen = late = 0
    round_trips: list[NDArray[np.int64]] = []
    for name in names:
        capture, tunnelled, segments, echoes = Capture(name), [], [], []
        with closing(decode([capture], 1 << 16)) as batches:
            for packets in batches:
                frames = packets.frames
                failed["truncated"] += int((frames["captured"] < frames["wire"]).sum())
                late += int((frames["clock"] - frames["moment"]).clip(0).sum())
                tunnelled.append(_numbered_gpdus(packets))
                segments.append(_segments(packets))
                echoes.append(_echoes(packets))
        if not capture.packets:
            continue
        gpdus, tcp = pd.concat(tunnelled), pd.concat(segments)
        # A node numbers G-PDUs by tunnel or by peer: the count that runs on more often is its own.
        _, lost_gpdus = max(_gaps(gpdus.assign(stream=gpdus[by]), 16) for by in ("tunnel", "peer"))
        gaps, dropped = lost_gpdus + _gaps(tcp, 32)[1], dropped_packets(name)
        failed["dropped by the capture"] += dropped
        failed["sequence gaps"] += max(0, gaps - dropped)  # each drop may also leave a gap
        failed["truncated"] += capture.cut
        seen += capture.packets
        unseen += max(gaps, dropped) + capture.cut
        round_trips.append(_round_trips(pd.concat(echoes)))
    delays = {"frames out of order": late / seen / SECOND} if late else {}
    if len(times := np.concatenate([[], *round_trips])):
        delays["GTP-U echo round trip"] = float(times.mean() / SECOND)
    return Transport(seen + unseen, dict(failed), delays)


def _key(layer: Records, fields: list[str], *more: NDArray[np.generic]) -> NDArray[np.uint64]:
    # Addresses are cut in halves, since a key holds numbers as floats.
    parts = [half for name in fields for half in np.divmod(layer[name].astype(np.int64), 1 << 32)]
    return row_keys(pd.DataFrame(dict(enumerate([*parts, *more]))))


def _is_numbered(packets: Packets, *types: int) -> NDArray[np.bool_]:
    gtp = packets.gtp
    numbered = gtp["present"] & (gtp["fault"] == 0) & (gtp["sequence"] >= 0)
    return np.asarray(numbered & np.isin(gtp["message_type"], types))


def _numbered_gpdus(packets: Packets) -> pd.DataFrame:
    chosen = _is_numbered(packets, records.G_PDU)
    outer, gtp = packets.outer[chosen], packets.gtp[chosen]
    peer = _key(outer, _SOURCE + _TARGET)
    tunnel = _key(outer, _SOURCE + _TARGET, gtp["teid"])
    return pd.DataFrame({"peer": peer, "tunnel": tunnel, "start": gtp["sequence"], "length": 1})


def _segments(packets: Packets) -> pd.DataFrame:
    """TCP's data, but for that in numbered G-PDUs, whose loss is counted already."""
    parts = []
    for layer in (packets.outer, packets.inner):
        is_data = (layer["protocol"] == records.TCP) & (layer["payload_length"] > 0)
        whole = layer["has_transport"] & ~layer["fragment"]
        tcp = layer[is_data & whole & (packets.gtp["sequence"] <= 0)]
        stream = _key(tcp, [*_SOURCE, *_TARGET, "source_port", "target_port"])
        columns = {"stream": stream, "start": tcp["sequence"], "length": tcp["payload_length"]}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts)


def _gaps(pieces: pd.DataFrame, bits: int) -> tuple[int, int]:
    """How many pieces run on from the one before, and how many never came, even late."""
    if pieces.empty:
        return 0, 0
    pieces = pieces.sort_values("stream", kind="stable", ignore_index=True)
    stream, length = pieces["stream"], pieces["length"].astype(np.int64)
    half = 1 << bits - 1
    steps = (np.diff(pieces["start"].to_numpy(np.int64), prepend=0) + half) % (2 * half) - half
    start = pd.Series(steps.cumsum())  # unwrapped
    runs_on = (start + length).groupby(stream).shift() == start
    order = np.lexsort((start, stream))
    reached = (start + length).iloc[order].groupby(stream).cummax().groupby(stream).shift()
    lost = np.ceil((start - reached) / length.groupby(stream).transform("max"))
    # Numbers that seldom run on are no count: a flood may pick them at random.
    counted = runs_on.groupby(stream).transform("mean") > 1 / 3
    return int(runs_on.sum()), int(lost[counted & lost.between(1, _LONGEST_GAP)].sum())


def _echoes(packets: Packets) -> pd.DataFrame:
    chosen = _is_numbered(packets, records.ECHO_REQUEST, records.ECHO_RESPONSE)
    outer, gtp = packets.outer[chosen], packets.gtp[chosen]
    asks = gtp["message_type"] == records.ECHO_REQUEST
    there, back = (
        _key(outer, ends, gtp["sequence"]) for ends in (_SOURCE + _TARGET, _TARGET + _SOURCE)
    )
    moment = packets.frames["moment"][chosen]
    return pd.DataFrame({"exchange": np.where(asks, there, back), "asks": asks, "moment": moment})


def _round_trips(echoes: pd.DataFrame) -> NDArray[np.int64]:
    echoes = echoes.sort_values(["exchange", "moment"], kind="stable")
    exchange, asks, moment = (echoes[name].to_numpy() for name in echoes)
    waits = np.diff(moment)[(exchange[1:] == exchange[:-1]) & asks[:-1] & ~asks[1:]]
    return np.asarray(waits[waits < _LONGEST_ECHO])
