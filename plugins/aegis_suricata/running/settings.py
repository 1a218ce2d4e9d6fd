"""The configuration that Aegis runs Suricata with. The machine's own is never read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from aegis_suricata.rules.rule import Rule
from aegis_suricata.rules.ruleset import RuleSet
from aegis_suricata.rules.variables import ADDRESS_GROUPS, PORT_GROUPS, PRIVATE
from aegis_suricata.running.program import Program

RULES, EVE, LOG = "loaded.rules", "eve.json", "log.json"
_CLASSES = "classification.config"

# Parsers that Suricata leaves off unless its stock file names them.
_PARSERS = (
    *("bittorrent-dht", "dhcp", "http2", "ike", "krb5", "mqtt", "ntp"),
    *("quic", "rdp", "rfb", "sip", "snmp", "telnet"),
)
_INDUSTRIAL = {"modbus": 502, "dnp3": 20000, "enip": 44818}  # off even there
_MIME = dict.fromkeys(
    ("decode-mime", "decode-base64", "decode-quoted-printable", "extract-urls"), True
)
# Of all datasets, 64 bytes each. Suricata 7 would allow 4 GB; 8 keeps its own 1 GB in socket mode.
_MOST_BUCKETS = 1 << 22
_FEW_RULES = 500  # below this, Hyperscan takes longer to compile than it saves


class Setup(NamedTuple):
    """All that an engine is started with."""

    program: Program
    ruleset: RuleSet
    home_net: Sequence[str] = PRIVATE
    midstream: bool = True
    brief: bool = False  # it will read few packets or none

    def write(self, folder: Path, rules: Sequence[Rule]) -> None:
        (folder / RULES).write_text("".join(f"{rule.text}\n" for rule in rules), "utf-8")
        for name, content in self.ruleset.side_files.items():
            (folder / name).write_bytes(content)
        # Of two class types with one name, Suricata keeps the first.
        stock = self.program.stock / _CLASSES
        classes = [stock.read_text("utf-8")] if os.access(stock, os.R_OK) else []
        (folder / _CLASSES).write_text(
            "\n".join([*classes, *self.ruleset.class_types, ""]), "utf-8"
        )
        (folder / "suricata.yaml").write_text(_configuration(folder, self, len(rules)))


def _configuration(folder: Path, chosen: Setup, rule_count: int) -> str:
    home_net = chosen.home_net or ["0.0.0.0/32"]  # Suricata refuses an empty group
    eve_types = [
        {"alert": {"metadata": True, "tagged-packets": False}},
        {"stats": {"totals": True, "threads": False}},
    ]
    settings: dict[str, Any] = {
        "vars": {
            "address-groups": {"HOME_NET": f"[{','.join(home_net)}]", **ADDRESS_GROUPS},
            "port-groups": PORT_GROUPS,
        },
        "default-log-dir": str(folder),
        "default-rule-path": str(folder),
        "classification-file": _CLASSES,
        "reference-config-file": "/dev/null",
        "threshold-file": "/dev/null",
        "logging": {
            "default-log-level": "info",
            "outputs": [
                {"console": {"enabled": True, "level": "error"}},
                {"file": {"enabled": True, "type": "json", "filename": LOG}},
            ],
        },
        "stats": {"enabled": True, "interval": 86400},
        "outputs": [
            {
                "eve-log": {
                    "enabled": True,
                    "filename": EVE,
                    "community-id": True,
                    "types": eve_types,
                }
            }
        ],
        "engine-analysis": {"rules": True},
        "decoder": {"teredo": {"enabled": True, "ports": "$TEREDO_PORTS"}},
        "security": {"lua": {"allow-rules": False}},
        "datasets": {
            "rules": {"allow-write": False, "allow-absolute-filenames": False},
            "limits": {"total-hashsizes": _MOST_BUCKETS},
        },
        "packet-alert-max": 255,
        "max-pending-packets": 64,
        "mpm-algo": "ac" if rule_count < _FEW_RULES else "auto",
        "spm-algo": "bm" if rule_count < _FEW_RULES or chosen.brief else "auto",
        "vlan": {"use-for-tracking": True},
        "flow": {"memcap": "256mb", "hash-size": 1 << 16, "prealloc": 1000},
        "defrag": {"memcap": "64mb", "prealloc": False},
        "stream": {
            "memcap": "128mb",
            "checksum-validation": False,
            "midstream": chosen.midstream,
            "reassembly": {"memcap": "256mb", "depth": "1mb"},
        },
        "app-layer": {
            "protocols": {
                **{name: {"enabled": True} for name in _PARSERS},
                **{
                    name: {"enabled": True, "detection-ports": {"dp": port}}
                    for name, port in _INDUSTRIAL.items()
                },
                "smtp": {"enabled": True, "mime": _MIME},
                "http": {
                    "enabled": True,
                    "libhtp": {
                        "default-config": {
                            "personality": "IDS",
                            "request-body-limit": "100kb",
                            "response-body-limit": "100kb",
                            "request-body-minimal-inspect-size": "32kb",
                            "request-body-inspect-window": "4kb",
                            "response-body-minimal-inspect-size": "40kb",
                            "response-body-inspect-window": "16kb",
                        }
                    },
                },
            }
        },
    }
    return "%YAML 1.1\n---\n" + yaml.safe_dump(settings, sort_keys=False)
