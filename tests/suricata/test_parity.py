"""Aegis gives the alerts that bare Suricata gives, whether or not the traffic is in a tunnel."""

import json
import subprocess
from collections import Counter

import pytest
from scapy.utils import RawPcapReader

from support.places import public
from support.signatures import run_rules
from support.traffic import tunnel, write_ip

LINK_HEADERS = {0: 4, 1: 14, 113: 16}
# One TCP segment. Followed in midstream, its content is matched later than its flowbits are read.
NO_HANDSHAKE = "detect-flowbits"


def bare_alerts(capture, rules, folder, *settings):
    folder.mkdir()
    command = ["suricata", "-r", capture, "-S", rules, "-l", folder, "-k", "none"]
    # No socket and one thread: neither changes what matches.
    command += ["--set", "unix-command.enabled=no", "--runmode", "single", *settings]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    events = map(json.loads, (folder / "eve.json").read_text().splitlines())
    return [event for event in events if event["event_type"] == "alert"]


def wrap(capture, path):
    """Frame for frame, with a tunnel for each direction. What is not IP becomes an empty G-PDU."""
    packets, times, first = [], [], None
    with RawPcapReader(str(capture)) as reader:
        for frame, about in reader:
            at = LINK_HEADERS[reader.linktype]
            at += 4 * (frame[at - 2 : at] == b"\x81\x00")
            inner = frame[at:] if frame[at] >> 4 in (4, 6) else b""
            source = inner[12:16] if frame[at] >> 4 == 4 else inner[8:24]
            first = first or source
            ends = ("192.0.2.1", "192.0.2.2")[:: 1 if source == first else -1]
            packets.append(tunnel(inner, 1 + (source != first), *ends))
            times.append(about.sec * 10**9 + about.usec * 1000)
    return write_ip(path, packets, [time - min(times) for time in times])


def by_sid(alerts):
    return Counter(alert["alert"]["signature_id"] for alert in alerts)


def by_frame(alerts):
    return Counter((a["alert"]["signature_id"], a["pcap_cnt"]) for a in alerts if "pcap_cnt" in a)


@pytest.mark.parametrize("case", public("suricata-verify/*/"))
def test_alerts_are_those_of_bare_suricata(case, tmp_path):
    (plain,), (rules,) = case.glob("*.pcap"), case.glob("*.rules")
    expected = bare_alerts(plain, rules, tmp_path / "bare")
    assert expected
    options = {"midstream": False} if case.name == NO_HANDSHAKE else {}

    for view, capture in ("outer", plain), ("inner", wrap(plain, tmp_path / "wrapped.pcap")):
        alerts, _ = run_rules(capture, rules, tmp_path / view, **options)
        assert by_sid(alerts) == by_sid(expected), view
        assert by_frame(alerts) >= by_frame(expected), view
        assert {alert["aegis"]["view"] for alert in alerts} == {view}


@pytest.mark.parametrize("case", public(f"suricata-verify/{NO_HANDSHAKE}"))
def test_midstream_raises_no_alert_in_a_direction_without_packets(case, tmp_path):
    plain, rules = case / "input.pcap", case / "test.rules"
    bare = bare_alerts(plain, rules, tmp_path / "bare", "--set", "stream.midstream=true")
    real = [alert for alert in bare if alert["direction"] == "to_server"]
    assert real  # Suricata 7 adds others, and 8 does not
    for capture in plain, wrap(plain, tmp_path / "wrapped.pcap"):
        assert by_sid(run_rules(capture, rules, tmp_path / "out")[0]) == by_sid(real)
