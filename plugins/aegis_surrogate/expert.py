"""The signature-detection surrogate of the GTP-AEGIS paper (its equations 8 and 9)."""

from pathlib import Path
from random import Random
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from aegis_core import BENIGN, TRUE_LABEL, Expert, Finding, Opinion

_FILE = "coverage.json"
_FIRED, _SILENT = 0.92, 0.80


class _Learnt(BaseModel):
    format: Literal[1] = 1
    attacks: tuple[str, ...] = Field(min_length=1, max_length=1000)
    covered: tuple[str, ...]


class Surrogate(Expert):
    """Perfect signatures for some attacks. It reads the true labels, so it can never score.

    Each attack class seen in training has a signature with probability `coverage`.
    """

    needs = (TRUE_LABEL,)

    def __init__(self, coverage: Annotated[float, Field(ge=0, le=1)] = 0.2, seed: int = 0) -> None:
        self.coverage, self.seed = coverage, seed

    def fit(self, rows: pd.DataFrame, labels: "pd.Series[str]") -> None:
        attacks = tuple(sorted(set(labels.unique()) - {BENIGN}))
        # One draw for each seed and name, so that every fold covers the same attacks.
        covered = [
            name for name in attacks if Random(f"{self.seed} {name}").random() < self.coverage
        ]
        self._adopt(_Learnt(attacks=attacks, covered=tuple(covered)))

    def judge(self, rows: pd.DataFrame) -> Opinion:
        findings = [Finding(BENIGN, _SILENT)] + [
            Finding(name, _FIRED, "surrogate", "its true label has a signature")
            for name in self._learnt.covered
        ]
        table = np.empty((len(findings), len(self.classes)), np.float32)
        for answer, finding in zip(table, findings, strict=True):
            answer[:] = (1 - finding.confidence) / (len(self.classes) - 1)
            answer[self.classes.index(finding.label)] = finding.confidence
        choice = pd.Index(self._learnt.covered).get_indexer(pd.Index(rows[TRUE_LABEL])) + 1
        return Opinion(rows.index, self.classes, table, choice, tuple(findings))

    def describe(self) -> dict[str, object]:
        return {"covered": list(self._learnt.covered)}

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(self._learnt.model_dump_json().encode() + b"\n")

    def load(self, folder: Path) -> None:
        self._adopt(_Learnt.model_validate_json((folder / _FILE).read_bytes()))

    def _adopt(self, learnt: _Learnt) -> None:
        self._learnt, self.classes = learnt, (BENIGN, *learnt.attacks)
