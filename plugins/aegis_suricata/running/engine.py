"""One Suricata process. It loads its rules once, then reads each capture from a named pipe.

Its unix-socket mode does that, and forgets flows, fragments and hosts between captures. The methods
here block, until it answers, dies or is ended by its watchdog; `Stream` calls them from a thread.
"""

import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from aegis_core import AegisError
from aegis_suricata.rules.rule import Rule
from aegis_suricata.running.pipe import Pipe
from aegis_suricata.running.settings import LOG, RULES, Setup
from aegis_suricata.running.watchdog import Watchdog

_LONGEST_LOAD = 1800  # seconds, for a Suricata that stays busy
_SLOWEST_END = 100_000  # bytes of a capture for each second that ending its flows may take
_PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, 1)
_LONGEST_FOLDER = 70  # a socket's path has about 100 bytes at most
# Otherwise it drops rules with an unknown event, and does not say which.
_STRICT = "--strict-rule-keywords=app-layer-event,decode-event,engine-event,stream-event"

Result = TypeVar("Result")


class Engine:
    def __init__(self, setup: Setup, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._pipe: Pipe | None = None
        self._processes: list[subprocess.Popen[bytes]] = []
        self._stack = stack = ExitStack()
        self.stop = weakref.finalize(self, stack.close)
        short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_FOLDER
        self._folder = Path(tempfile.mkdtemp(prefix="aegis-", dir=None if short else "/tmp"))
        stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
        self._socket = stack.enter_context(socket.socket(socket.AF_UNIX))
        self._replies = stack.enter_context(self._socket.makefile("rb"))
        setup.write(self._folder, rules)

        # Suricata would wait on its socket for ever if Aegis were killed. This shell ends it then.
        guard = ["/bin/sh", "-c", "read _; kill -9 0"]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0)
        stack.callback(self._guard.communicate)
        self._command = [setup.program.path, "-c", "suricata.yaml", "-S", RULES, _STRICT]
        mode = f"--unix-socket={self._folder / 'socket'}", "--runmode", "single"
        self._process, self._watchdog = self._launch(*mode, "--no-random", "-k", "none")

    def load(self) -> list[tuple[Rule, str]]:
        """Wait until it has read its rules. Those that it refused, each with the reason."""
        self._wait_for(lambda: self._socket.connect_ex(str(self._folder / "socket")) == 0)
        self._send({"version": "0.2"})
        loaded = self._ask("ruleset-stats")[0]["rules_loaded"]
        self._watchdog.rest()
        refused = list(self._refusals())
        if silent := len(self._rules) - len(refused) - loaded:
            refused += self._find_skipped([rule for rule, _ in refused], silent)
        return refused

    def begin(self, folder: Path) -> None:
        """A capture starts. Its events go to `folder`. With no packet at all, Suricata hangs."""
        path = folder / "packets"
        os.mkfifo(path)
        self._watchdog.expect("opening a capture", self._watchdog.processor_time, extra=0)
        self._ask("pcap-file", {"filename": str(path), "output-dir": str(folder)})
        self._pipe = pipe = self._wait_for(lambda: Pipe.open(path))
        # Its processor time tells nothing here: with a capture open, its flow manager never rests.
        self._watchdog.expect("reading packets", pipe.taken)
        self.write(_PCAP_HEADER)

    def write(self, records: bytes | memoryview) -> None:
        assert self._pipe
        try:
            self._pipe.write(records)
        except BrokenPipeError:
            raise self._failure() from None

    def end(self) -> None:
        """Wait until the capture's last events are written."""
        assert self._pipe
        extra = self._pipe.written / _SLOWEST_END
        self._watchdog.expect("ending a capture", self._watchdog.processor_time, extra)
        self._pipe.close()
        self._wait_for(lambda: self._ask("pcap-current") == "None")
        self._watchdog.rest()

    def check(self) -> None:
        """Fail if it is gone."""
        if self._process.poll() is not None:
            raise self._failure()

    def close_pipe(self) -> None:
        if self._pipe:
            self._pipe.close()

    def reopen_log(self) -> None:
        self._process.send_signal(signal.SIGHUP)

    def kill(self) -> None:
        """Whatever waits on it then fails. `stop` clears up."""
        for process in self._processes:
            process.kill()

    def _launch(self, *options: str) -> tuple[subprocess.Popen[bytes], Watchdog]:
        with (self._folder / "console").open("ab") as console:
            process = subprocess.Popen(
                [*self._command, *options],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                cwd=self._folder,
                env={**{k: v for k, v in os.environ.items() if k[:3] != "SC_"}, "TZ": "UTC"},
                process_group=self._guard.pid,
            )
        self._processes.append(process)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        watchdog = self._stack.enter_context(closing(Watchdog(process)))
        watchdog.expect("loading its rules", watchdog.processor_time, _LONGEST_LOAD)
        return process, watchdog

    def _ask(self, command: str, arguments: dict[str, str] | None = None) -> Any:
        return self._send({"command": command, "arguments": arguments or {}}).get("message")

    def _send(self, message: dict[str, Any]) -> Any:
        try:
            self._socket.sendall(json.dumps(message).encode() + b"\n")
            reply = json.loads(self._replies.readline())
        except (OSError, ValueError):
            raise self._failure() from None
        if reply["return"] != "OK":
            raise AegisError(f"Suricata refused a command: {reply.get('message')}")
        return reply

    def _wait_for(self, attempt: Callable[[], Result | None]) -> Result:
        start = time.monotonic()
        while not (result := attempt()):
            self.check()
            time.sleep(min(0.001 + (time.monotonic() - start) / 50, 0.05))
        return result

    def _refusals(self) -> Iterator[tuple[Rule, str]]:
        reason = warning = ""
        for line in (self._folder / LOG).read_text("utf-8", "replace").split("\n")[:-1]:
            event = json.loads(line)
            message = event["engine"].get("message", "")  # absent if cut in mid-character
            if found := re.search(rf"{re.escape(RULES)} at line (\d+)\s*$", message):
                why = reason or warning or "Suricata refused it"
                yield self._rules[int(found[1]) - 1], why.replace(f"{self._folder}/", "")
                reason = warning = ""
            elif message.startswith(("error parsing signature", "Skipping signature")):
                reason = warning = ""  # too long for the log, so its line is lost
            elif event["log_level"] == "Error" or "requirements" in message:
                reason = reason or message.strip()
            elif event["log_level"] == "Warning":
                warning = message.strip()

    def _find_skipped(self, refused: list[Rule], count: int) -> list[tuple[Rule, str]]:
        """Suricata's analysis of its rules lists those that it took."""
        analysis, watchdog = self._launch("--engine-analysis")
        analysis.wait()
        if watchdog.complaint:
            raise AegisError(watchdog.complaint)
        known = {rule.key for rule in refused}
        with suppress(FileNotFoundError), (self._folder / "rules.json").open("rb") as lines:
            taken = (json.loads(line.decode(errors="replace")) for line in lines)
            known |= {(each["gid"], each["id"]) for each in taken}
        skipped = [rule for rule in self._rules if rule.key not in known]
        if len(skipped) != count:
            raise AegisError(f"Suricata skipped {count} rules, and would not say which")
        return [(rule, "Suricata skipped it, and logged no line for it") for rule in skipped]

    def _failure(self) -> AegisError:
        if self._watchdog.complaint:
            return AegisError(self._watchdog.complaint)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        last_words = (self._folder / "console").read_text(errors="replace").strip()[-300:]
        return AegisError(f"Suricata stopped with status {self._process.returncode}. {last_words}")
