"""One of the two streams of packets, the Suricata that reads it, and the alerts that come back."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from aegis_core.capture import Packets
from aegis_suricata.rules.rule import Rule
from aegis_suricata.running.engine import Engine
from aegis_suricata.running.memory import Memory
from aegis_suricata.running.placing import Alert, microseconds
from aegis_suricata.running.settings import EVE, Setup
from aegis_suricata.running.sieve import make_sieve
from aegis_suricata.running.trail import Trail
from aegis_suricata.running.views import write_stream

_EPOCH = datetime.fromtimestamp(0, UTC)
_LONGEST_LOG = 64 << 20  # of an endless stream's events
_MOST_WAITING = 24 << 20  # bytes of packets that Suricata has yet to read


class Stream:
    """It lasts from capture to capture. Suricata starts when first needed."""

    def __init__(self, number: int, setup: Setup, rules: Sequence[Rule]) -> None:
        self.number = number
        self.loads = 0
        self.refused: list[tuple[Rule, str]] = []  # known once the rules are loaded
        self._events: BinaryIO | None = None
        self._setup, self._rules = setup, rules
        self._engine: Engine | None = None
        self._latest: int | None = None  # the last time that this engine has been shown
        self._jobs: list[tuple[Future[None], int]] = []
        self._sieve, self.thinned = make_sieve(rules)
        self._memory: Memory | None = None

    def launch(self) -> Engine:
        if not self._engine:
            self._engine = engine = Engine(self._setup, self._rules)
            self._thread = ThreadPoolExecutor(1, "aegis-suricata")
            self._submit(lambda: setattr(self, "refused", engine.load()))
            self.loads += 1
        return self._engine

    def start(self, folder: Path) -> None:
        folder.mkdir()
        self.trail = Trail(folder)
        self.counters: dict[str, Any] = {}
        self._folder = folder
        self._shift: int | None = None
        self._rotating = False

    def feed(self, packets: Packets, rows: pd.DataFrame) -> None:
        if self._shift is None:
            self._shift = self._choose_shift(packets)
        records, steps = write_stream(self.number, self._sieve, self._shift, packets, rows)
        if len(steps):
            engine, folder = self.launch(), self._folder
            if not self.trail.size:
                self._submit(lambda: engine.begin(folder))
            self.wait(_MOST_WAITING - len(records))
            self._submit(lambda: engine.write(records.data), len(records))
            self.trail.append(steps)

    def end(self) -> None:
        if self._engine and self.trail.size:
            self._submit(self._engine.end)
            self._latest = self.trail.latest

    def wait(self, backlog: int = -1) -> None:
        """Until at most so many bytes are unread. Raises what went wrong in the meantime."""
        while self._jobs and (self._jobs[0][0].done() or sum(n for _, n in self._jobs) > backlog):
            self._jobs.pop(0)[0].result()
        if self._engine and not self._jobs:  # a quiet stream has no write that would fail
            self._engine.check()

    def alerts(self) -> Iterator[Alert]:
        """Those written since the last call."""
        if (not self._events or self._rotating) and (self._folder / EVE).exists():
            yield from self._read()  # Suricata has left the old file, if there was one
            self.close()
            self._events, self._rotating = (self._folder / EVE).open("rb"), False
        yield from self._read()

    def forget_the_oldest(self) -> None:
        """Keep an endless stream from filling the disk."""
        self.trail.forget_the_oldest()
        if (
            self._engine
            and self._events
            and self._events.tell() > _LONGEST_LOG
            and not self._rotating
        ):
            (self._folder / EVE).unlink()
            self._engine.reopen_log()
            self._rotating = True

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None

    def restore_times(self, alert: Alert) -> None:
        for part, key in (alert, "timestamp"), (alert.get("flow", {}), "start"):
            if self._shift and key in part:
                time = _EPOCH + timedelta(microseconds=microseconds(part[key]) - self._shift)
                part[key] = f"{time:%Y-%m-%dT%H:%M:%S.%f%z}"

    def stop(self) -> None:
        if self._engine:
            self._engine.kill()
            self._thread.shutdown(cancel_futures=True)
            self._engine.close_pipe()
            self._engine.stop()
        self._engine, self._latest, self._jobs = None, None, []

    def _read(self) -> Iterator[Alert]:
        while self._events and (line := self._events.readline()):
            if not line.endswith(b"\n"):
                self._events.seek(-len(line), os.SEEK_CUR)
                break
            event = json.loads(line.decode(errors="replace"))
            if event["event_type"] == "alert":
                yield event
            elif event["event_type"] == "stats":
                self.counters = dict(_flatten(event["stats"]))

    def _choose_shift(self, packets: Packets) -> int:
        if self._latest is None:
            return 0
        self._memory = self._memory or Memory(self._rules, self._setup.program.version)
        shift = self._memory.shift(self._latest, int(packets.frames["time"][0]) // 1000)
        if shift is None:
            self.stop()
        return shift or 0

    def _submit(self, job: Callable[[], None], size: int = 0) -> None:
        earlier = self._jobs[-1][0] if self._jobs else None

        def run() -> None:
            if earlier:
                earlier.result()  # a failure is passed on
            job()

        self._jobs.append((self._thread.submit(run), size))


def _flatten(counters: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in counters.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
