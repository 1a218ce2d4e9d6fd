"""Argus's columns: worked out on paper, and beside the real program's."""

from math import nan

import pandas as pd
import pytest
from scapy.layers.inet import ICMP, IP, UDP, fragment
from scapy.layers.l2 import Dot1Q

import aegis_core
from aegis_flows.argus.names import MEASURES
from simulator import simulate
from support.places import public
from support.traffic import PHONE, SERVER, datagram
from workshop.argus import agreement, paired, untunnel


def test_a_connection_in_two_intervals(meter, talk, expect):
    packets = talk(">S <SA >A >PA100! <A <FA >FA <A")
    packets[0]["TCP"].options = [("MSS", 1400), ("NOP", None), ("WScale", 2)]
    for packet in packets:
        packet.ttl, packet.tos = (63, 184) if packet.src == PHONE else (117, 0)
    times = [0, 0.02, 0.05, 1, 1.5, 2, 6, 6.5, 7]
    first, second = meter("argus", packets, times).to_dict("records")
    values = {
        **{"Dur": 2, "Proto": "tcp", "Cause": "Start", "State": "CON"},
        **{"sTos": 184, "sDSb": "ef", "dDSb": "cs0", "sHops": 1, "dHops": 11, "sVid": nan},
        **{"SrcPkts": 4, "DstPkts": 2, "SrcBytes": 62 + 54 + 2 * 154, "DstBytes": 108},
        **{"sMeanPktSz": 106, "SrcLoad": 8 * (424 - 106) / 2, "Rate": 2.5, "DstRate": 0.5},
        **{"SrcLoss": 1, "DstLoss": 0, "pLoss": 100 / 7, "SrcGap": 0},
        **{"SrcWin": 4 * 1004, "DstWin": 1005, "SrcTCPBase": 1000, "DstTCPBase": 5000},
        **{"SynAck": 0.02, "AckDat": 0.03, "TcpRtt": 0.05},
    }
    expect(first, values)
    later = {"Dur": 0.5, "Cause": "Status", "State": "FIN", "TotPkts": 3, "Loss": 0, "TcpRtt": 0.05}
    expect(second, later)


def test_bytes_that_the_tap_missed_are_a_gap(meter, talk):
    packets = talk(">S <SA >A >A100 >A70 >A100")
    del packets[4]
    assert meter("argus", packets)["SrcGap"].tolist() == [70]


def test_a_silent_connection_is_forgotten(meter):
    table = meter("argus", [datagram()] * 3, [0, 34, 70])
    assert table["Cause"].tolist() == ["Start", "Status", "Start"]
    assert table["State"].tolist() == ["INT", "REQ", "INT"]


def test_a_probe_has_blanks(meter, expect):
    [row] = meter("argus", [datagram(b"")]).to_dict("records")
    blank = ("dTos", "dDSb", "dTtl", "dHops", "SrcGap", "SrcWin", "SrcTCPBase")
    expect(row, {"State": "INT", "TotBytes": 42, "Rate": 0} | dict.fromkeys(blank, nan))


def test_the_real_argus_agrees_on_a_scripted_scene(write, talk):
    def there(payload):
        return IP(src=PHONE, dst=SERVER) / payload

    def back(payload):
        return IP(src=SERVER, dst=PHONE) / payload

    def dns(way, number, size=20):
        ports = (5353, 53) if way is there else (53, 5353)
        return way(UDP(sport=ports[0], dport=ports[1]) / bytes([number] * size))

    tcp = talk(">S <SA >A >PA100 <A <PA900 >A <A >FA <A <RA >S <RA")
    tcp_times = [0, 0.01, 0.03, 0.04, 0.05, 6, 6.1, 6.2, 12, 12.1, 12.2, 20, 20.1]
    others = [
        *((time, datagram()) for time in (0.5, 2.5, 7.5, 30.5)),
        *((1 + n, there(ICMP(id=7, seq=n))) for n in range(3)),
        *((1.01 + n, back(ICMP(type=0, id=7, seq=n))) for n in range(2)),
        (4.2, there(ICMP(type=13))),
        (4.3, IP(src="192.0.2.8", dst=PHONE) / ICMP(type=3, code=3) / datagram(dst="192.0.2.8")),
        *((8 + n / 10, dns(way, 1 + n // 2)) for n, way in enumerate((there, back) * 2)),
        (9, Dot1Q(vlan=610) / datagram(dst="192.0.2.9")),
    ]
    scene = sorted([*zip(tcp_times, tcp, strict=True), *others], key=lambda each: each[0])
    pairs = paired(write([p for _, p in scene], [t for t, _ in scene], tunnelled=False))
    agrees = agreement(pairs)
    assert len(agrees) == len(pairs) == 15
    assert agrees.columns[~agrees.all()].tolist() == []


def test_a_fragmented_answer_stays_with_its_request(meter):
    ping = IP(src=PHONE, dst=SERVER) / ICMP(id=7, seq=1)
    answer = IP(src=SERVER, dst=PHONE) / ICMP(type=0, id=7, seq=1) / bytes(2000)
    table = meter("argus", [ping, *fragment(answer, 1400)])
    assert table[["SrcPkts", "DstPkts"]].to_numpy().tolist() == [[1, 2]]


def test_the_real_argus_agrees_on_simulated_subscribers(tmp_path):
    simulate(tmp_path / "core.pcap", 5, subscribers=10, seconds=40, loss=0)
    pairs = paired(untunnel(tmp_path / "core.pcap", tmp_path / "plain.pcap"))
    agrees = agreement(pairs)
    assert len(agrees) > max(200, 0.97 * len(pairs))
    assert agrees.mean().min() > 0.95


@pytest.mark.parametrize("path", public("captures/attacks/pyflowmeter_slowloris.pcap"))
def test_the_real_argus_agrees_on_a_real_attack(path):
    pairs = paired(path)
    agrees = agreement(pairs)
    assert len(agrees) == len(pairs) > 1000
    assert agrees.all(axis=None)


@pytest.mark.parametrize("path", public("flows/5G_NIDD*"))
def test_the_columns_and_their_words_are_those_of_5g_nidd(path, capture):
    published = pd.read_csv(path).drop(columns=["Unnamed: 0", "Seq", "Offset", "Attack_Type"])
    assert tuple(published) == MEASURES
    ours = aegis_core.features(capture, "argus")
    for name in ("Proto", "sDSb", "dDSb", "State"):
        assert set(published[name].dropna()) <= set(ours[name].cat.categories)
