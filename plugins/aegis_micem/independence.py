"""Does anything give the label away?"""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import BENIGN, Dataset, Defect, Indicator, Measurement
from aegis_core.tables import OTHER_LABEL, POSITION, TIME_STAMP, Contexts
from aegis_micem.shared import NO_LABEL, class_sample, sortable

Codes = NDArray[np.intp]
_SAMPLE = 10_000
_FEWEST_ERRORS = 20  # that a blind guess must make, before doing better means anything
_TELLING = 0.1  # for a column that should say nothing at all
_STRONG = 0.9
_IN_RUNS = 0.5
_DROPPED = "`aegis train` drops it. Drop it in any other tool, and distrust scores that used it."


class Independence(Indicator):
    """1 if no column gives the label away, a half if one wholly does, a third if two do."""

    def __init__(self, threshold: Annotated[float, Field(gt=0, le=1)] = 0.98) -> None:
        self.threshold = threshold  # the strength from which a feature is a leak

    def measure(self, data: Dataset) -> Measurement:
        if data.label is None:
            return Measurement(lacks=NO_LABEL)
        labelled = data.classes[data.classes >= 0]
        if _blind_errors(labelled) < _FEWEST_ERRORS:
            return Measurement(lacks="there are too few rows outside the largest class")
        defects = [*self._dropped(data), *self._features(data), *self._blanks(data)]
        leaks = {
            each.columns[0]: each.details["strength"] for each in defects if each.kind == "leak"
        }
        if (runs := strength(labelled)) >= _IN_RUNS:
            defects.append(
                Defect(
                    "row_order",
                    f"the order of the rows gives the label away (strength {runs:.2f})",
                    "Use nothing that follows the order, such as an index or a rolling mean. "
                    "Neighbours are alike, so test on another capture or time, not on random rows.",
                    [data.label],
                    details={"strength": runs},
                )
            )
        return Measurement(1 / (1 + sum(leaks.values())), defects, {"leaks": leaks})

    def _dropped(self, data: Dataset) -> Iterator[Defect]:
        rows = class_sample(data, np.arange(len(data)), _SAMPLE)
        for name, reason in data.dropped.items():
            told = _telling(data, name, rows)
            unrelated = reason in (POSITION, TIME_STAMP) and told >= _TELLING
            details = {"strength": told, "reason": reason}
            if reason == OTHER_LABEL or unrelated or told >= self.threshold:
                message = f"'{name}' ({reason}) gives the label away (strength {told:.2f})"
                yield Defect("leak", message, _DROPPED, [name], None, "high", details)
            else:
                message = f"'{name}' ({reason}) says which flow this is, not how it behaved"
                yield Defect("identifier", message, _DROPPED, [name], None, "low", details)

    def _features(self, data: Dataset) -> Iterator[Defect]:
        # Copies of a row are neighbours in every column, and would make each look strong.
        pairs = data.twins * (data.classes.max() + 2) + data.classes
        rows = class_sample(data, np.flatnonzero(~pd.Series(pairs).duplicated()), _SAMPLE)
        for name in data.features.columns:
            if (told := _telling(data, name, rows)) >= self.threshold:
                yield Defect(
                    "leak",
                    f"'{name}' alone gives the label away (strength {told:.2f})",
                    "Remove it if it was made from the label, or if it only reflects the testbed: "
                    "`aegis train` would learn from it.",
                    [name],
                    severity="high",
                    details={"strength": told},
                )
            elif told >= _STRONG:
                yield Defect(
                    "strong_feature",
                    f"'{name}' alone tells most rows' label (strength {told:.2f})",
                    "It may well be real. Check that it holds on another network.",
                    [name],
                    severity="low",
                    details={"strength": told},
                )

    def _blanks(self, data: Dataset) -> Iterator[Defect]:
        contexts, labelled = None, data.classes >= 0
        classes = data.classes[labelled]
        sizes = np.bincount(classes)
        for name in data.features.columns:
            blank = data.features[name].isna().to_numpy()
            blind = min(count := int(blank[labelled].sum()), len(classes) - count)
            if blind < _FEWEST_ERRORS:
                continue
            blanks = np.bincount(classes, blank[labelled])
            errors = np.minimum(blanks, sizes - blanks).sum()
            if (told := float(1 - errors / blind)) < self.threshold:
                continue
            # TCP's fields are blank in a UDP flood, but the protocol explains that as well.
            contexts = contexts or Contexts(data.features)
            if contexts.fewest_errors(blank, name) > errors / len(classes):
                names = data.table[str(data.label)].cat.categories[
                    np.flatnonzero(2 * blanks > sizes)
                ]
                yield Defect(
                    "leak",
                    f"'{name}' gives the label away by its blanks (strength {told:.2f})",
                    "These classes were probably exported another way. "
                    "Export all alike, or remove the column.",
                    [name],
                    blank,
                    "high",
                    {"strength": told, "blank_in": list(map(str, names))},
                )


def strength(classes: Codes) -> float:
    """The share of a blind guess's errors that is spared by guessing the neighbour's class."""
    blind = _blind_errors(classes)
    if blind < _FEWEST_ERRORS:
        return 0.0
    # The classes must meet somewhere, however well they are set apart.
    errors = np.count_nonzero(np.diff(classes)) - (np.count_nonzero(np.bincount(classes)) - 1)
    spared = float(1 - errors / blind)
    return spared if spared > 4 / np.sqrt(blind) else 0.0  # less is luck


def _blind_errors(classes: Codes) -> float:
    sizes = np.bincount(classes).astype(float)
    return float(len(classes) - sizes @ sizes / max(1, len(classes)))


def _telling(data: Dataset, name: str, rows: Codes) -> float:
    """The column's strength for the class, or for attack against benign. `rows` are shuffled."""
    classes = data.classes[rows][np.argsort(sortable(data.table[name].iloc[rows]), kind="stable")]
    is_benign = np.asarray(data.table[str(data.label)].cat.categories == BENIGN, np.intp)
    return max(strength(classes), strength(is_benign[classes]))
