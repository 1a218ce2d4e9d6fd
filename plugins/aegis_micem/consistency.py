"""Do the rows agree with their columns' form, with one another and with themselves?"""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import pandas as pd

from aegis_core import AegisError, Dataset, Defect, Indicator, Measurement
from aegis_core.tables import class_key
from aegis_micem.relations import Rule
from aegis_micem.shared import (
    Weight,
    part_weights,
    rows_of,
    some,
    stray_rows,
    union,
    weighted_mean,
)

_MOST_SPELLINGS = 1000


class Consistency(Indicator):
    """Format, content (one row with two labels) and relations (rules between columns)."""

    def __init__(
        self,
        rules: dict[str, str] | None = None,  # the table must have their columns
        known_rules: dict[str, str | None] | None = None,  # each applies if the table does
        weights: dict[Literal["format", "content", "relation"], Weight] | None = None,
    ) -> None:
        self.rules, self.known_rules = _parsed(rules), _parsed(known_rules)
        self.weights = part_weights(("format", "content", "relation"), weights)

    def measure(self, data: Dataset) -> Measurement:
        if not len(data):
            return Measurement(lacks="there are no rows")
        numbers = data.table[list(data.table.iloc[:0].select_dtypes("number"))]
        for name, rule in self.rules.items():
            try:
                rule.require(numbers)
            except AegisError as error:
                raise AegisError(f"rule '{name}': {error}") from None
        rules = {name: rule for name, rule in self.known_rules.items() if rule.fits(numbers)}
        rules |= self.rules
        found = {
            "format": [*_strays(data), *_respellings(data)],
            "content": list(_conflicts(data)) if data.label and data.features.size else None,
            "relation": list(_breaches(rules, numbers)) if rules else None,
        }
        parts = {
            part: None
            if defects is None
            else 1 - float(union((each.rows for each in defects), len(data)).mean())
            for part, defects in found.items()
        }
        return Measurement(
            weighted_mean(parts, self.weights),
            [each for defects in found.values() for each in defects or ()],
            {**parts, "rules": list(rules)},
            lacks="none of the parts with a weight could be measured",
        )


def _parsed(rules: Mapping[str, str | None] | None) -> dict[str, Rule]:
    return {name: Rule(text) for name, text in (rules or {}).items() if text is not None}


def _strays(data: Dataset) -> Iterator[Defect]:
    for name, found in data.strays.items():
        rows, words = stray_rows(data, name), found.value_counts().index
        yield Defect(
            "text_among_numbers",
            f"'{name}' has text among its numbers in {rows_of(rows)}: {some(words)}",
            "Aegis reads them as blanks. Mend the export, or fill them with `aegis repair`.",
            [name],
            rows,
            "low" if name in data.dropped else "medium",
        )


def _respellings(data: Dataset) -> Iterator[Defect]:
    for name in data.features.iloc[:0].select_dtypes("category").columns:
        counts = data.features[name].value_counts()
        if len(counts) <= _MOST_SPELLINGS:
            counts = counts[counts > 0]
            rarer = counts.index[
                pd.Index([class_key(str(each)) for each in counts.index]).duplicated()
            ]
            if len(rarer):
                rows = data.features[name].isin(rarer).to_numpy()
                yield Defect(
                    "spellings",
                    f"'{name}' spells a value in a rarer way in {rows_of(rows)}: {some(rarer)}",
                    "A model takes each spelling for another value. Use one, unless they differ.",
                    [name],
                    rows,
                )


def _conflicts(data: Dataset) -> Iterator[Defect]:
    labelled = data.classes >= 0
    names = data.table[str(data.label)].cat.categories
    pairs, counts = np.unique(
        (data.twins * len(names) + data.classes)[labelled], return_counts=True
    )
    twins, classes = np.divmod(pairs, max(1, len(names)))
    disputed = np.bincount(twins, minlength=len(data)) > 1
    if not disputed.any():
        return
    majority = np.zeros(len(data), np.intp)
    np.maximum.at(majority, twins, counts)
    ceiling = float(majority.sum() / labelled.sum())
    rows = disputed[data.twins] & labelled
    involved = np.bincount(classes, counts * disputed[twins], len(names)).astype(int)
    by_class = {str(names[at]): int(involved[at]) for at in np.argsort(-involved) if involved[at]}
    yield Defect(
        "conflicting_labels",
        f"{rows_of(rows)} have the features of a row with another label ({some(by_class)}), "
        f"so no model can be right on more than {np.floor(ceiling * 1e4) / 100:g}% of these data",
        "Correct the labels, or add a feature that tells the rows apart. "
        "Accuracy above that ceiling means a leak.",
        [str(data.label)],
        rows,
        "high" if ceiling < 0.99 else "medium",
        {"accuracy_ceiling": ceiling, "groups": int(disputed.sum()), "classes": by_class},
    )


def _breaches(rules: Mapping[str, Rule], numbers: pd.DataFrame) -> Iterator[Defect]:
    for name, rule in rules.items():
        breach = rule.breach(numbers)
        if breach.columns:
            yield Defect(
                "broken_rule",
                f"the rule '{name}' is broken in {rows_of(breach.rows)}: {some(breach.columns)}",
                "The exporter is at fault, or the table was edited. "
                "Export these rows again, or remove them.",
                breach.columns,
                breach.rows,
                details={"rule": name, "text": rule.text},
            )
