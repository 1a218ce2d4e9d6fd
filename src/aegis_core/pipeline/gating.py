"""Hold a gate to its contract, and teach it from a table of opinions."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.contracts import Gate
from aegis_core.plugin.opinion import TRUE_LABEL, UNKNOWN, Opinion, in_order
from aegis_core.plugin.votes import NO_LABEL, Decision, Votes

_BY_RULE = " reports findings"


def decide(gate: Gate, votes: Votes) -> Decision:
    """`unknown` has no label. Its deciding expert is the one that said so, if any did."""
    with blaming("the gate"):
        decision = gate.decide(votes)
        label, by = decision.label.astype(np.int16), decision.by.astype(np.int16)
        if label.max(initial=0) >= len(votes.classes) or by.max(initial=0) >= len(votes.experts):
            raise AegisError("it gave a label or an expert that does not exist")
        mute = (label < 0) | ~np.logical_or.reduce([vote.given for vote in votes.experts.values()])
        if UNKNOWN in votes.classes:
            label[label == votes.classes.index(UNKNOWN)] = NO_LABEL
        confidence = decision.confidence.astype(np.float32)
        if mute.any():
            label[mute], by[mute], confidence[mute] = NO_LABEL, -1, np.nan
    return replace(decision, label=label, confidence=confidence, by=by)


def tabulate(votes: Votes) -> pd.DataFrame:
    """A column "expert:class" for each expert's own classes."""
    columns = {
        f"{name}:{label}": column
        for name, vote in votes.experts.items()
        for label, column in zip(votes.classes, vote.probabilities.T, strict=True)
        if label in vote.classes
    }
    return pd.DataFrame(columns, pd.RangeIndex(votes.rows))


def examples_for_gate(votes: Votes, truth: pd.Categorical) -> pd.DataFrame:
    rules = {name + _BY_RULE: 1.0 for name, vote in votes.experts.items() if vote.by_rule}
    return tabulate(votes).assign(**rules, **{TRUE_LABEL: np.asarray(truth, object)})


def fit_gate(gate: Gate, opinions: pd.DataFrame, experts: Iterable[str]) -> None:
    """`opinions` is what `examples_for_gate` gives."""
    with blaming("fitting the gate"):
        opinions = opinions.reset_index(drop=True)
        said: dict[str, Opinion | None] = {}
        for name in experts:
            own = opinions[[column for column in opinions.columns if column.startswith(name + ":")]]
            said[name] = None
            if own.shape[1]:
                opinion = Opinion.from_probabilities(
                    own.rename(columns=lambda c: c.partition(":")[2])
                )
                findings = (None,) * len(opinion.table) * (name + _BY_RULE in opinions)
                said[name] = replace(opinion, findings=findings)
        truth = opinions[TRUE_LABEL].astype(str)
        named = (label for opinion in said.values() if opinion for label in opinion.classes)
        classes = in_order([*named, *truth.unique()])
        votes = Votes.from_opinions(said, opinions.index, classes)
        gate.fit(votes, pd.Index(classes).get_indexer(pd.Index(truth)).astype(np.int16))


def probabilities_of(decision: Decision, votes: Votes) -> NDArray[np.float32]:
    """The gate's own; or else its confidence, with the rest shared as the deciding expert would."""
    if decision.probabilities is not None:
        return np.nan_to_num(decision.probabilities.astype(np.float32))
    shares = np.zeros((votes.rows, len(votes.classes)), np.float32)
    for number, vote in enumerate(votes.experts.values()):
        if len(rows := np.flatnonzero(decision.by == number)):
            shares[rows] = np.nan_to_num(vote.take(rows).probabilities)
    rows = np.flatnonzero(decision.label >= 0)
    label, confidence = decision.label[rows], decision.confidence[rows]
    shares[rows] += 1e-12  # an expert that was certain has no view of the rest
    shares[rows, label] = 0
    totals = np.maximum(shares[rows].sum(axis=1), 1e-30)
    shares[rows] *= ((1 - confidence) / totals)[:, None]
    shares[rows, label] = confidence
    return shares
