"""Keep two streams from writing their segments into one folder."""

import fcntl
from contextlib import ExitStack, suppress
from pathlib import Path

from aegis_core.errors import AegisError, naming

# Not the folder itself, whose lock every run waits for as it puts a result in place.
_LOCK = ".aegis-stream"


def hold(folder: Path, stack: ExitStack) -> None:
    """Until `stack` closes. A folder that is made here and stays empty is removed then."""
    with naming(folder):
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(_remove_if_empty, folder)
        lock = stack.enter_context((folder / _LOCK).open("ab"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AegisError(f"{folder}: another run is writing there") from None
        stack.callback((folder / _LOCK).unlink, missing_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
