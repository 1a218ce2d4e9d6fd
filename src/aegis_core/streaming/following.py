"""Read a folder's captures in the order of their first packets, as one endless capture."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event

import xxhash

from aegis_core.capture import Capture
from aegis_core.capture.reader import BATCH_BYTES
from aegis_core.capture.source import looks_like_capture
from aegis_core.errors import AegisError
from aegis_core.kernels import Bytes, Records
from aegis_core.streaming.sources import LiveSource

_POLL = 0.25
_PEEK = 1 << 16  # bytes read at a time, in search of a file's first packet
_SMALLEST = 64  # bytes; a shorter file may have only begun its header

_GONE = "it was overwritten or removed before it could be read"
_PARTLY = (
    "its end was not read: it was overwritten too soon, or grew after another file had begun. "
    "A folder may have only one growing file"
)

_Listing = dict[Path, tuple[tuple[int, int], str | None]]  # size and time; identity


class Follower(Capture):
    """A file is known by its first packet: a ring reuses names, and archiving changes them."""

    def __init__(self, folder: str, stop: Event, finished: set[str]) -> None:
        if not Path(folder).is_dir():
            raise AegisError(f"{folder}: --follow needs a folder")
        super().__init__(folder)
        self.files: list[Capture] = []
        self.names: list[str] = []
        self.identities: list[str] = []
        self.failed: list[dict[str, str]] = []
        self._stop, self._taken = stop, finished
        self._known: _Listing = {}
        self._read: dict[tuple[Path, str | None], int] = {}  # bytes, of files that are left behind

    @property
    def present(self) -> set[str | None]:
        return {identity for _, identity in list(self._known.values())}

    def read(
        self, batch_size: int, most_bytes: int = BATCH_BYTES
    ) -> Iterator[tuple[Bytes, Records]]:
        opener = partial(LiveSource, stop=self._stop, superseded=lambda: bool(self._waiting()))
        while not self._stop.is_set():
            if not (waiting := self._waiting()):
                self._stop.wait(_POLL)
                continue
            identity, path = min(waiting)
            self._taken.add(identity)
            self.identities.append(identity)
            self.names.append(str(path))
            self.files.append(file := Capture(str(path), opener=opener))
            try:
                for data, frames in file.read(batch_size, most_bytes):
                    frames["capture"] = len(self.files) - 1
                    self.packets += len(frames)
                    yield data, frames
                self._read[path, identity] = file.position
            except AegisError as error:
                self._fail(path, error)

    def _waiting(self) -> list[tuple[str, Path]]:
        known: _Listing = {}
        for path in Path(self.name).iterdir():
            with suppress(FileNotFoundError):  # rotated away just now
                stamp = (status := path.stat()).st_size, status.st_mtime_ns
                old, identity = self._known.get(path, (None, None))
                known[path] = stamp, identity if old == stamp else self._identify(path, stamp[0])
        self._name_losses(known)
        self._known = known
        return [(i, path) for path, (_, i) in known.items() if i and i not in self._taken]

    def _name_losses(self, known: _Listing) -> None:
        reachable = {None, *(identity for _, identity in known.values())}
        for path, ((size, _), identity) in [*self._known.items(), *known.items()]:
            if identity not in reachable and identity not in self._taken:
                self._fail(path, f"{path}: {_GONE}")
            elif size > self._read.get((path, identity), size):
                self._fail(path, f"{path}: {_PARTLY}")
        self._read = {key: size for key, size in self._read.items() if key[1] in reachable}

    def _identify(self, path: Path, size: int) -> str | None:
        """Identities sort by time. None for a file with no packet yet."""
        try:
            for data, (frame,) in Capture(str(path)).read(1, _PEEK) if _may_be(path, size) else ():
                first = data[frame["offset"] :][: frame["captured"]].tobytes()
                return f"{max(frame['time'], 0):020d}-{xxhash.xxh64_hexdigest(first)}"
        except AegisError as error:
            if path.exists() and path.stat().st_size >= size:
                self._fail(path, error)
        return None

    def _fail(self, path: Path, error: AegisError | str) -> None:
        if (failure := {"name": str(path), "error": str(error)}) not in self.failed:
            self.failed.append(failure)
            logging.getLogger("aegis").warning("%s", error)


def _may_be(path: Path, size: int) -> bool:
    return size >= _SMALLEST and not path.name.startswith(".") and looks_like_capture(path)
