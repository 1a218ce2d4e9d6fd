"""Third-party captures, read from ../shared beside the repository."""

import csv

import numpy as np
import pytest

from support.places import PUBLIC
from support.scene import judge
from workshop.injection import KINDS, inject
from workshop.tshark import matching
from workshop.wrapping import wrap_amid_benign

CAPTURES = PUBLIC / "captures"
pytestmark = pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"{PUBLIC} is absent")

UNTUNNELLED = {
    "5gattacks_d2_capture2_nmap-port-service.pcap": "scan",
    "pcaphunt_hs-icmpScan.pcap": "scan",
    "pcaphunt_ps-tcp_syn.pcap": "scan",
    "pcaphunt_ps-udp.pcap": "scan",
    "pyflowmeter_slowloris.pcap": "slow_dos",
    "stopddos_amp.UDP.isakmp.pcap": "flood",
    "stopddos_pkt.TCP.DOMINATE.syn.ecn.cwr.pcapng": "flood",
}
# The forged deletions and modifications are left out: they come from the real SMF's address.
IN_THE_CORE = (
    "saids_attack_flood.pcap",
    "saids_attack_invalid_teid.pcap",
    "5gattacks_d2_capture_2_pfcp-DoS.pcap",
)
HOSTS = ("open5gs_srsenb.pcapng", "open5gs_ipsec_reg.pcapng", "open5gs_volte.pcapng")


def judge_attack(name):
    with (CAPTURES / "MANIFEST.tsv").open() as file:
        rows = {row["file"]: row for row in csv.DictReader(file, delimiter="\t")}
    row, path = rows[f"attacks/{name}"], CAPTURES / "attacks" / name
    frames = np.arange(1, int(row["packets"]) + 1)
    return judge(path, np.isin(frames, matching(path, row["attack_filter"])))


def test_benign_captures_are_quiet():
    outcomes = [judge(path) for path in sorted((CAPTURES / "benign").iterdir())]
    raised = [(each.path.name, i["evidence"]) for each in outcomes for i in each.incidents]
    labels = np.concatenate([each.labels for each in outcomes])
    assert len(raised) <= 2, raised
    assert (labels == "benign").mean() >= 0.999, raised


@pytest.mark.parametrize("name", IN_THE_CORE)
def test_attack_on_the_core_is_found(name):
    outcome = judge_attack(name)
    flagged = ~np.isin(outcome.labels, ["benign", "unknown"])
    assert flagged[outcome.truth].mean() >= 0.95
    assert flagged[~outcome.truth].mean() <= 0.01


@pytest.mark.parametrize("name", UNTUNNELLED)
def test_attack_is_found_as_it_is_and_in_a_tunnel(name, tmp_path):
    bare, path = judge_attack(name), tmp_path / "wrapped.pcap"
    seed = list(UNTUNNELLED).index(name)
    wrapped = judge(path, wrap_amid_benign(bare.path, bare.truth, path, seed, subscribers=3))
    assert wrapped.truth.sum() == bare.truth.sum()
    recall = [float((o.labels[o.truth] == UNTUNNELLED[name]).mean()) for o in (bare, wrapped)]
    assert min(recall) >= 0.95, recall


@pytest.mark.parametrize("kind", KINDS)
def test_kind_written_into_real_captures(kind, tmp_path):
    hosted = 0
    for seed, name in enumerate(HOSTS):
        path = tmp_path / name
        if injected := inject(CAPTURES / "benign" / name, kind, path, seed):
            hosted += 1
            outcome = judge(path)
            assert (outcome.labels[injected.attack] == KINDS[kind]).mean() >= 0.99, name
            assert outcome.named == [(KINDS[kind], injected.source)], name
            assert set(outcome.labels[~injected.attack]) <= {"benign", "unknown"}, name
    assert hosted
