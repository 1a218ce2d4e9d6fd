"""The drawn packets as a corpus, so that hundreds of trials never read a capture again."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from aegis_core import BENIGN, TRUE_LABEL, AegisError, Finding, Opinion
from aegis_core.learning import splits
from aegis_core.learning.corpus import Corpus, Hearing, Lesson, Mask
from aegis_core.pipeline.consulting import consult, count_votes
from aegis_core.profile.ensemble import Ensemble, build_ensemble
from aegis_core.profile.loading import Draft

_TEST_SHARE = 0.2
_FEWEST = 2  # of a class, however small the share


class Sample(Corpus):
    def __init__(self, rows: pd.DataFrame, unseen: Sequence[str], settings: Sequence[str]) -> None:
        self.rows, self.settings = rows.assign(**{TRUE_LABEL: rows["label"]}), settings
        self.cases = rows[["time"]].assign(
            label=rows["label"].astype("category"), group=pd.factorize(rows["capture"])[0]
        )
        self.unseen = rows["label"].isin(unseen).to_numpy()
        self.attacks = sorted(set(rows["label"][~self.unseen]) - {BENIGN})

    def deal(self, by: str, seed: int) -> splits.Deal:
        return splits.deal(self.cases[~self.unseen], by, [1 - _TEST_SHARE, _TEST_SHARE], seed)

    def split(self, by: str, share: int, seed: int) -> tuple[Mask, Mask]:
        """`share` percent of each class's training packets, and the test packets.

        Under one seed, a larger share holds every packet of a smaller one.
        """
        parts = np.full(len(self.cases), splits.LEFT_OUT)
        parts[~self.unseen] = self.deal(by, seed).parts
        pool = self.rows["label"][parts == 0].sample(frac=1, random_state=seed)
        like = pool.groupby(pool)
        drawn = like.cumcount() < np.maximum(like.transform("size") * share / 100, _FEWEST)
        return self.cases.index.isin(pool.index[drawn]), parts == 1

    def assemble(
        self, draft: Draft, model: str | Path | None = None, untrained: bool = True
    ) -> Ensemble:
        return build_ensemble(draft, model, untrained=untrained, labelled=True)

    def encoding(self, ensemble: Ensemble, chosen: Mask) -> NoReturn:
        raise AegisError("this study is about packets, not flows")

    def lesson(self, ensemble: Ensemble, name: str, chosen: Mask, seed: int) -> Lesson:
        rows = self.rows[chosen]
        return rows[list(ensemble.experts[name].needs)], rows["label"]

    def hear(self, ensemble: Ensemble, chosen: Mask, as_scored: bool = False) -> Iterator[Hearing]:
        cases = np.flatnonzero(chosen)
        rows = self.rows[chosen].set_axis(pd.RangeIndex(1, len(cases) + 1))
        said = {
            name: [_alerts(rows)]
            if name == "signatures" and not expert.learns
            else consult(name, expert, rows[list(expert.needs)])
            for name, expert in ensemble.experts.items()
        }
        votes = count_votes(ensemble, said, len(rows), {})
        yield Hearing(cases, pd.Categorical(rows["label"]), votes, len(cases))


def _alerts(rows: pd.DataFrame) -> Opinion:
    """What Suricata said of these packets when it read their captures."""
    answers = rows.groupby(["alert", "alert_confidence"])
    findings = [Finding(str(label), confidence) for label, confidence in answers.size().index]
    return Opinion.from_findings(rows.index, findings, answers.ngroup().fillna(-1))
