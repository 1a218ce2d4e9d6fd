"""Tell another spelling of the label from a feature that merely predicts it."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aegis_core.plugin.opinion import BENIGN

_LABEL_LIKE = re.compile(
    r"\b(labels?|class|(sub ?)?category|cat|attacks?|target|malicious|anomaly|family|tool|verdict"
    r"|threat|scenario|truth|y)\b"
)
_HEADER_FIELD = re.compile(r"\b(proto|protocol|state|flags?|service)\b")
_MAX_VALUES = 200
_MIN_ROWS_A_VALUE = 5
_NEARLY_ALL = 0.98


def restates_label(values: "pd.Series[Any]", classes: "pd.Series[Any]", name: str) -> bool:
    """Whether the column is the label again, or a finer or coarser one, as text or as codes."""
    labelled = classes.notna().to_numpy()
    codes, found = pd.factorize(values[labelled], use_na_sentinel=False)
    named = bool(_LABEL_LIKE.search(name))
    if not 1 < len(found) <= _MAX_VALUES:
        return False
    kinds = len(classes.cat.categories)
    pairs = codes * kinds + classes.cat.codes.to_numpy()[labelled]
    counts = np.bincount(pairs, minlength=len(found) * kinds).reshape(-1, kinds)
    finer, coarser = _explained(counts), _explained(counts.T)
    if named:
        return max(finer, coarser) > 0.5
    if len(codes) < _MIN_ROWS_A_VALUE * max(len(found), 4) or _HEADER_FIELD.search(name):
        return False
    if min(finer, coarser) >= _NEARLY_ALL:
        return True
    if not _could_be_codes(pd.Series(found).dropna()):
        return False
    return finer >= _NEARLY_ALL or (coarser >= _NEARLY_ALL and _sets_benign_apart(counts, classes))


def _explained(counts: NDArray[np.intp]) -> float:
    """The share of a blind guess's errors about the column that knowing the row removes."""
    blind = counts.sum() - counts.sum(axis=0).max()
    return float(1 - (counts.sum() - counts.max(axis=1).sum()) / blind) if blind else 0.0


def _could_be_codes(found: "pd.Series[Any]") -> bool:
    """Words, or whole numbers that count up from about zero with hardly a gap."""
    if not pd.api.types.is_numeric_dtype(found):
        return True
    return bool((found % 1 == 0).all() and found.min() >= -1 and found.max() <= len(found) + 1)


def _sets_benign_apart(counts: NDArray[np.intp], classes: "pd.Series[Any]") -> bool:
    """A coarser label still tells attacks from benign rows; a trait of some attacks does not."""
    benign = np.asarray(classes.cat.categories == BENIGN)
    two_way = np.stack([counts[:, benign].sum(axis=1), counts[:, ~benign].sum(axis=1)], axis=1)
    return _explained(two_way) >= _NEARLY_ALL
