"""End a Suricata that has hung, so that whatever waits on it fails. A slow one goes on."""

import math
from collections.abc import Callable
from contextlib import suppress
from subprocess import Popen
from threading import Event, Thread
from typing import NamedTuple

PATIENCE = 45.0  # seconds without progress
_LOOKS = 30  # in that time

Progress = Callable[[], object]  # a value that changes as the work goes on; None if none is due


class _Task(NamedTuple):
    name: str
    progress: Progress
    extra: float


class Watchdog:
    def __init__(self, process: Popen[bytes]) -> None:
        self.complaint = ""  # why it ended the process
        self._process, self._closed = process, Event()
        self._task: _Task | None = None
        Thread(target=self._watch, name="aegis-watchdog", daemon=True).start()

    def expect(self, task: str, progress: Progress, extra: float = math.inf) -> None:
        """However it progresses, the task may outlast the patience by `extra` seconds at most."""
        self._task = _Task(task, progress, extra)

    def rest(self) -> None:
        self._task = None

    def close(self) -> None:
        self._closed.set()

    def processor_time(self) -> object:
        import psutil  # type: ignore[import-untyped]  # a short run never gets here

        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).cpu_times()
        return None

    def _watch(self) -> None:
        # It counts looks and reads no clock, so time spent suspended is not held against Suricata.
        pause, earlier, seen, looks, still = PATIENCE / _LOOKS, None, None, 0, 0
        while not self._closed.wait(pause):
            task = self._task
            now = task and task.progress()
            looks = looks + 1 if task is earlier else 0
            still = still + 1 if looks and now is not None and now == seen else 0
            earlier, seen = task, now
            if task and (still >= _LOOKS or (looks - _LOOKS) * pause > task.extra):
                waited = (still if still >= _LOOKS else looks) * pause
                self.complaint = (
                    f"Suricata hung while {task.name}, and was ended after {waited:.0f} s"
                )
                self._process.kill()
                return
