"""Put an untunnelled attack capture into a subscriber's tunnel, amid simulated traffic."""

import heapq
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import Capture, decode
from simulator import simulate
from workshop.packets import DOWNLINK, UPLINK, carried, ethernet, gtpu
from workshop.taps import read_frames, write_frames

_RADIO, _CORE = "198.18.7.2", "198.18.7.1"


def _ipv4_packets(capture: Path) -> list[tuple[int, int, bytes, int]]:
    """Row, time, captured bytes and length of each IPv4 packet."""
    return [
        (row, time, p.data[start:stop].tobytes(), length)
        for p in decode([Capture(str(capture))])
        for row, (time, (version, start, stop, length)) in enumerate(
            zip(
                p.frames["time"].tolist(),
                p.outer[["version", "start", "stop", "length"]].tolist(),
                strict=True,
            ),
            p.first_row - 1,
        )
        if version == 4
    ]


def wrap_amid_benign(
    capture: Path, attacker_mask: NDArray[np.bool_], out: Path, seed: int, subscribers: int = 10
) -> NDArray[np.bool_]:
    """Write the mixture to `out`, and say which of its frames are the attacker's.

    The subscriber is the attacker, or the victim if no source sends half of the attack. Packets
    that are neither from nor to the subscriber are left out. Odd seeds give a 5G core and PDU
    session containers, even ones a 4G core.
    """
    dice, packets = Random(seed), _ipv4_packets(capture)
    hostile = [(time, data) for row, time, data, _ in packets if attacker_mask[row]]
    if not hostile:
        raise ValueError("the mask selects no IPv4 packet")
    ue, sent = Counter(data[12:16] for _, data in hostile).most_common(1)[0]
    if sent * 2 < len(hostile):
        ue = Counter(data[16:20] for _, data in hostile).most_common(1)[0][0]
    packets = [each for each in packets if ue in (each[2][12:16], each[2][16:20])]
    times = [time for _, time, _, _ in packets]
    seconds = min(max((max(times) - min(times)) / 1e9 + 20, 30), 300)
    core = "5g" if seed % 2 else "4g"
    simulate(out, seed, subscribers=subscribers, seconds=seconds, core=core, loss=0)
    benign = read_frames(out)
    shift = benign[0][0] + dice.randint(5_000, 15_000) * 10**6 - min(times)
    up, down = dice.randrange(1, 1 << 32), dice.randrange(1, 1 << 32)
    wrapped = []
    for row, time, data, length in packets:
        rising = data[12:16] == ue
        container = (UPLINK if rising else DOWNLINK) if core == "5g" else None
        message = gtpu(up if rising else down, data.ljust(length, b"\0"), container)
        whole = ethernet(carried(*((_RADIO, _CORE) if rising else (_CORE, _RADIO)), message))
        frame = time + shift, whole[: len(whole) - max(length - len(data), 0)], len(whole)
        wrapped.append((frame, bool(attacker_mask[row])))
    mixed = list(heapq.merge(((f, False) for f in benign), wrapped, key=lambda row: row[0][0]))
    write_frames(out, (frame for frame, _ in mixed))
    return np.array([attack for _, attack in mixed])
