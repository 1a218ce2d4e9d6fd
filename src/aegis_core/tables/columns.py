"""Decide whether a column holds numbers or text, and build it piece by piece."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from aegis_core.tables.numbers import parse_numbers

NULLS = ["", "NaN", "nan", "NA", "<NA>", "NULL", "null"]
# People write these where a value is missing, so they say nothing of the column's type.
_PLACEHOLDERS = ["", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null", "(empty)"]
_VOTERS = 256

Built = tuple[Any, "pd.Series[str] | None"]  # a column's values, and its strays by row


class ColumnBuilder:
    """A column is numeric if most of what it holds is numbers. The rest are its strays."""

    def __init__(self, decimal_comma: bool = False, as_text: bool = False) -> None:
        self._decimal_comma, self._as_text = decimal_comma, as_text
        self._pieces: list[NDArray[Any] | pa.DictionaryArray] = []
        self._strays: dict[int, tuple[NDArray[np.intp], pa.Array]] = {}  # by piece
        self._lead = 0.0  # numbers less words, over all pieces

    def add(self, text: pa.Array) -> None:
        lead = -1.0 if self._as_text else self._vote(text)
        self._lead += lead
        if lead < 0:
            self._pieces.append(text.dictionary_encode())
        else:
            self._pieces.append(self._parse(len(self._pieces), text))

    def finish(self) -> Built:
        pieces, self._pieces = self._pieces, []
        if self._lead < 0:
            return categorical([self._spell(at, piece) for at, piece in enumerate(pieces)]), None
        numbers = [
            piece if isinstance(piece, np.ndarray) else self._parse(at, piece.dictionary_decode())
            for at, piece in enumerate(pieces)
        ]
        starts = np.cumsum([0, *map(len, numbers)])
        strays = [
            pd.Series(text, rows + starts[at], dtype="str")
            for at, (rows, text) in sorted(self._strays.items())
        ]
        return np.concatenate(numbers), pd.concat(strays) if strays else None

    def _vote(self, text: pa.Array) -> float:
        written = text.drop_null()
        step = max(1, len(written) // _VOTERS)
        voters = written.take(np.arange(0, len(written), step))
        _, strays = parse_numbers(voters, self._decimal_comma)
        if not len(strays):
            return float(len(written))
        words = pc.utf8_lower(pc.utf8_trim_whitespace(voters))
        neutral = pc.is_in(words, pa.array(_PLACEHOLDERS)).to_numpy(zero_copy_only=False)
        return float(step * ((~neutral).sum() - 2 * (~neutral[strays]).sum()))

    def _parse(self, at: int, text: pa.Array) -> NDArray[Any]:
        values, strays = parse_numbers(text, self._decimal_comma)
        if len(strays):
            self._strays[at] = strays, text.take(strays)
        return values

    def _spell(self, at: int, piece: NDArray[Any] | pa.DictionaryArray) -> pa.DictionaryArray:
        if not isinstance(piece, np.ndarray):
            return piece
        text = pa.array(piece, from_pandas=True).cast(pa.string())
        if at in self._strays:
            rows, strays = self._strays[at]
            text = pc.replace_with_mask(text, np.isin(np.arange(len(text)), rows), strays)
        return text.dictionary_encode()


def spelled(values: "pd.Series[Any]") -> pa.Array:
    """As text, with whole numbers written the same whatever their type."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = values.cat.codes.to_numpy()
        return spelled(pd.Series(values.cat.categories)).take(pa.array(codes, mask=codes < 0))
    text = pa.array(values if values.dtype.kind in "iuf" else values.astype("str"))
    return pa.chunked_array(text).cast(pa.string()).combine_chunks()


def categorical(pieces: list[pa.DictionaryArray]) -> pd.Categorical:
    """Trimmed text, with its categories in order."""
    whole = pa.chunked_array(pieces).unify_dictionaries().combine_chunks()
    words = pc.utf8_trim(whole.dictionary, " \t\n\0\xa0")
    if not pc.all(pc.string_is_ascii(words), min_count=0).as_py():
        words = pa.array(words.to_pandas().str.normalize("NFC"), pa.string())
    words = pc.if_else(pc.is_in(words, pa.array(NULLS)), None, words)
    codes, categories = pd.factorize(pd.Series(words, dtype="str"), sort=True)
    rows = np.append(codes, -1)[whole.indices.fill_null(-1).to_numpy()]
    return pd.Categorical.from_codes(rows, categories, validate=False)
