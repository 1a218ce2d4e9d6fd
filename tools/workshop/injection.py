"""Write one kind of attack into a real benign capture."""

import heapq
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture import Capture, decode
from workshop import survey
from workshop.forgeries import KINDS, ON_TUNNELS, Site, forge
from workshop.packets import packed, patched
from workshop.pcapng import write_pcapng
from workshop.taps import Frame, read_frames, write_frames

__all__ = ["KINDS", "Injected", "inject"]


@dataclass(frozen=True)
class Injected:
    attack: NDArray[np.bool_]  # for each frame, whether it is the attacker's
    source: str


@dataclass(frozen=True)
class _Host:
    frames: list[Frame]
    links: list[int]
    senders: dict[bytes, tuple[int, bytes, bytes]]  # by IPv4 address: link type, link header, TTL
    tunnels: list[Site]
    sessions: list[Site]


@lru_cache(maxsize=4)
def _host(capture: Path, _modified: int) -> _Host:
    frames, links, starts = read_frames(capture), [], []
    for p in decode([Capture(str(capture))]):
        links += p.frames["link"].tolist()
        start = p.outer["start"] - p.frames["offset"]
        starts += np.where(p.outer["version"] == 4, start, -1).tolist()
    senders = {
        data[at + 12 : at + 16]: (link, data[:at], data[at + 8 : at + 9])
        for (_, data, _), link, at in zip(frames, links, starts, strict=True)
        if at >= 0
    }
    kept = [row for row, link in enumerate(links) if link >= 0]
    sites = survey.tunnels(capture), survey.sessions(capture)
    return _Host([frames[row] for row in kept], [links[row] for row in kept], senders, *sites)


def inject(capture: Path, kind: str, out: Path, seed: int) -> Injected | None:
    """Write `capture` with the attack to `out`; None if it has nothing for this kind to aim at.

    Some kinds add benign frames too: the victim's answers, or a session to misuse once released.
    Added packets take the link header and TTL of their sender, or of the node they stand in for.
    """
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}; choose from {', '.join(KINDS)}")
    host, dice = _host(capture, capture.stat().st_mtime_ns), Random(f"{kind} {seed}")
    sites = host.tunnels if kind in ON_TUNNELS else host.sessions
    attempts = (forge(kind, site, dice) for site in dice.sample(sites, len(sites)))
    forgery = next(filter(None, attempts), None)
    if forgery is None:
        return None
    usual = host.senders[packed(forgery.site.session.client)]
    added = []
    for time, packet, hostile in sorted(forgery.packets):
        link, header, ttl = host.senders.get(packet[12:16], usual)
        data = header + patched(packet, 8, ttl)
        added.append(((round(time * 1e6) * 1000, data, len(data)), link, hostile))
    own = [(frame, link, False) for frame, link in zip(host.frames, host.links, strict=True)]
    frames, links, attack = zip(*heapq.merge(own, added, key=lambda row: row[0][0]), strict=True)
    if len(set(links)) == 1:
        write_frames(out, frames, links[0])
    else:
        write_pcapng(out, frames, links)
    return Injected(np.array(attack), forgery.source)
