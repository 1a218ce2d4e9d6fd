"""What an ensemble made of some cases."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from aegis_core.errors import AegisError
from aegis_core.learning.corpus import Corpus, Hearing, Mask
from aegis_core.learning.fitting import join_opinions
from aegis_core.pipeline.gating import decide, probabilities_of, tabulate
from aegis_core.plugin.opinion import UNKNOWN
from aegis_core.profile.ensemble import Ensemble


@dataclass
class Outcome:
    """The frames are indexed by the cases' places in the corpus."""

    # `truth`, `label`, `confidence`, `decided_by`, and `incident` if it was run as `score` runs.
    verdicts: pd.DataFrame
    probabilities: pd.DataFrame  # the gate's, by class
    opinions: pd.DataFrame  # the experts', as "expert:class"


def judge(corpus: Corpus, ensemble: Ensemble, chosen: Mask, as_scored: bool = False) -> Outcome:
    """Without `as_scored` the verdicts are the gate's, which is quicker on captures."""
    hearings = (each for each in corpus.hear(ensemble, chosen, as_scored) if len(each.cases))
    parts = [_outcome(ensemble, hearing) for hearing in hearings]
    if not parts:
        raise AegisError("the test data holds nothing to judge")
    verdicts = pd.concat([part.verdicts for part in parts])
    for name in ("truth", "label"):
        verdicts[name] = union_categoricals([part.verdicts[name] for part in parts])
    return Outcome(
        verdicts,
        pd.concat([part.probabilities for part in parts]).fillna(0),
        join_opinions([part.opinions for part in parts]).set_axis(verdicts.index),
    )


def _outcome(ensemble: Ensemble, hearing: Hearing) -> Outcome:
    votes, index, final = hearing.votes, pd.Index(hearing.cases), hearing.verdicts
    decision = decide(ensemble.gate, votes)
    label, confidence, by = (
        getattr(decision, name) if final is None else final[name]
        for name in ("label", "confidence", "by")
    )
    verdicts = {
        "truth": hearing.truth,
        "label": named(label, votes.classes),
        "confidence": confidence,
        "decided_by": pd.Categorical.from_codes(by, pd.Index(votes.experts)),
        **({} if final is None else {"incident": final["incident"]}),
    }
    probabilities = pd.DataFrame(probabilities_of(decision, votes), index, list(votes.classes))
    return Outcome(pd.DataFrame(verdicts, index), probabilities, tabulate(votes))


def named(labels: NDArray[np.int16], classes: tuple[str, ...]) -> "pd.Categorical[str]":
    names = list(dict.fromkeys([*classes, UNKNOWN]))
    codes = np.where(labels < 0, names.index(UNKNOWN), labels)
    return pd.Categorical.from_codes(codes, pd.Index(names))
