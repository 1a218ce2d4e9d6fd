"""One Suricata process, reading a capture from a pipe."""

import fcntl
import json
import re
import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from aegis_core import AegisError, Unavailable
from aegis_core.kernels import Bytes
from aegis_suricata.rules import Rule
from aegis_suricata.settings import EVE, LOG, RULES, Settings, configuration

PATIENCE = 600  # seconds that Suricata may take over one batch, loading its rules included
_PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, 1)
_FILLER = struct.pack("<IIII", 1, 0, 60, 60) + bytes(60)  # with no packet at all, Suricata hangs


@dataclass(frozen=True)
class Program:
    path: str
    version: str
    stock: Path

    @classmethod
    def find(cls) -> Self:
        # Always by this name: a profile must not be able to choose what is run.
        path = shutil.which("suricata")
        if path is None:
            raise Unavailable(
                "Suricata is not installed, so no signatures ran. Install it with "
                "'apt install suricata' (Debian 12: '-t bookworm-backports'), or tools/quickstart"
            )
        report = subprocess.run([path, "--build-info"], capture_output=True, text=True, timeout=60)
        version = re.search(r"version (\d+)\.(\d+)\.(\d+)", report.stdout)
        if not version:
            raise AegisError(f"{path} does not tell its version: {report.stderr.strip()[-200:]}")
        number = tuple(map(int, version.groups()))
        if number < (7,) or (8,) <= number < (8, 0, 6):  # those of 8 cannot read a pipe
            raise Unavailable(f"Suricata is {version[0]}; Aegis needs 7.x, or 8.0.6 or later")
        stock = re.search(r"Configuration directory:\s*(\S+)", report.stdout)
        return cls(path, ".".join(version.groups()), Path(stock[1] if stock else "/etc/suricata"))


class Engine:
    def __init__(self, program: Program, folder: Path, rules: Sequence[Rule], settings: Settings):
        self.folder = folder
        self.rules = rules
        self._fed = False
        self._writer = ThreadPoolExecutor(1, "aegis-suricata")
        self._pending: Future[Any] | None = None
        folder.mkdir()
        (folder / RULES).write_text("".join(f"{rule.text}\n" for rule in rules), "utf-8")
        (folder / "suricata.yaml").write_text(
            configuration(folder, program.stock, settings, len(rules))
        )
        command = [program.path, "-c", "suricata.yaml", "-S", RULES, "-r", "/dev/stdin"]
        command += ["--runmode", "single", "-k", "none", "--no-random"]
        with (folder / "console").open("wb") as console:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=console, stderr=console, cwd=folder
            )
        assert self._process.stdin
        self._pipe = self._process.stdin
        with suppress(AttributeError, OSError):  # only Linux can enlarge a pipe
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
        self._pipe.write(_PCAP_HEADER)

    def feed(self, records: Bytes) -> None:
        if len(records):
            self._fed = True
            self._wait()
            self._pending = self._writer.submit(self._pipe.write, records.data)

    def end_input(self) -> None:
        self._wait()
        self._pending = self._writer.submit(self._close_pipe)

    def wait(self) -> None:
        self._wait()
        try:
            if self._process.wait(PATIENCE):
                raise self._failure()
        except subprocess.TimeoutExpired:
            raise AegisError(f"Suricata did not finish within {PATIENCE} s") from None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._writer.shutdown()
        with suppress(BrokenPipeError):
            self._pipe.close()

    def events(self, name: str = EVE) -> Iterator[dict[str, Any]]:
        if not (self.folder / name).exists():
            raise AegisError(f"Suricata ended without writing its {name}")
        with (self.folder / name).open(encoding="utf-8", errors="replace") as lines:
            yield from map(json.loads, lines)

    def rejections(self) -> dict[str, str]:
        """By the rule's own file and line, why Suricata did not load it."""
        rejected, reason = {}, ""
        for event in self.events(LOG):
            message = event["engine"].get(
                "message", ""
            )  # absent if Suricata cut it in mid-character
            if found := re.search(rf"{re.escape(RULES)} at line (\d+)", message):
                rejected[self.rules[int(found[1]) - 1].place] = reason or "Suricata refused it"
                reason = ""
            elif event["log_level"] == "Error" or "requirements" in message:
                reason = reason or message.strip()
        return rejected

    def _close_pipe(self) -> None:
        self._pipe.write(b"" if self._fed else _FILLER)
        self._pipe.close()

    def _wait(self) -> None:
        pending, self._pending = self._pending, None
        try:
            if pending:
                pending.result(PATIENCE)
        except BrokenPipeError:
            raise self._failure() from None
        except TimeoutError:
            raise AegisError(f"Suricata read no packets for {PATIENCE} s") from None

    def _failure(self) -> AegisError:
        last_words = (self.folder / "console").read_text(errors="replace").strip()[-300:]
        return AegisError(
            f"Suricata stopped with status {self._process.wait(PATIENCE)}. {last_words}"
        )
