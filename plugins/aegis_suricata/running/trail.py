"""The steps that lead from Suricata's packets back to frames, kept on disk."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from aegis_core.kernels import Records
from aegis_suricata.running.views import TRAIL

_SEGMENT = 1 << 18  # steps in a file
_SEGMENTS_KEPT = 32  # of an endless stream


class Trail:
    def __init__(self, folder: Path) -> None:
        self.size = 0
        self.latest = 0  # microseconds, as are the other times
        self.forgotten_until = -1
        self._folder = folder
        self._latest: dict[int, int] = {}  # of each segment

    def append(self, steps: Records) -> None:
        while len(steps):
            segment, used = divmod(self.size, _SEGMENT)
            part, steps = steps[: _SEGMENT - used], steps[_SEGMENT - used :]
            with self._path(segment).open("ab") as file:
                file.write(part.data)
            self.size += len(part)
            self.latest = self._latest[segment] = max(self.latest, int(part["time"].max()))

    def read(self, start: int, stop: int) -> Iterator[tuple[int, Records]]:
        """The steps still kept in this range, in pieces, each with the number of its first."""
        for segment in self._latest:
            first, last = max(start, segment * _SEGMENT), min(stop, (segment + 1) * _SEGMENT)
            if first < last:
                offset = first % _SEGMENT * TRAIL.itemsize
                yield first, np.fromfile(self._path(segment), TRAIL, last - first, offset=offset)

    def first_since(self, time: int) -> int:
        """No step before this one is so late."""
        later = (segment for segment, latest in self._latest.items() if latest >= time)
        return next(later, 0) * _SEGMENT

    def forget_the_oldest(self) -> None:
        for segment in list(self._latest)[:-_SEGMENTS_KEPT]:
            self.forgotten_until = self._latest.pop(segment)
            self._path(segment).unlink()

    def _path(self, segment: int) -> Path:
        return self._folder / f"trail-{segment}"
