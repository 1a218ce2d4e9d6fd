"""Read numbers from text, however they are spelled."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_HEX = r"^0[xX][0-9a-fA-F]{1,15}$"
_ADDRESS = r"^((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)$"
_RESPELLINGS = (
    (r"^[\x{2212}\x{2013}]", "-"),
    (r"^\(([\d.,' ]+)\)$", r"-\1"),
    (r"^([\d.,' ]+)-$", r"-\1"),
    (r"\x{221e}$", "inf"),
    (r"(?i)^true$", "1"),
    (r"(?i)^false$", "0"),
)
_EXACT = 2**53  # a float holds every whole number up to here


def parse_numbers(text: pa.Array, decimal_comma: bool) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The values, and the rows whose text is no number. Those and blanks are NaN."""
    strays = np.empty(0, np.intp)
    if decimal_comma:
        text = _with_decimal_point(text)
    values = _cast(text)
    if values is None:
        text = pc.utf8_trim_whitespace(text)
        plain = pc.match_substring_regex(text, _PLAIN).fill_null(True)
        values = _floats(pc.if_else(plain, text, None)).copy()
        odd = np.flatnonzero(~plain.to_numpy(zero_copy_only=False))
        spelled = text.take(odd)
        values[odd] = _respelled(spelled)
        written = pc.not_equal(spelled, "").to_numpy(zero_copy_only=False)
        strays = odd[np.isnan(values[odd]) & written]
    return _whole_if_possible(values, text), strays


def _cast(text: pa.Array) -> NDArray[np.float64] | None:
    try:
        _floats(text[:16])  # Arrow words an error for each cell that fails, which is slow
        return _floats(text)
    except pa.ArrowInvalid:
        return None


def _floats(text: pa.Array) -> NDArray[np.float64]:
    return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _with_decimal_point(text: pa.Array) -> pa.Array:
    pointed = pc.match_substring(text, ".")
    if pc.any(pointed).as_py():
        grouped = pc.and_not(
            pc.match_substring_regex(text, r"^\D?[1-9]\d{0,2}(\.\d{3})+(,\d+)?\D?$"),
            pc.match_substring_regex(text, _ADDRESS),
        )
        text = pc.if_else(grouped, pc.replace_substring(text, ".", ""), text)
    return pc.replace_substring(text, ",", ".")


def _respelled(text: pa.Array) -> NDArray[np.float64]:
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _RESPELLINGS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    grouped = pc.match_substring_regex(text, r"^-?[1-9]\d{0,2}([,' ]\d{3})+(\.\d+)?$")
    text = pc.if_else(grouped, pc.replace_substring_regex(text, "[,' ]", ""), text)
    decimal = _floats(pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None))
    hexadecimal = pc.if_else(pc.match_substring_regex(text, _HEX), text, None).cast(pa.int64())
    return np.where(np.isnan(decimal), hexadecimal.to_numpy(zero_copy_only=False), decimal)


def _whole_if_possible(values: NDArray[np.float64], text: pa.Array) -> NDArray[Any]:
    if not np.array_equal(values, np.rint(values)):
        return values
    if np.abs(values).max(initial=0) < _EXACT:
        return values.astype(np.int64)
    with suppress(pa.ArrowInvalid):
        return np.asarray(text.cast(pa.int64()))
    return values
