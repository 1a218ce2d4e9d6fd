"""Alerts from a Suricata that Aegis runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, IPv6Network
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pandas as pd

from aegis_core import AegisError, Run
from aegis_core.capture import Packets
from aegis_core.kernels import Record
from aegis_suricata.matches import ALERTS_AT_ONCE, Match
from aegis_suricata.rules.conditions import is_about_tunnels
from aegis_suricata.rules.rule import Key, Rule
from aegis_suricata.rules.ruleset import in_order
from aegis_suricata.rules.variables import home_test
from aegis_suricata.running.home import Home
from aegis_suricata.running.placing import Alert, is_about_nothing, place
from aegis_suricata.running.settings import Setup
from aegis_suricata.running.stream import Stream
from aegis_suricata.running.views import CARRIER, MAIN

_MOST_WARNINGS = 50
_MOST_REMEMBERED = 1 << 16  # of an endless stream
_LOSSES = {
    "detect.alert_queue_overflow": "alerts were dropped, over 255 on one packet",
    "flow.memcap": "flows were not followed, for lack of memory",
    "tcp.ssn_memcap_drop": "TCP sessions were not followed, for lack of memory",
    "tcp.segment_memcap_drop": "TCP segments were not reassembled, for lack of memory",
    "decoder.event.ipv4.trunc_pkt": "IPv4 packets were cut short, and no rule saw their content",
    "decoder.event.ipv6.trunc_pkt": "IPv6 packets were cut short, and no rule saw their content",
}


class Live:
    def __init__(self, setup: Setup, home_net: Sequence[IPv4Network | IPv6Network] | None) -> None:
        self._setup, self._ruleset, self._home_net = setup, setup.ruleset, home_net
        self._fired: Counter[Key] = Counter()
        rules = list(self._ruleset.rules.values())
        self.labels = {rule.label for rule in rules}
        if not rules:
            raise self._nothing_loaded()
        self._carried = {rule.key: rule for rule in rules if is_about_tunnels(rule)}
        self._asks_home = any(
            home_test(r.header.source) or home_test(r.header.target) for r in rules
        )
        self._streams = [Stream(MAIN, setup, rules)]
        if self._carried:
            self._streams.append(Stream(CARRIER, setup, list(self._carried.values())))
        self._busy = False

    def start(self, run: Run) -> None:
        self._run, self._busy = run, True
        self._home = Home(self._home_net)
        self._seen: dict[tuple[int, Key], int] = {}  # which stream a rule fired on a frame in
        folder = Path(mkdtemp(dir=run.scratch))
        for stream in self._streams:
            stream.start(folder / str(stream.number))
        self._streams[MAIN].launch()

    def feed(self, packets: Packets, rows: pd.DataFrame) -> None:
        for stream in self._streams:
            stream.feed(packets, rows)
        if self._asks_home:
            self._home.learn(packets, rows)
        self._take_refusals()

    def so_far(self) -> Iterator[list[Match]]:
        for stream in self._streams:
            stream.wait()
            self._take_refusals()
            yield from self._matches(stream)
            stream.forget_the_oldest()
        for key in list(islice(self._seen, max(0, len(self._seen) - _MOST_REMEMBERED))):
            del self._seen[key]

    def finish(self) -> Iterator[list[Match]]:
        for stream in self._streams:
            stream.end()
        for stream in self._streams:
            stream.wait()
            self._take_refusals()
            yield from self._matches(stream)
            if (read := stream.counters.get("decoder.pkts", 0)) < stream.trail.size:
                raise AegisError(f"Suricata ended after {read} of {stream.trail.size} packets")
        for counter, loss in _LOSSES.items():
            if lost := self._streams[MAIN].counters.get(counter):
                self._run.skipped(f"some signatures ({counter})", f"{lost:,} {loss}")
        self._busy = False

    def close(self) -> None:
        for stream in self._streams:
            stream.close()
        if self._busy:  # Suricata is in the middle of a capture that will never end
            self.release()

    def release(self) -> None:
        for stream in self._streams:
            stream.stop()

    def describe(self) -> dict[str, Any]:
        packs = self._ruleset.account(self._fired)
        alerts: Counter[str] = Counter()
        for (_, sid), count in sorted(self._fired.items()):
            alerts[str(sid)] += count
        return {
            "version": self._setup.program.version,
            "loads": self._streams[MAIN].loads,
            "packs": packs,
            "rules_loaded": len(self._ruleset.rules),
            "rules_rejected": list(map(str, in_order(self._ruleset.rejected))),
            "alerts": dict(alerts),
            "warnings": [*self._ruleset.notes, *self._warnings()],
        }

    def _warnings(self) -> list[str]:
        rejected = in_order(self._ruleset.rejected)
        warnings = [f"rule not loaded: {problem}" for problem in rejected[:_MOST_WARNINGS]]
        if (more := len(rejected) - _MOST_WARNINGS) > 0:
            warnings.append(f"{more} more rules not loaded: see the summary")
        return warnings

    def _take_refusals(self) -> None:
        while self._streams[MAIN].refused:
            self._ruleset.reject(*self._streams[MAIN].refused.pop())
        if not self._ruleset.rules:
            raise self._nothing_loaded()

    def _nothing_loaded(self) -> AegisError:
        return AegisError("\n".join(["no rule could be loaded", *self._warnings()]))

    def _matches(self, stream: Stream) -> Iterator[list[Match]]:
        alerts = (alert for alert in stream.alerts() if not is_about_nothing(alert))
        while chunk := list(islice(alerts, ALERTS_AT_ONCE)):
            steps, reverse = place(chunk, stream.trail)
            found = map(self._match, [stream] * len(chunk), chunk, steps, reverse.tolist())
            yield [match for match in found if match]

    def _match(self, stream: Stream, alert: Alert, step: Record, reverse: bool) -> Match | None:
        rule = self._ruleset.rules[alert["alert"]["gid"], alert["alert"]["signature_id"]]
        row, inner = int(step["row"]), bool(step["inner"])
        if not row and stream.trail.forgotten_until >= 0:
            self._run.skipped("some signatures", "they fired on flows too long past to be found")
            return None
        if not row:
            raise AegisError(f"no packet fits an alert of {rule.place} at {alert['timestamp']}")
        if not (_applies(rule, step) and self._home.admits(rule.header, alert, step, reverse)):
            return None
        # Only a rule that both streams run can fire twice on one frame.
        if rule.key in self._carried and (
            self._seen.setdefault((row, rule.key), stream.number) != stream.number
        ):
            return None
        self._fired[rule.key] += 1

        # Drop what describes our stream rather than the user's capture.
        stream.restore_times(alert)
        for name in (
            "vlan",
            "pcap_filename",
            *("flow", "direction") * (rule.key in stream.thinned),
        ):
            alert.pop(name, None)
        alert.get("tunnel", {}).pop("pcap_cnt", None)
        fight, pack = rule.metadata.get("fight"), self._ruleset.packs[rule.pack].name
        return Match(row, alert, inner, reverse, rule.label, rule.confidence, fight, pack)


def _applies(rule: Rule, step: Record) -> bool:
    if rule.metadata.get("aegis_unless") == "signalled" and step["signalled"]:
        return False
    return rule.view in (None, "inner" if step["inner"] else "outer")
