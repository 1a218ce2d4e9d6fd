"""Leave each attack out of training in turn, and see whether it is then called unknown."""

import numpy as np
from numpy.typing import NDArray

from aegis_core.errors import AegisError
from aegis_core.evaluation.metrics import Figures, mean
from aegis_core.evaluation.outcome import Outcome, judge
from aegis_core.learning.corpus import Corpus, Mask
from aegis_core.learning.fitting import Fitter
from aegis_core.plugin.opinion import BENIGN, UNKNOWN
from aegis_core.profile.loading import Draft

FALSE_UNKNOWN_RATE = 0.01
_FEWEST = 10  # test cases of a class, to be worth leaving out


def leave_each_out(
    corpus: Corpus, draft: Draft, train: Mask, test: Mask, by: str, seed: int
) -> Figures:
    labels, classes = corpus.cases["label"], {}
    skipped = {BENIGN, *draft.validate().training.ignore}
    counts = labels[test].value_counts()
    for label in sorted(set(counts.index[counts >= _FEWEST]) - skipped):
        novel = (labels == label).to_numpy()
        if len(set(labels[train & ~novel].unique()) - skipped | {BENIGN}) > 1:
            ensemble = Fitter(corpus, train & ~novel, by, seed).fit(draft).ensemble
            classes[label] = _measure(judge(corpus, ensemble, test), label)
    if not classes:
        raise AegisError("--open-set needs benign traffic and at least two attacks")
    means = mean(list(classes.values()))
    return {**means, "at_false_unknown_rate": FALSE_UNKNOWN_RATE, "left_out": classes}


def _measure(outcome: Outcome, label: str) -> Figures:
    from sklearn.metrics import roc_auc_score

    verdicts, strangeness = outcome.verdicts, _strangeness(outcome)
    novel = (verdicts["truth"] == label).to_numpy()
    given = verdicts["label"].astype(str).to_numpy()
    unknown, known = given == UNKNOWN, strangeness[~novel]
    # Correct had nothing been called unknown; `unknown` only ever replaces benign.
    correct = (np.where(unknown, BENIGN, given) == verdicts["truth"].astype(str))[~novel]
    # The area under "known and correct" against "novel but accepted", as the threshold moves.
    ranked = np.sort(strangeness[novel])
    accepted = (ranked.searchsorted(known, "left") + ranked.searchsorted(known, "right")) / 2
    above = strangeness[novel] > np.quantile(known, 1 - FALSE_UNKNOWN_RATE, method="higher")
    return {
        "auroc": roc_auc_score(novel, strangeness),
        "oscr": np.mean(correct * (1 - accepted / len(ranked))),
        "recall": above.mean(),
        # With the profile's own threshold and gate:
        "called_unknown": unknown[novel].mean(),
        "called_benign": (given[novel] == BENIGN).mean(),
        "false_unknown_rate": unknown[~novel].mean(),
    }


def _strangeness(outcome: Outcome) -> NDArray[np.float64]:
    """The experts' probability of `unknown`; if none has that class, the gate's doubt."""
    own = outcome.opinions.filter(regex=f"^[^:]*:{UNKNOWN}$")
    score = own.max(axis=1) if own.shape[1] else 1 - outcome.verdicts["confidence"]
    return score.fillna(0).to_numpy(np.float64)
