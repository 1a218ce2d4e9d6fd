"""Simulated runs that no model has seen: as written, disguised, and through imperfect taps."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from measuring.verdicts import Scored
from simulator import ATTACKS, simulate
from workshop.disguises import FAITHFUL, LOSSY, disguise
from workshop.taps import keep_frames, one_direction

Row = dict[str, Any]


def _kinds(seed: int) -> list[str]:
    """Every kind in turn, each beside a flood or a scan."""
    kinds = list(ATTACKS)
    loud = [kind for kind in kinds if ATTACKS[kind].label in ("flood", "scan")]
    return [kinds[seed % len(kinds)], loud[seed // 7 % len(loud)]]


def run(seed: int, model: str | None) -> list[Row]:
    """A row for each attack, and one for the bystanders."""
    with TemporaryDirectory() as folder:
        truth = simulate(Path(folder, "run.pcap"), seed, attacks=_kinds(seed))
        scored = Scored(truth.capture, model)
    rows: list[Row] = []
    for number, attack in enumerate(truth.attacks):
        own = [each for each in scored.incidents if each["label"] == attack.label]
        party, address = ("source", attack.source) if attack.source else ("target", attack.target)
        samples = [{each[party], *each[f"{party}s"]["sample"]} for each in own]
        rows.append(
            {
                "label": attack.label,
                "kind": attack.kind,
                "packets": int((truth.attack == number).sum()),
                "found": int((scored.labels[truth.attack == number] == attack.label).sum()),
                "named": any(address is None or address in sample for sample in samples),
            }
        )
    innocent = truth.attack < 0
    found = int(scored.accused[innocent].sum())
    return [*rows, {"label": "benign", "packets": int(innocent.sum()), "found": found}]


def disguised(seed: int, model: str | None) -> list[Row]:
    """What each way of recording the same traffic adds to its incidents, and loses."""
    with TemporaryDirectory() as folder:
        path, other = Path(folder, "run.pcap"), Path(folder, "other")
        simulate(path, seed, attacks=_kinds(seed), packets=15_000, loss=0)
        plain = Scored(path, model)
        seen = {name: Scored(disguise(path, name, other), model) for name in FAITHFUL | LOSSY}
        taps = {
            "10% loss": np.random.default_rng(seed).random(len(plain.labels)) >= 0.1,
            "uplink only": one_direction(path, uplink=True),
            "downlink only": one_direction(path, uplink=False),
        }
        for name, kept in taps.items():
            other.write_bytes(path.read_bytes())
            keep_frames(other, kept)
            seen[name] = Scored(other, model)

    def loud(scored: Scored) -> set[str]:
        return {label for label, _, _ in scored.named} & {"flood", "scan"}

    def is_new(label: str, source: str | None, target: str | None) -> bool:
        """A poorer view may name the same attack's parties less well."""
        return not any(label == l and (source == s or target == t) for l, s, t in plain.named)  # noqa: E741

    return [
        {
            "tap": name,
            "same": scored.named == plain.named,
            "new incidents": sum(is_new(*each) for each in scored.named),
            "floods and scans lost": len(loud(plain) - loud(scored)),
        }
        for name, scored in seen.items()
    ]
