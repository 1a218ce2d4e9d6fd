"""The `aegis` command. Heavy imports wait inside the commands, so that --help is quick."""

import gc
import io
import logging
import os
import signal
import sys
import traceback

from aegis_core.cli.app import app
from aegis_core.cli.messages import MessageHandler, complain
from aegis_core.errors import AegisError


def main() -> None:
    # Aegis multiplies no large matrices, and idle BLAS threads spin on the cores that it needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow would reserve address space by the gigabyte, which `ulimit -v` counts as used.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "128MiB")
    # The imports make hundreds of thousands of objects, none of them garbage.
    gc.set_threshold(500_000)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may lack a rule's or file's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("aegis")
    logger.addHandler(MessageHandler())
    logger.setLevel(logging.INFO)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except Exception as error:  # Python's own status, 1, would read as "attacks found"
        if os.environ.get("AEGIS_DEBUG"):
            traceback.print_exc()
        complain("error", _explain(error))
        _abandon_output()
        sys.exit(2)
    finally:
        gc.freeze()  # spares the last collection at exit


def _explain(error: Exception) -> str:
    if isinstance(error, AegisError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}: {error} (AEGIS_DEBUG=1 shows where)"


def _abandon_output() -> None:
    """If standard output is what failed, Python would try it again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
