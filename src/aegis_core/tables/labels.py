"""Give each class one spelling."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.errors import AegisError
from aegis_core.plugin.opinion import BENIGN, UNKNOWN

ATTACK = "attack"  # what 1 means in a column of zeros and ones
MAX_CLASSES = 1000
_BENIGN = re.compile(r"(benign|normal|legitimate|nonattack|noattack)(traffic|flows?)?")
_ZERO_ONE = {"0": BENIGN, "false": BENIGN, "no": BENIGN, "1": ATTACK, "true": ATTACK, "yes": ATTACK}
# An en dash, and what is left of one that was read in the wrong encoding once or twice.
_DASH = re.compile(r"(?<= )(\xef\xbf\xbd|\xe2\u20ac\u201c|[\ufffd\x96])(?= )|[\u2013\u2014]")


def read_labels(values: "pd.Series[Any]", source: object) -> "pd.Series[str]":
    """Class names, NA where blank. Of zeros and ones, 0 is `benign` and 1 is `attack`."""
    codes, found = pd.factorize(values)
    if len(found) > MAX_CLASSES:
        raise AegisError(
            f"{source}: column '{values.name}' has {len(found):,} different values, "
            f"too many for a label (the limit is {MAX_CLASSES:,})"
        )
    spellings = [_tidy(value) for value in found]
    counts = np.bincount(codes + 1, minlength=len(found) + 1)[1:]
    usual: dict[str, str | None] = {"": None}
    for _, spelling in sorted(zip(-counts, spellings, strict=True)):
        key = class_key(spelling)
        usual.setdefault(key, BENIGN if _BENIGN.fullmatch(key) else spelling)
    if usual.get(UNKNOWN) == UNKNOWN:  # a class of the data must not pass for "could not judge"
        usual[UNKNOWN] = UNKNOWN.title()
    if set(usual) <= {"", *_ZERO_ONE}:
        usual |= _ZERO_ONE
    names = pd.array([usual[class_key(spelling)] for spelling in spellings], dtype="str")
    return pd.Series(names.take(codes, allow_fill=True), values.index, name=values.name)


def class_key(label: str) -> str:
    """What all spellings of a class have in common. A sign or a point in a number counts."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return re.sub(r"(?<=.)[\s_-]+|\.$", "", folded)


def _tidy(value: object) -> str:
    text = " ".join(_DASH.sub("-", str(value)).split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)
