"""Suricata as an expert."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import IPvAnyNetwork

from aegis_core import BENIGN, Expert, Finding, Opinion, Run
from aegis_core.capture import Packets
from aegis_suricata.matches import report
from aegis_suricata.recorded.matching import Recorded
from aegis_suricata.rules.meaning import INFORMATIONAL
from aegis_suricata.rules.ruleset import RuleSet
from aegis_suricata.rules.variables import PRIVATE, Variables
from aegis_suricata.running.live import Live
from aegis_suricata.running.program import Program
from aegis_suricata.running.settings import Setup


class Suricata(Expert):
    """Signatures, by the real Suricata, on the outer packets and on the decapsulated ones.

    $HOME_NET is every subscriber, and the networks in `home_net`. `midstream` follows TCP
    sessions that began before the capture did, which stock Suricata does not. With `eve`, the
    alerts of an earlier run are used, and no rule is run.
    """

    needs = ("network", "uplink", "downlink", "signalled")
    late = True
    tallies = ("alerts", "fired", "loads")

    def __init__(
        self,
        rules: list[str] | str = "aegis-gtp",
        home_net: list[IPvAnyNetwork] | None = None,
        variables: Variables | None = None,
        midstream: bool = True,
        eve: Path | None = None,
    ) -> None:
        self._source: Live | Recorded
        if eve:
            self._source = Recorded(eve)
        else:
            program = Program.find()
            ruleset = RuleSet([rules] if isinstance(rules, str) else rules, variables)
            networks = PRIVATE if home_net is None else list(map(str, home_net))
            self._source = Live(Setup(program, ruleset, networks, midstream), home_net)
        self.classes = tuple(sorted(self._source.labels - {INFORMATIONAL}))

    def start(self, run: Run) -> None:
        self._run = run
        self._source.start(run)

    def watch(self, packets: Packets) -> None:
        self._packets = packets

    def judge(self, rows: pd.DataFrame) -> Opinion:
        """Every packet is benign until its alerts come in."""
        self._source.feed(self._packets, rows)
        del self._packets
        return Opinion.from_findings(rows.index, [Finding(BENIGN)], np.zeros(len(rows), np.int8))

    def advance(self, clock: int) -> Iterator[Opinion]:
        return (report(matches, self._run) for matches in self._source.so_far())

    def finish(self) -> Iterator[Opinion]:
        return (report(matches, self._run) for matches in self._source.finish())

    def close(self) -> None:
        self._source.close()

    def release(self) -> None:
        self._source.release()

    def describe(self) -> dict[str, Any]:
        return self._source.describe()
