"""The configuration that Aegis runs Suricata with. The machine's own is never read."""

from pathlib import Path
from typing import Any, NamedTuple

import yaml

from aegis_suricata.variables import ADDRESS_GROUPS, PORT_GROUPS

RULES, EVE, LOG = "loaded.rules", "eve.json", "log.json"

# Parsers that Suricata leaves off unless its stock file names them.
_PARSERS = (
    *("bittorrent-dht", "dhcp", "http2", "ike", "krb5", "mqtt", "ntp"),
    *("quic", "rdp", "rfb", "sip", "snmp", "telnet"),
)
_MIME = dict.fromkeys(
    ("decode-mime", "decode-base64", "decode-quoted-printable", "extract-urls"), True
)
_FEW_RULES = 500  # below this, Hyperscan takes longer to compile than it saves


class Settings(NamedTuple):
    """What a profile may choose."""

    home_net: list[str]
    midstream: bool


def configuration(folder: Path, stock: Path, chosen: Settings, rule_count: int) -> str:
    """`stock` is the folder of Suricata's own configuration, for its table of class types."""
    classes = stock / "classification.config"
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
        "classification-file": str(classes) if classes.is_file() else "/dev/null",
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
        "outputs": [{"eve-log": {"enabled": True, "filename": EVE, "types": eve_types}}],
        "unix-command": {"enabled": False},
        "security": {"lua": {"allow-rules": False}},
        "datasets": {"rules": {"allow-write": False, "allow-absolute-filenames": False}},
        "packet-alert-max": 255,
        "max-pending-packets": 64,
        "mpm-algo": "ac" if rule_count < _FEW_RULES else "auto",
        "spm-algo": "bm" if rule_count < _FEW_RULES else "auto",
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
                "smtp": {"enabled": True, "mime": _MIME},
                "http": {
                    "enabled": True,
                    "libhtp": {
                        "default-config": {
                            "personality": "IDS",
                            "request-body-limit": "100kb",
                            "response-body-limit": "100kb",
                        }
                    },
                },
            }
        },
    }
    return "%YAML 1.1\n---\n" + yaml.safe_dump(settings, sort_keys=False)
