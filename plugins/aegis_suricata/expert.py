"""Suricata as an expert."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address, ip_network
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import IPvAnyNetwork

from aegis_core import BENIGN, AegisError, Expert, Finding, Opinion, Run
from aegis_core.capture import Packets
from aegis_core.kernels import Record
from aegis_suricata.engine import Engine, Program
from aegis_suricata.placing import Alert, place
from aegis_suricata.rules import Rule, read_rules
from aegis_suricata.settings import Settings
from aegis_suricata.variables import PRIVATE
from aegis_suricata.views import CARRIER, MAIN, TRAIL, write_stream

_CONFIDENCE = 0.92  # the paper's, for a signature that fired
_ALERTS_AT_ONCE = 20_000
_MOST_WARNINGS = 50
_SEVERITIES: dict[int, Literal["high", "medium"]] = {1: "high", 2: "medium"}
_LOSSES = {
    "detect.alert_queue_overflow": "alerts were dropped, over 255 on one packet",
    "flow.memcap": "flows were not followed, for lack of memory",
    "tcp.ssn_memcap_drop": "TCP sessions were not followed, for lack of memory",
    "tcp.segment_memcap_drop": "TCP segments were not reassembled, for lack of memory",
    "decoder.event.ipv4.trunc_pkt": "IPv4 packets were cut short, and no rule saw their content",
    "decoder.event.ipv6.trunc_pkt": "IPv6 packets were cut short, and no rule saw their content",
}


class Suricata(Expert):
    """Signatures, by the real Suricata, on the outer packets and on the decapsulated ones.

    $HOME_NET is every subscriber, and the networks in `home_net`. `midstream` follows TCP
    sessions that began before the capture did, which stock Suricata does not.
    """

    needs = ("network", "uplink", "downlink", "signalled")
    late = True

    def __init__(
        self,
        rules: list[str] | str = "aegis-gtp",
        home_net: tuple[IPvAnyNetwork, ...] = tuple(map(ip_network, PRIVATE)),
        midstream: bool = True,
    ) -> None:
        self._program = Program.find()
        self._ruleset = read_rules([rules] if isinstance(rules, str) else rules)
        self._settings = Settings(list(map(str, home_net)), midstream)
        self._is_listed = lru_cache(1 << 16)(
            lambda text: any(ip_address(text) in n for n in home_net)
        )
        self._engines: dict[int, Engine] = {}
        self._loaded = 0
        self._fired: Counter[int] = Counter()
        self.classes = tuple(sorted({rule.label for rule in self._ruleset.rules.values()}))

    def start(self, run: Run) -> None:
        self._run = run
        rules = list(self._ruleset.rules.values())
        streams = {MAIN: rules, CARRIER: [rule for rule in rules if rule.is_about_tunnels]}
        folder = run.scratch / f"suricata-{id(self)}"
        folder.mkdir()
        for stream, chosen in streams.items():
            if chosen or stream == MAIN:
                self._engines[stream] = Engine(
                    self._program, folder / str(stream), chosen, self._settings
                )

    def watch(self, packets: Packets) -> None:
        self._packets = packets

    def judge(self, rows: pd.DataFrame) -> Opinion:
        """Every packet is benign until its alerts come in."""
        for stream, engine in self._engines.items():
            records, trail = write_stream(stream, self._packets, rows)
            engine.feed(records)
            with (engine.folder / "trail").open("ab") as file:
                trail.tofile(file)
        del self._packets
        return Opinion.from_findings(rows.index, [Finding(BENIGN)], np.zeros(len(rows), np.int8))

    def finish(self) -> Iterator[Opinion]:
        for engine in self._engines.values():
            engine.end_input()
        # Only a rule that both engines run can fire twice on one frame.
        seen: set[tuple[int, tuple[int, int]]] = set()
        for stream, engine in self._engines.items():
            engine.wait()
            alerts = self._alerts(stream, engine)
            while chunk := list(islice(alerts, _ALERTS_AT_ONCE)):
                yield self._opinion(stream, engine, chunk, seen)

    def close(self) -> None:
        while self._engines:
            self._engines.popitem()[1].stop()

    def describe(self) -> dict[str, Any]:
        rejected = [f"{where}: {why}" for where, why in sorted(self._ruleset.rejected.items())]
        warnings = [f"rule not loaded: {line}" for line in rejected[:_MOST_WARNINGS]]
        if len(rejected) > _MOST_WARNINGS:
            warnings.append(
                f"{len(rejected) - _MOST_WARNINGS} more rules not loaded: see the summary"
            )
        return {
            "version": self._program.version,
            "rules_loaded": self._loaded,
            "rules_rejected": rejected,
            "alerts": {str(sid): count for sid, count in sorted(self._fired.items())},
            "warnings": warnings,
        }

    def _alerts(self, stream: int, engine: Engine) -> Iterator[Alert]:
        stats = None
        for event in engine.events():
            if event["event_type"] == "alert" and not _is_about_nothing(event):
                yield event
            elif event["event_type"] == "stats":
                stats = event["stats"]
        if stats is None:
            raise AegisError("Suricata ended without its closing statistics")
        counters = pd.json_normalize(stats).iloc[0]
        trail = engine.folder / "trail"
        fed = trail.stat().st_size // TRAIL.itemsize if trail.exists() else 0
        if counters.get("decoder.pkts", 0) < fed:
            raise AegisError(f"Suricata read {counters.get('decoder.pkts', 0)} of {fed} packets")
        if stream == MAIN:
            self._account(engine, stats["detect"]["engines"][0]["rules_loaded"])
            for counter, loss in _LOSSES.items():
                if counters.get(counter):
                    self._run.skipped(
                        f"some signatures ({counter})", f"{counters[counter]:,} {loss}"
                    )

    def _account(self, engine: Engine, loaded: int) -> None:
        rejections = engine.rejections()
        self._ruleset.rejected.update(rejections)
        if missing := len(engine.rules) - len(rejections) - loaded:
            self._ruleset.rejected["Suricata"] = f"it skipped {missing} more without saying which"
        if not loaded:
            raise AegisError("\n".join(["no rule could be loaded", *self.describe()["warnings"]]))
        self._loaded = loaded

    def _opinion(
        self,
        stream: int,
        engine: Engine,
        alerts: list[Alert],
        seen: set[tuple[int, tuple[int, int]]],
    ) -> Opinion:
        findings: dict[Finding, int] = {}
        events, choices = [], []
        steps, reverse = place(alerts, engine.folder / "trail")
        for alert, step, reversed_ in zip(alerts, steps, reverse.tolist(), strict=True):
            rule = self._ruleset.rules[alert["alert"]["gid"], alert["alert"]["signature_id"]]
            row, view = int(step["row"]), "inner" if step["inner"] else "outer"
            if not row:
                raise AegisError(f"no packet fits an alert of {rule.place} at {alert['timestamp']}")
            if not self._stands(rule, alert, view, step, reversed_):
                continue
            if stream == MAIN and rule.is_about_tunnels:
                seen.add((row, rule.key))
            elif (row, rule.key) in seen:
                continue
            self._fired[rule.key[1]] += 1
            events.append((row, _as_ours(alert, view)))
            choices.append(
                findings.setdefault(_finding(rule, alert, view, reversed_), len(findings))
            )
        # Suricata ends flows in no fixed order.
        order = sorted(
            range(len(events)), key=lambda i: (events[i][0], events[i][1]["alert"]["signature_id"])
        )
        self._run.emit([events[index] for index in order])
        rows = pd.Index([events[index][0] for index in order], dtype="int64")
        return Opinion.from_findings(rows, list(findings), [choices[index] for index in order])

    def _stands(self, rule: Rule, alert: Alert, view: str, step: Record, reverse: bool) -> bool:
        if rule.view not in (None, view) or (
            rule.metadata.get("aegis_unless") == "signalled" and step["signalled"]
        ):
            return False
        if "src_ip" not in alert:
            return True
        source, target = self._is_listed(alert["src_ip"]), self._is_listed(alert["dest_ip"])
        if view == "outer":
            return rule.applies(source, target)
        if step["uplink"] or step["downlink"]:
            from_subscriber = step["uplink"] != reverse
            return rule.applies(source or from_subscriber, target or not from_subscriber)
        if source or target:
            return rule.applies(source, target)
        # Either end may be the subscriber.
        return rule.applies(True, False) or rule.applies(False, True)


def _is_about_nothing(alert: Alert) -> bool:
    """A flow that ends is inspected once more each way, even a way that no packet went."""
    packets = {"to_server": "pkts_toserver", "to_client": "pkts_toclient"}
    counter = packets.get(alert.get("direction", ""))
    return "timeout" in alert.get("pkt_src", "") and alert.get("flow", {}).get(counter) == 0


def _as_ours(alert: Alert, view: str) -> Alert:
    """Drop what describes our stream rather than the user's capture."""
    alert.pop("vlan", None)
    alert.get("tunnel", {}).pop("pcap_cnt", None)
    return {**alert, "aegis": {"view": view}}


def _finding(rule: Rule, alert: Alert, view: str, reverse: bool) -> Finding:
    details = alert["alert"]
    # A rule's `target` keyword may say that the packet's sender is the victim.
    if "source" in details and details["source"]["ip"] != alert.get("src_ip"):
        reverse = not reverse
    return Finding(
        rule.label,
        _CONFIDENCE,
        check=f"sid {rule.key[1]}",
        reason=f'rule {rule.key[1]} matched, "{details["signature"]}"',
        fight=rule.metadata.get("fight"),
        severity=_SEVERITIES.get(details["severity"], "low"),
        outer=view == "outer",
        reverse=reverse,
    )
