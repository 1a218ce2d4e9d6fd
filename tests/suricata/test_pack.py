"""The shipped rules do what their examples say, and are quiet on benign traffic."""

import pytest
import yaml
from scapy.layers.inet import IP, TCP, UDP

from aegis_core import shipped
from aegis_suricata.rules import read_rules
from support.places import public
from support.signatures import run_rules
from support.traffic import GATEWAY, tunnel, write_ip

EXAMPLES = yaml.safe_load((shipped("rules") / "aegis-gtp/examples.yaml").read_text())
CASES = [
    (sid, kind, name) for sid in EXAMPLES for kind in EXAMPLES[sid] for name in EXAMPLES[sid][kind]
]


def build(example, sender):
    header = IP(src=sender, dst=GATEWAY)
    if "tcp" in example:
        packet = header / TCP(sport=40000, dport=80, flags=example["tcp"])
    else:
        source, target = example.get("ports", (2152, 2152))
        packet = header / UDP(sport=source, dport=target) / bytes.fromhex(example["udp"])
    if size := example.get("fragment"):
        piece = bytes(packet)[20:].ljust(size, b"\0")[:size]
        packet = IP(src=sender, dst=GATEWAY, proto=17, flags="MF") / piece
    return bytes(tunnel(packet) if example.get("tunnelled") else packet)


@pytest.fixture(scope="module")
def fired(tmp_path_factory):
    """Pairs of a case and a sid that fired on it. Each case has its own sender and hour."""
    folder = tmp_path_factory.mktemp("examples")
    packets, times, owners = [], [], []
    for number, case in enumerate(CASES):
        example = EXAMPLES[case[0]][case[1]][case[2]]
        count, span = example.get("repeat", 1), int(example.get("seconds", 0) * 10**9)
        packets += [build(example, f"10.1.0.{number + 1}")] * count
        times += [number * 3600 * 10**9 + span * step // count for step in range(count)]
        owners += [case] * count
    capture = write_ip(folder / "examples.pcap", packets, times)
    alerts, result = run_rules(capture, "aegis-gtp", folder / "out")
    assert not result.summary["warnings"]
    return {(owners[alert["pcap_cnt"] - 1], alert["alert"]["signature_id"]) for alert in alerts}


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case)))
def test_example(fired, case):
    sid, kind, _ = case
    assert ((case, sid) in fired) == (kind == "match")


def test_every_rule_has_examples_of_both_kinds():
    assert {sid for _, sid in read_rules(["aegis-gtp"]).rules} == set(EXAMPLES)
    assert all(kinds["match"] and kinds["quiet"] for kinds in EXAMPLES.values())


@pytest.mark.parametrize("folder", public("captures/benign"))
def test_the_pack_is_quiet_on_benign_captures(folder, tmp_path):
    alerts, result = run_rules(folder, "aegis-gtp", tmp_path / "out")
    assert len(result.summary["captures"]) == len(list(folder.iterdir()))
    assert {(alert["aegis"]["capture"], alert["alert"]["signature"]) for alert in alerts} == set()
