"""Check a model file before CatBoost reads it.

CatBoost verifies the layout of a file's first part, but none of its indices and nothing of its
tables of categories, so a damaged file crashes the process. Fields are numbered as in CatBoost's
model.fbs, features.fbs and ctr_data.fbs.
"""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from aegis_core import AegisError

_DEEPEST = 16
_BORDERS, _COUNTER = 0, 4  # the two kinds of statistic that this expert keeps of a category
_BUCKET = np.dtype([("hash", "<u8"), ("index", "<u4")])
_EMPTY = 2**64 - 1

_Key = tuple[int, tuple[int, ...]]  # a kind of statistic, and its categorical columns


class _Table:
    """A FlatBuffers table. Whatever lies outside the buffer raises."""

    def __init__(self, data: memoryview, pointer: int = 0) -> None:
        self._data = data
        self._at = pointer + self._read("<I", pointer)
        self._slots = self._at - self._read("<i", self._at)

    def number(self, field: int, default: int = 0, layout: str = "<i") -> int:
        return self._read(layout, at) if (at := self._place(field)) else default

    def array(self, field: int, kind: DTypeLike = "<i4") -> NDArray[Any]:
        start, count = self._vector(field)
        return np.frombuffer(self._data, kind, count, start)

    def table(self, field: int) -> "_Table":
        _require(at := self._place(field))
        return _Table(self._data, at)

    def tables(self, field: int) -> list["_Table"]:
        start, count = self._vector(field)
        return [_Table(self._data, start + 4 * n) for n in range(count)]

    def _vector(self, field: int) -> tuple[int, int]:
        if not (at := self._place(field)):
            return 0, 0
        at += self._read("<I", at)
        return at + 4, self._read("<I", at)

    def _place(self, field: int) -> int:
        slot = 4 + 2 * field
        offset = self._read("<H", self._slots + slot) if slot < self._read("<H", self._slots) else 0
        return offset and self._at + offset

    def _read(self, layout: str, at: int) -> int:
        _require(at >= 0)
        return int(struct.unpack_from(layout, self._data, at)[0])


def check_trees(file: bytes) -> None:
    """Only what this expert can have written passes: symmetric trees on numbers and categories."""
    data = memoryview(file)
    try:
        (size,) = struct.unpack_from("<I", data, 4)
        core, rest = _Table(data[8 : 8 + size]), data[8 + size :]
        _require(len(core.array(0, "u1")) and len(core.array(3)) == bool(rest))
        trees = core.table(1)
        _require(not any(len(trees.array(field)) for field in (10, 11, 12, 13, 18)))
        _check_splits(trees, _count_conditions(trees, dict(_statistics(rest))))
    except (struct.error, ValueError, KeyError, OverflowError):
        raise AegisError("its trees are damaged") from None


def _check_splits(trees: _Table, conditions: int) -> None:
    classes, splits, depths = trees.number(0), trees.array(1), trees.array(2)
    _require(classes > 0 and len(depths) and 0 <= depths.min() <= depths.max() <= _DEEPEST)
    _require(np.array_equal(trees.array(3), depths.cumsum() - depths))
    _require(len(splits) == depths.sum() and ((splits >= 0) & (splits < conditions)).all())
    leaves = int((1 << depths).sum())
    values, weights = trees.array(8, "<f8"), trees.array(9, "<f8")
    _require(len(values) == leaves * classes and len(weights) in (0, leaves))
    _require(np.isfinite(values).all())  # NaN would pass for "no opinion"


def _count_conditions(trees: _Table, widths: dict[_Key, int]) -> int:
    categories, numbers, one_hot, statistics = (trees.tables(field) for field in (4, 5, 6, 7))
    places = []
    for columns, field in ((categories, 0), (numbers, 1)):
        _require([each.number(field, -1) for each in columns] == list(range(len(columns))))
        places += [each.number(field + 1, -1) for each in columns]
    _require(sorted(places) == list(range(len(places))))
    used = {n for n, each in enumerate(categories) if each.number(3, 1, "B")}
    _require(all(each.number(0, -1) in used for each in one_hot))
    for statistic in (each.table(0) for each in statistics):
        key = _key(statistic.table(0))
        _require(used.issuperset(key[1]) and 0 <= statistic.number(1) < widths[key])
    fields = ((numbers, 3), (one_hot, 1), (statistics, 1))
    return sum(len(each.array(field)) for features, field in fields for each in features)


def _statistics(data: memoryview) -> Iterator[tuple[_Key, int]]:
    """Each table of categories, with how many counts it keeps of each."""
    at = 4
    for _ in range(struct.unpack_from("<I", data)[0] if data else 0):
        (size,) = struct.unpack_from("<I", data, at)
        table, at = _Table(data[at + 4 : at + 4 + size]), at + 4 + size
        key, classes, _ = _key(table.table(0)), table.number(4), table.number(3)
        width = 1 if key[0] == _COUNTER else max(classes, 2)
        buckets, counts = table.array(1, "u1").view(_BUCKET), len(table.array(2, "u1")) // 4
        filled = buckets["index"][buckets["hash"] != _EMPTY]
        # A search ends only at an empty bucket.
        _require(len(buckets).bit_count() == 1 and len(filled) < len(buckets))
        _require(counts and (filled < counts // width).all())
        yield key, width


def _key(base: _Table) -> _Key:
    kind, columns = base.number(1, _BORDERS, "B"), base.table(0)
    _require(kind in (_BORDERS, _COUNTER) and not any(len(columns.array(n)) for n in (1, 2)))
    return kind, tuple(columns.array(0).tolist())


def _require(sound: object) -> None:
    if not sound:
        raise ValueError
