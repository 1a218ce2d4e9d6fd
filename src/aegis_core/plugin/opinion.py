"""What an expert says about rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from aegis_core.errors import AegisError
from aegis_core.plugin.repeats import find_repeats

BENIGN = "benign"
UNKNOWN = "unknown"
PACKET, FLOW = "packet", "flow"
REPLY = "reply"  # the column that marks the packets of a flow's responder
TRUE_LABEL = "true_label"  # a column that only training and evaluation can give an expert

Severity = Literal["low", "medium", "high"]


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Benign, then the others sorted."""
    return (BENIGN, *sorted(set(labels) - {BENIGN}))


@dataclass(frozen=True)
class Finding:
    """One thing that an expert can find, and how an incident should tell it."""

    label: str
    confidence: float = 1.0
    check: str = ""  # the name of the rule or check
    reason: str = ""  # a clause that ends the incident's sentence
    fight: str | None = None  # MITRE FiGHT technique
    severity: Severity | None = None
    outer: bool = False  # the parties are the tunnel's ends, not the hosts inside it
    reverse: bool = False  # the attacker is the packet's receiver
    claimed: bool = False  # the address is a genuine peer's, and may be forged


@dataclass(frozen=True)
class Opinion:
    """Class probabilities, or no opinion, for the rows in `index`. Use the constructors below.

    The rows may be from any batch seen so far: that is all there is to a late opinion. Where an
    expert speaks of a row twice, its most confident accusation stands.
    """

    index: "pd.Index[int]"
    classes: tuple[str, ...]
    table: NDArray[np.float32]  # the distinct answers, a row of probabilities each
    choice: NDArray[np.signedinteger[Any]]  # each row's answer; -1 is no opinion
    findings: tuple[Finding | None, ...] = ()  # one for each answer, if any
    evidence: pd.DataFrame | None = None  # facts, indexed like the rows
    unit: str | None = None  # the group column that `index` holds keys of
    twins: NDArray[np.intp] | None = None  # each row shares the evidence of the one at this place

    def __post_init__(self) -> None:
        if self.table.shape[1:] != (len(self.classes),) or len(self.choice) != len(self.index):
            raise ValueError("an opinion needs one answer per row and one probability per class")
        totals = self.table @ np.ones(len(self.classes), np.float32)  # quicker than a sum
        if not (self.table.min(initial=0) >= 0 and np.abs(totals - 1).max(initial=0) <= 1e-3):
            raise ValueError("probabilities must be at least 0 and add up to 1")
        if self.choice.max(initial=-1) >= len(self.table):
            raise ValueError("a row chooses an answer that is not there")

    @classmethod
    def flag(
        cls,
        flagged: "pd.Series[bool]",
        label: str,
        confidence: float = 1.0,
        reason: str = "",
        evidence: pd.DataFrame | None = None,
    ) -> Self:
        """True rows are `label`. False rows were looked at and are benign. NA is no opinion."""
        choice = flagged.to_numpy(np.int8, na_value=-1)
        findings = [Finding(BENIGN), Finding(label, confidence, reason=reason)]
        return cls.from_findings(flagged.index, findings, choice, evidence)

    @classmethod
    def from_findings(
        cls,
        index: "pd.Index[int]",
        findings: Sequence[Finding],
        choice: ArrayLike,
        evidence: pd.DataFrame | None = None,
    ) -> Self:
        """Each row gets `findings[choice]`. The rest of a finding's probability goes to benign."""
        classes = tuple(dict.fromkeys([BENIGN, *(finding.label for finding in findings)]))
        table = np.zeros((len(findings), len(classes)), np.float32)
        for answer, finding in zip(table, findings, strict=True):
            answer[classes.index(finding.label)] = finding.confidence
            answer[0] += 1 - finding.confidence
        chosen = np.asarray(choice, np.min_scalar_type(-len(findings) - 1))
        return cls(index, classes, table, chosen, tuple(findings), evidence)

    @classmethod
    def from_probabilities(
        cls, probabilities: pd.DataFrame, evidence: pd.DataFrame | None = None
    ) -> Self:
        """A column for each class. A row of NaN is no opinion."""
        table = probabilities.to_numpy(np.float32)
        choice = np.arange(len(table), dtype=np.int32)
        if np.isnan(table).any():
            given = ~np.isnan(table).all(axis=1)
            table, choice = table[given], np.where(given, given.cumsum() - 1, -1)
        return cls(probabilities.index, tuple(probabilities.columns), table, choice, (), evidence)

    @classmethod
    def from_model(cls, rows: pd.DataFrame, shares: NDArray[Any], classes: Sequence[str]) -> Self:
        """A model's probabilities for every row. An accused row's features are its evidence."""
        if not np.isfinite(shares).all():  # NaN would pass for "no opinion"
            raise AegisError("the model's probabilities are not numbers")
        accused = shares.max(axis=1) > (
            shares[:, classes.index(BENIGN)] if BENIGN in classes else 0
        )
        evidence = rows[accused] if accused.any() else None
        return cls.from_probabilities(pd.DataFrame(shares, rows.index, list(classes)), evidence)

    @classmethod
    def of_distinct(cls, rows: pd.DataFrame, judge: Callable[[pd.DataFrame], Self]) -> Self:
        """What `judge` says of every row, when it is spared those that repeat, as a flood's do."""
        if (repeats := find_repeats(rows)) is None:
            return judge(rows)
        firsts, kinds = repeats
        said = judge(rows.take(firsts))
        return replace(said, index=rows.index, choice=said.choice[kinds], twins=firsts[kinds])

    def facts(self, position: int) -> dict[Any, Any]:
        """The evidence about the row at this place in `index`."""
        if self.evidence is None:
            return {}
        if self.twins is not None:
            position = self.twins[position]
        if self.evidence.index.equals(self.index):
            facts = self.evidence.iloc[[position]]
        else:
            facts = self.evidence[self.evidence.index == self.index[position]]
        return facts.to_dict("records")[0] if len(facts) else {}

    def about(self, unit: str) -> Self:
        """The index holds values of the group column `unit`, and speaks for their packets."""
        return replace(self, unit=unit)
