"""Compile functions with numba, and spread them over the cores."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numpy.typing import NDArray

from aegis_core.kernels.caching import KernelCache, cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of a structured array; kernels read its fields as attributes
Records = NDArray[Any]

_SMALLEST_SHARE = 4096  # rows; below this a thread costs more than it saves


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL, checks every index and allocates nothing."""
    return _compile(function)


def inline(function: Function) -> Function:
    """As `kernel`, for a helper that only other kernels call."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def _compile(function: Function, **options: bool) -> Function:
    compiler = numba.njit(
        nogil=True,
        boundscheck=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        _nrt=False,  # without numba's runtime, passing an array costs no atomic reference count
        **options,
    )
    compiled = compiler(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = KernelCache(function)
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda types, named: resolve(tuple(map(_widen, types)), named)
    return cast(Function, compiled)


def _widen(kind: Any) -> Any:
    """Numba would compile a helper again for each constant and each width of integer passed."""
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) else kind


def in_parallel(function: Callable[..., None], rows: int, *arguments: object) -> None:
    """Call `function(start, stop, *arguments)` on shares of `range(rows)`, one to a core."""
    shares = max(1, min(numba.config.NUMBA_NUM_THREADS, rows // _SMALLEST_SHARE))
    own, *others = pairwise(rows * share // shares for share in range(shares + 1))
    pending = [_workers().submit(function, *share, *arguments) for share in others]
    function(*own, *arguments)
    for job in pending:
        job.result()


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "aegis-kernel")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            then = (
                "Each part is compiled only once."
                if cache_folder()
                else "Set NUMBA_CACHE_DIR to do it once."
            )
            logging.getLogger("aegis").info(f"Compiling for this machine. {then}")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
os.register_at_fork(after_in_child=_workers.cache_clear)
