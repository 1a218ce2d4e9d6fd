"""Keep compiled kernels on disk, wherever Aegis itself is installed."""

import hashlib
import os
import pickle
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

_HOST = Path(__file__).parents[1]


class KernelCache(NullCache):  # type: ignore[misc]
    """Numba's own cache, opened only for the functions that a run calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._files is None:
            return None
        rtsys.initialize(context)
        try:
            # The public method first imports the whole compiler, which loading does not need.
            return self._files._load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):  # cut short by a crash
            self._files.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._files is not None:
            with suppress(OSError):  # a full disk costs the next run time, and this one nothing
                self._files.save_overload(signature, compiled)

    @cached_property
    def _files(self) -> Any:
        if (root := cache_folder()) is None:
            return None
        users_choice = numba.config.CACHE_DIR
        package = self._function.__module__.partition(".")[0]
        numba.config.CACHE_DIR = str(root / _fingerprint(package))
        try:
            return FunctionCache(self._function)
        finally:
            numba.config.CACHE_DIR = users_choice


@cache
def cache_folder() -> Path | None:
    """The user's cache; or, for an account with no home, a private folder among temporary files."""
    with suppress(OSError):
        own = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("aegis"))
        own.mkdir(parents=True, exist_ok=True)
        if os.access(own, os.W_OK):
            return own
    with suppress(OSError):
        spare = Path(gettempdir(), f"aegis-cache-{os.geteuid()}")
        spare.mkdir(0o700, exist_ok=True)
        found = spare.lstat()  # whoever can write there can run code as this user
        if (found.st_uid, found.st_mode & ~stat.S_ISGID) == (os.geteuid(), stat.S_IFDIR | 0o700):
            return spare
    return None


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
