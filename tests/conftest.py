import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from aegis_core.cli import main
from simulator import simulate
from support.traffic import datagram, tunnel, write_ip

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def aegis(capsys, monkeypatch) -> Callable[..., Outcome]:
    """Run the command in this process."""
    # These are settings for a whole process, which this one must not take on.
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    monkeypatch.setattr(logging.getLogger("aegis"), "handlers", [])
    # What it prints must not depend on the terminal that runs the tests.
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "NO_COLOR", "AEGIS_DEBUG"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments: object) -> Outcome:
        monkeypatch.setattr(sys, "argv", ["aegis", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def capture(tmp_path) -> Path:
    """Ten G-PDUs of one subscriber. Frame n is 64 + 100 n bytes long."""
    packets = [tunnel(datagram(b"x" * 100 * (n + 1), id=n)) for n in range(10)]
    return write_ip(tmp_path / "ten.pcap", packets)


@pytest.fixture(scope="session")
def attacked(tmp_path_factory) -> Path:
    """A small simulated capture with several attacks."""
    path = tmp_path_factory.mktemp("simulated") / "attacked.pcap"
    attacks = ["teid_zero", "gtpu_in_gtp", "tiny_fragments", "bad_version"]
    simulate(path, 3, attacks=attacks, subscribers=5, seconds=20)
    return path
