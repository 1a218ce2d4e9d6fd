"""Damage captures at random, and hold Aegis to scoring each one or refusing it by name."""

import struct
from pathlib import Path
from time import perf_counter

import numpy as np

import aegis_core
from simulator import kinds_of, simulate
from workshop.pcapng import write_pcapng
from workshop.taps import Frame, read_frames, write_frames

LONGEST = 60  # seconds
_TELLING = np.array([0, 1, 2, 4, 0x20, 0x30, 0x34, 0x45, 0x60, 0x7F, 0x80, 0x85, 0xFF], np.uint8)
_KINDS = ("fragmented", "gtp_in_gtp", "malformed", "setup_flood")


def seed_frames(folder: Path, seed: int) -> list[Frame]:
    """Rich in signalling and fragments, where the parsers have most to do."""
    dice, path = np.random.default_rng(seed), folder / "seed.pcap"
    attacks = [str(dice.choice(kinds_of(kind))) for kind in _KINDS]
    applications = ["session_churn", "browsing", "vpn"]
    simulate(path, seed, attacks=attacks, applications=applications, packets=3000, subscribers=9)
    return read_frames(path)


def damage_packets(frames: list[Frame], path: Path, seed: int) -> Path:
    """Every packet has a few bytes changed, mostly in its headers. Some are also cut."""
    dice = np.random.default_rng(seed)
    times, parts, wires = zip(*frames, strict=True)
    sizes = np.array(list(map(len, parts)))
    data, starts = np.frombuffer(b"".join(parts), np.uint8).copy(), sizes.cumsum() - sizes
    for share in (1, 0.5, 0.25, 0.1):
        depth = np.minimum(sizes, dice.choice([60, 120, 400], len(sizes)))
        at = (starts + 12 + dice.random(len(sizes)) * (depth - 12)).astype(int)
        at = at[dice.random(len(at)) < share]
        odd = dice.integers(1, 256, len(at), np.uint8)
        data[at] = np.where(
            dice.random(len(at)) < 0.5, dice.choice(_TELLING, len(at)), data[at] ^ odd
        )
    kept = np.where(dice.random(len(sizes)) < 0.05, dice.integers(sizes + 1), sizes)
    wild = np.where(dice.random(len(sizes)) < 1e-3, dice.integers(1 << 61, size=len(sizes)), times)
    pieces = (
        data[start : start + size].tobytes() for start, size in zip(starts, kept, strict=True)
    )
    return write_frames(path, zip(wild.tolist(), pieces, wires, strict=True))


def damage_container(frames: list[Frame], path: Path, seed: int) -> Path:
    dice, few = np.random.default_rng(seed), frames[:12]
    write_pcapng(path, few, [1] * len(few)) if seed % 2 else write_frames(path, few)
    data = bytearray(path.read_bytes())
    for at in dice.integers(min(len(data), 400) // 4, size=dice.integers(1, 4)) * 4:
        word = dice.choice([0, 1, 12, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, int(dice.integers(1 << 32))])
        struct.pack_into("<I", data, at, word)
    path.write_bytes(data[: dice.choice([len(data), int(dice.integers(len(data)))])])
    return path


def survive(capture: Path, profile: str, may_refuse: bool = False) -> int:
    """The number of packets scored. Anything but a refusal by name is raised."""
    began, packets = perf_counter(), 0
    try:
        packets = aegis_core.score(capture, profile, keep_verdicts=False).summary["packets"]
    except aegis_core.AegisError as error:
        if not (may_refuse and str(error).startswith(f"{capture}: ")):
            raise
    if perf_counter() - began > LONGEST:
        raise TimeoutError(f"{capture} took over {LONGEST} s")
    return packets
