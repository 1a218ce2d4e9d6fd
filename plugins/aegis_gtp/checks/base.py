"""What the checks share: a list of findings, each with the rows that show it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core import BENIGN, Expert, Finding, Opinion

Mask = NDArray[np.bool_]
Checked = Iterator[tuple[Finding, Mask]]


class Facts:
    """A table's columns as attributes, and as plain arrays, which are quicker than Series."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, column := self._rows[name].to_numpy())
        return column


class Checks(Expert):
    """The first check that a row fails is its finding."""

    genuine = ""  # the column that says whether the sender's address is a genuine node's
    shown: tuple[str, ...] = ()  # the columns that go into an incident as facts

    @abstractmethod
    def checks(self, row: Facts) -> Checked: ...

    def judge(self, rows: pd.DataFrame) -> Opinion:
        facts, findings = Facts(rows), [Finding(BENIGN)]
        choice = np.zeros(len(rows), np.int8)
        for finding, failed in self.checks(facts):
            if (fresh := failed & (choice == 0)).any():
                claimed = (
                    getattr(facts, self.genuine)[fresh] if self.genuine and finding.outer else 0
                )
                choice[fresh] = len(findings) + claimed
                findings += [finding, replace(finding, claimed=True)]
        evidence = rows.loc[choice > 0, list(self.shown)] if len(findings) > 1 else None
        return Opinion.from_findings(rows.index, findings, choice, evidence)
