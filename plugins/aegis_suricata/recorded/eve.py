"""Read Suricata's eve.json into an index of its alerts."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aegis_core import AegisError
from aegis_core.capture import to_words
from aegis_suricata.matches import ALERTS_AT_ONCE
from aegis_suricata.rules.meaning import label_of
from aegis_suricata.running.placing import Alert, flows_of, is_about_nothing, microseconds

SLACK = 1000  # microseconds by which two recordings of one packet may differ

_LONGEST_LINE = 16 << 20
_COLUMNS = ["offset", "number", "hosts", "time", "earliest", "flow", "side"]
_Port = Annotated[int, Field(ge=0, le=65535)]


class _Part(BaseModel):
    """The fields that Aegis reads, so that a damaged one is named with its line."""

    model_config = ConfigDict(strict=True, defer_build=True)


class _Ends(_Part):
    src_ip: str = "::"
    dest_ip: str = "::"
    src_port: _Port = 0  # ICMP has none
    dest_port: _Port = 0
    proto: str = ""
    pcap_cnt: int = Field(default=0, ge=0, lt=1 << 63)


class _Signature(_Part):
    signature_id: int
    signature: str = ""
    category: str = ""
    severity: int = 3
    metadata: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    source: dict[str, Any] = {}


class _Flow(_Part):
    start: str | None = None


class _Alert(_Ends):
    timestamp: str
    alert: _Signature
    pkt_src: str = ""
    direction: str = ""
    flow: _Flow = Field(default_factory=_Flow)
    tunnel: _Ends | None = None  # one that Suricata opened itself


class EveLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.labels: set[str] = set()
        self.cut = False  # it ends in the middle of a line, as it may while Suricata runs
        if not path.is_file():
            raise AegisError(f"{path}: no such file; give Suricata's eve.json")
        alerts, tables = self._read(), [pd.DataFrame(columns=_COLUMNS, dtype="int64")]
        try:
            while chunk := list(islice(alerts, ALERTS_AT_ONCE)):
                flows = flows_of([ends for _, ends in chunk], tagged=False)
                table = pd.DataFrame([keys for keys, _ in chunk], columns=_COLUMNS[:-2])
                tables.append(table.assign(flow=flows["flow"], side=flows["side"].astype("int64")))
        except OSError as error:
            raise AegisError(f"{path}: {error.strerror}") from None
        self.index = pd.concat(tables, ignore_index=True)

    def _read(self) -> Iterator[tuple[list[int], Alert]]:
        with self.path.open("rb") as file:
            offset = 0
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
                try:
                    if line.strip() and (alert := _as_alert(event := decode(line))):
                        self.labels.add(meaning(event)[0])
                        yield _keys(offset, alert)
                except (ValueError, RecursionError) as error:
                    self.cut = number > 1 and line[-1:] not in b"}\n" and not file.peek(1)
                    if not self.cut:
                        raise AegisError(f"{self.path}:{number}: {_explain(error)}") from None
                offset += len(line)


def decode(line: bytes) -> Any:
    return json.loads(line.decode("utf-8-sig", "replace"))


def meaning(alert: Alert) -> tuple[str, str | None]:
    """Its label and its FiGHT technique."""
    details = alert["alert"]
    metadata = {key: values[-1] for key, values in details.get("metadata", {}).items()}
    severity = details.get("severity", 3)
    priority = severity if severity > 2 else None  # 1 and 2 may be only the class type's own
    kind, message = details.get("category", ""), details.get("signature", "")
    return label_of(metadata, kind, priority, message), metadata.get("fight")


def _as_alert(event: Any) -> _Alert | None:
    if not (isinstance(event, dict) and "event_type" in event):
        raise ValueError("it has no event_type")
    ours = event.get("aegis")  # Aegis's own eve.json also has its incidents as alerts
    if event["event_type"] != "alert" or (isinstance(ours, dict) and "view" not in ours):
        return None
    alert = _Alert.model_validate(event)
    return None if is_about_nothing(event) else alert


def _keys(offset: int, alert: _Alert) -> tuple[list[int], Alert]:
    ends = alert.tunnel or alert
    first, second, third, fourth = *to_words(ends.src_ip), *to_words(ends.dest_ip)
    time = earliest = microseconds(alert.timestamp)
    if alert.pkt_src.startswith("stream") and alert.flow.start:
        earliest = microseconds(alert.flow.start)
    number, hosts = alert.pcap_cnt or ends.pcap_cnt, first ^ second ^ third ^ fourth
    told = {name: getattr(ends, name) for name in _Ends.model_fields}
    return [offset, number, hosts, time, earliest - SLACK], {**told, "timestamp": alert.timestamp}


def _explain(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    return f"not one event of Suricata's EVE JSON, in UTF-8 and not compressed ({error})"
