"""Votes for gates to decide on."""

import numpy as np
import pandas as pd

from aegis_core import Finding, Opinion, Votes

CLASSES = ("benign", "flood", "rule", "scan", "unknown")


def model(**shares):
    """The same probabilities on one row; benign takes the rest."""
    return Opinion.from_probabilities(pd.DataFrame([{"benign": 1 - sum(shares.values())} | shares]))


def rule(label="benign", confidence=0.92):
    finding = Finding(label, 1 if label == "benign" else confidence)
    return Opinion.from_findings(pd.RangeIndex(1), [finding], [0])


def verdict(gate, **opinions):
    """The label of one row, and who decided it."""
    decision = gate.decide(Votes.from_opinions(opinions, pd.RangeIndex(1), CLASSES))
    if decision.label[0] >= 0:
        return CLASSES[decision.label[0]], list(opinions)[decision.by[0]]
    return None


def noisy(truth, skill, seed, sharpness=1.0):
    """A model of benign, flood and scan. At a sharpness of 1 it is calibrated."""
    known = np.array(["benign", "flood", "scan"])
    signal = skill * (known == truth[:, None]) + np.random.default_rng(seed).normal(
        size=(len(truth), 3)
    )
    odds = np.exp(sharpness * skill * signal)
    return Opinion.from_probabilities(pd.DataFrame(odds / odds.sum(axis=1)[:, None], columns=known))


def truths(rows, seed=0):
    return np.random.default_rng(seed).choice(["benign", "flood", "scan"], rows)


def votes_on(truth, classes=CLASSES, **opinions):
    """The votes, and the truth as a gate takes it."""
    votes = Votes.from_opinions(opinions, pd.RangeIndex(len(truth)), classes)
    return votes, pd.Index(classes).get_indexer(truth).astype(np.int16)
