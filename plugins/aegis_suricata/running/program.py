"""Find the installed Suricata."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from aegis_core import AegisError, Unavailable
from aegis_suricata.running.watchdog import PATIENCE


@dataclass(frozen=True)
class Program:
    path: str
    version: str
    stock: Path  # the folder of its own configuration

    @classmethod
    def find(cls) -> Self:
        # Always by this name: a profile must not be able to choose what is run.
        path = shutil.which("suricata")
        if path is None:
            raise Unavailable(
                "Suricata is not installed, so no signatures ran. Install it with "
                "'apt install suricata' (Debian 12: '-t bookworm-backports'), or tools/quickstart"
            )
        try:
            asking = [path, "--build-info"]
            report = subprocess.run(asking, capture_output=True, text=True, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            raise AegisError(f"{path} did not tell its version within {PATIENCE:.0f} s") from None
        version = re.search(r"version (\d+)\.(\d+)\.(\d+)", report.stdout)
        if not version:
            raise AegisError(f"{path} does not tell its version: {report.stderr.strip()[-200:]}")
        number = tuple(map(int, version.groups()))
        if number < (7,) or (8,) <= number < (8, 0, 6):  # those of 8 cannot read a pipe
            raise Unavailable(f"Suricata is {version[0]}; Aegis needs 7.x, or 8.0.6 or later")
        stock = re.search(r"Configuration directory:\s*(\S+)", report.stdout)
        return cls(path, ".".join(version.groups()), Path(stock[1] if stock else "/etc/suricata"))
