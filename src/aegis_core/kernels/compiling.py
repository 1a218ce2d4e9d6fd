"""Compile functions with numba, cache them on disk, and spread them over the cores."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np
import platformdirs
from numba.core import event
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Columns = TypeVar("Columns")
Record = Any  # one element of a structured array; kernels read its fields as attributes
Records = NDArray[Any]

_HOST = Path(__file__).parents[1]
_SMALLEST_SHARE = 4096  # rows; below this a thread costs more than it saves


def kernel(function: Function) -> Function:
    """Compile a function that releases the GIL, checks every index and allocates nothing."""
    return _compile(function)


def inline(function: Function) -> Function:
    """As `kernel`, for a helper that only other kernels call."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def _compile(function: Function, **options: bool) -> Function:
    users_choice = numba.config.CACHE_DIR
    root = Path(users_choice or platformdirs.user_cache_dir("aegis"))
    numba.config.CACHE_DIR = str(root / _fingerprint(function.__module__.partition(".")[0]))
    try:
        # Without numba's runtime, passing an array costs no atomic reference count.
        compiler = numba.njit(
            cache=True,
            nogil=True,
            boundscheck=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            _nrt=False,
            **options,
        )
        compiled = compiler(function)
    finally:
        numba.config.CACHE_DIR = users_choice
    if hasattr(compiled, "get_call_template"):  # not with NUMBA_DISABLE_JIT
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda types, named: resolve(tuple(map(_widen, types)), named)
    return cast(Function, compiled)


def _widen(kind: Any) -> Any:
    """Numba would compile a helper again for each constant and each width of integer passed."""
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) else kind


@cache
def _fingerprint(package: str) -> str:
    """Numba notices a change to a kernel's own file only, not to the helpers compiled into it."""
    sources = hashlib.sha256()
    folders = [_HOST / "kernels", _HOST / "capture"]
    if package != "aegis_core":
        folders += map(Path, getattr(sys.modules.get(package), "__path__", ()))
    for folder in folders:
        for path in sorted(folder.rglob("*.py")):
            if b"kernels" in (source := path.read_bytes()) or path.name == "records.py":
                sources.update(source)
    return sources.hexdigest()[:16]


def blank_columns(layout: type[Columns], rows: int) -> Columns:
    """Zeroed arrays for a kernel to fill: one for each `NDArray[...]` field of a named tuple."""
    scalars = (get_args(get_args(array)[1])[0] for array in layout.__annotations__.values())
    return layout(*(np.zeros(rows, scalar) for scalar in scalars))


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
            logging.getLogger("aegis").info("Compiling for this machine. This happens once.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
os.register_at_fork(after_in_child=_workers.cache_clear)
