"""Arrays of zeros for kernels to fill."""

import mmap
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

Columns = TypeVar("Columns")
Fields = list[tuple[Any, ...]]

_HUGE_PAGE = 2 << 20


def blank_columns(layout: type[Columns], rows: int) -> Columns:
    """Zeroed arrays for a kernel to fill: one for each `NDArray[...]` field of a named tuple."""
    return layout(*(np.zeros(rows, scalar) for scalar in _scalars(layout)))  # type: ignore[arg-type]


def reserve(count: int, layout: DTypeLike) -> NDArray[Any]:
    """Zeros that take memory, and time, only as far as they are written.

    Numpy would clear the whole array, or a huge page of it, for each small capture.
    """
    pages = mmap.mmap(-1, count * np.dtype(layout).itemsize, mmap.MAP_PRIVATE)
    if len(pages) > _HUGE_PAGE:
        with suppress(AttributeError, OSError):  # only Linux has them
            pages.madvise(mmap.MADV_HUGEPAGE, _HUGE_PAGE)
    return np.frombuffer(pages, layout)


def record_type(fields: Fields) -> np.dtype[np.void]:
    """The same object each time: numba knows a type by its address, and keeps every one."""
    return _record_type(tuple(fields))


@cache
def _record_type(fields: tuple[tuple[Any, ...], ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


@cache
def _scalars(layout: type) -> list[type]:
    return [get_args(get_args(array)[1])[0] for array in layout.__annotations__.values()]
