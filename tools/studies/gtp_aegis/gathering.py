"""Draw a class-rebalanced set of packets from the captures, with what Suricata said of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from aegis_core import BENIGN, AegisError, shipped
from aegis_core.capture.source import find_captures
from aegis_core.errors import nearest
from aegis_core.learning.captures import CaptureCorpus
from aegis_core.profile.loading import read_profile
from aegis_core.tables import is_table
from simulator import kinds_of, simulate, write_labels
from studies.gtp_aegis import methods, paper
from studies.gtp_aegis.sample import Sample
from studies.harness import Study

_FIRST_SEED = 40_000  # the shipped models never saw these
_SIGNALLING_FAULTS = ["broken_element", "missing_element"]

# Each class, and the simulator's attacks that it is made of.
KNOWN = {
    **{label: kinds_of(label) for label in ("flood", "fragmented", "invalid_teid", "spoofing")},
    "malformed": [kind for kind in kinds_of("malformed") if kind not in _SIGNALLING_FAULTS],
}
UNSEEN = {
    "session manipulation": ["stranger_deletion", "stranger_modification", "redirected_forwarding"],
    "resource exhaustion": ["setup_flood", "echo_flood"],
    "tunnel in tunnel": kinds_of("gtp_in_gtp"),
    "reconnaissance": kinds_of("scan"),
    "protocol fuzzing": _SIGNALLING_FAULTS,
    "slow attacks": kinds_of("slow_dos"),
}


def gather(study: Study) -> Sample:
    options = study.options
    if bool(study.data) != bool(options.labels) or (options.unseen and not study.data):
        raise AegisError("your own captures and --labels go together, and --unseen needs both")
    if tables := [path for path in study.data if is_table(path)]:
        raise AegisError(f"{tables[0]}: this study runs Suricata, so it needs captures")
    study.depend_on(read_profile(methods.PROFILE, options.set).settings, shipped("rules"))
    common = {"most": options.per_class, "settings": options.set}
    limits: Mapping[str, float] = {}
    if study.data:
        unseen = options.unseen
        cells = [
            {"capture": name, "labels": options.labels, **common}
            for name in find_captures(study.data)
        ]
        rows = study.run(draw, cells)
    else:
        unseen, limits = list(UNSEEN), paper.CLASS_SIZES
        cells = [
            {"seed": seed + run, "attacks": _dealt(classes, run), **common}
            for classes, seed, runs in (
                (KNOWN, _FIRST_SEED, options.captures),
                (UNSEEN, 2 * _FIRST_SEED, max(options.captures // 5, 1)),
            )
            for run in range(runs)
        ]
        rows = study.run(simulate_and_draw, cells).rename(columns={"seed": "capture"})
        rows = rows[(rows["capture"] < 2 * _FIRST_SEED) | (rows["label"] != BENIGN)]

    classes = set(rows["label"])
    if odd := set(unseen) - (classes - {BENIGN}) if study.data else None:
        raise AegisError(
            f"--unseen: no attack is labelled '{min(odd)}'; {nearest(min(odd), classes)}"
        )
    if BENIGN not in classes or len(classes - set(unseen)) < 2:
        raise AegisError("the study needs benign packets and an attack to learn from")
    return Sample(_evened(rows, options.per_class, limits), unseen, options.set)


def draw(capture: str, labels: Path, most: int, settings: Sequence[str]) -> pd.DataFrame:
    """At most so many packets of each class. Features and Suricata see the whole capture."""
    corpus = CaptureCorpus([capture], labels)
    order = corpus.cases.sample(frac=1, random_state=0).groupby("label", observed=True).cumcount()
    order = order.sort_index()
    chosen = (order < most).to_numpy()

    ensemble = corpus.assemble(methods.draft(methods.SURICATA, settings))
    (hearing,) = corpus.hear(ensemble, chosen)
    vote, names = hearing.votes["signatures"], np.array([*hearing.votes.classes, None])
    ensemble = corpus.assemble(methods.draft(methods.EVERY_FEATURE, settings))
    features, truth = corpus.lesson(ensemble, "catboost", chosen, 0)
    return features.assign(
        label=truth,
        time=corpus.cases["time"][chosen].to_numpy(),
        order=order[chosen].to_numpy(),
        alert=names[vote.label],
        alert_confidence=vote.confidence,
    )


def simulate_and_draw(
    seed: int, attacks: Mapping[str, str], most: int, settings: Sequence[str]
) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        capture, labels = Path(folder, "run.pcap"), Path(folder, "labels.csv")
        truth = simulate(capture, seed, attacks=list(attacks.values()))
        write_labels(labels, [replace(truth, labels=np.array([*attacks, BENIGN])[truth.attack])])
        return draw(str(capture), labels, most, settings)


def _dealt(classes: Mapping[str, Sequence[str]], run: int) -> dict[str, str]:
    """Every capture holds every class, so that knowing the capture says nothing of the class."""
    return {label: kinds[run % len(kinds)] for label, kinds in classes.items()}


def _evened(rows: pd.DataFrame, most: int, sizes: Mapping[str, float]) -> pd.DataFrame:
    """Each class takes packets from its captures in turn, so that no long attack fills it."""
    rows = rows.sort_values("order", kind="stable")
    limit = rows["label"].map(
        lambda label: most * sizes[label] / sizes[BENIGN] if label in sizes else most
    )
    return rows[rows.groupby("label").cumcount() < limit].sort_index().reset_index(drop=True)
