"""Each alert leads back to one frame, its tunnel and its view."""

import pytest
from scapy.layers.inet import IP, UDP, fragment

from aegis_suricata.running.program import Program
from support.signatures import run_rules
from support.traffic import (
    GATEWAY,
    PHONE,
    RADIO,
    SERVER,
    conversation,
    datagram,
    through_n3,
    tunnel,
    write_ip,
)

NEEDLE = 'alert ip any any -> any any (content:"needle"; sid:1;)'
IN_STREAM = 'alert tcp any any -> any any (flow:established,only_stream; content:"needle"; sid:1;)'
LONG = b"x" * 1000 + b"needle"


@pytest.fixture
def alerts(tmp_path):
    def run(packets, *rules, **options):
        (tmp_path / "test.rules").write_text("\n".join(rules))
        capture = write_ip(tmp_path / "test.pcap", packets)
        found, result = run_rules(capture, tmp_path / "test.rules", tmp_path / "out", **options)
        assert not result.summary["experts"]["signatures"]["rules_rejected"]
        accused = result.verdicts.query("label != 'benign'")["packet"]
        assert {alert["pcap_cnt"] for alert in found} <= set(accused)
        return found

    return run


def places(alerts):
    return [(alert["pcap_cnt"], alert["aegis"]["view"]) for alert in alerts]


def sids(alerts):
    return [(alert["pcap_cnt"], alert["alert"]["signature_id"]) for alert in alerts]


def on_n3(packets, teid=1):
    return [through_n3(packet, packet.dst == SERVER, teid) for packet in packets]


def test_a_packet_alerts_once_in_its_own_view(alerts):
    packets = [
        tunnel(datagram()),
        b"\0 not IP, so Suricata never counts it",
        tunnel(datagram(b"needle"), 77),
        datagram(b"needle", "10.9.9.9"),
    ]
    inner, outer = found = alerts(packets, NEEDLE)
    assert places(found) == [(3, "inner"), (4, "outer")]
    assert inner["aegis"]["tunnel"] == {"sender": RADIO, "receiver": GATEWAY, "teid": 77}
    assert (inner["src_ip"], inner["dest_ip"]) == (PHONE, SERVER)
    assert "vlan" not in inner
    assert "tunnel" not in outer["aegis"]


def test_a_rule_about_the_gtp_port_sees_the_carrier(alerts):
    rule = 'alert udp any any -> any 2152 (content:"|30|"; depth:1; sid:1;)'
    echo = tunnel(b"")
    found = alerts([tunnel(datagram()), echo], rule)
    assert places(found) == [(1, "outer"), (2, "outer")]
    assert found[0]["src_ip"] == RADIO


def test_a_rule_that_fits_both_views_of_a_frame_alerts_once(alerts):
    inner = IP(src=PHONE, dst=SERVER) / UDP(sport=40000, dport=2152) / b"needle"
    rule = 'alert udp any any -> any 2152 (content:"needle"; sid:1;)'
    assert places(alerts([tunnel(inner)], rule)) == [(1, "inner")]


@pytest.mark.parametrize(("view", "frames"), [("inner", [1]), ("outer", [1, 2])])
def test_a_rule_may_choose_its_view(alerts, view, frames):
    rule = NEEDLE.replace("sid", f"metadata:aegis_view {view}; sid")
    found = alerts([tunnel(datagram(b"needle")), datagram(b"needle", "10.9.9.9")], rule)
    assert places(found) == [(frame, view) for frame in frames]


@pytest.mark.parametrize(
    ("packets", "view"),
    [
        (fragment(datagram(LONG), 400), "outer"),
        ([tunnel(piece) for piece in fragment(datagram(LONG), 400)], "inner"),
        (fragment(tunnel(datagram(LONG)), 400), "inner"),
        (fragment(tunnel(datagram(LONG)), 400)[::-1], "inner"),
    ],
    ids=["plain", "inner", "outer", "outer-reversed"],
)
def test_a_fragmented_datagram_alerts_on_the_frame_that_completes_it(alerts, packets, view):
    rule = 'alert udp any any -> any any (content:"xxx"; content:"needle"; distance:900; sid:1;)'
    assert places(alerts([datagram(), *packets, datagram()], rule)) == [(4, view)]


def test_an_alert_on_a_stream_falls_on_its_own_flow(alerts):
    talk = conversation([b"a nee", b"dle b"])
    closing = talk[-2].copy()
    closing["TCP"].remove_payload()
    closing["TCP"].seq += 5
    closing["TCP"].flags = "FA"
    packets = [*on_n3([*talk, closing]), tunnel(datagram(), 9)]
    assert places(alerts(packets, IN_STREAM)) == [(8, "inner")]


def test_an_alert_at_the_end_of_a_flow_falls_on_its_last_frame(alerts):
    talk = on_n3(conversation([b"a nee", b"dle b"]))
    (alert,) = alerts([tunnel(datagram(), 9), *talk, tunnel(datagram(id=2), 9)], IN_STREAM)
    assert "timeout" in alert["pkt_src"]
    assert places([alert]) == [(1 + len(talk), "inner")]


def test_a_session_that_began_before_the_capture_is_reassembled(alerts):
    assert len(alerts(on_n3(conversation([b"a nee", b"dle b"])[3:]), IN_STREAM)) == 1


def test_two_subscribers_with_one_address_do_not_share_a_stream(alerts):
    def interleaved(one, other):
        first = on_n3(conversation(one), 1)
        second = on_n3(conversation(other, first=900_000_000), 2)
        return [packet for pair in zip(first, second, strict=True) for packet in pair]

    found = alerts(interleaved([b"a nee", b"dle b"], [b"a nee", b"dle c"]), IN_STREAM)
    assert [alert["aegis"]["tunnel"]["teid"] % 100 for alert in found] == [1, 2]
    assert not alerts(interleaved([b"a nee", b"xxx b"], [b"a xxx", b"dle b"]), IN_STREAM)


HOME_RULES = (
    'alert udp $HOME_NET any -> $EXTERNAL_NET any (content:"needle"; sid:1;)',
    'alert udp $EXTERNAL_NET any -> $HOME_NET any (content:"needle"; sid:2;)',
)


def test_home_net_holds_a_subscriber_with_a_public_address(alerts):
    phone = "203.0.113.9"
    packets = [
        through_n3(datagram(b"needle up", phone, SERVER), True),
        through_n3(datagram(b"needle down", SERVER, phone), False),
        datagram(b"needle between strangers", "203.0.113.200", "198.51.100.200"),
    ]
    assert sids(alerts(packets, *HOME_RULES)) == [(1, 1), (2, 2)]


@pytest.mark.skipif(Program.find().version < "8", reason="Suricata 7 has no such rules")
def test_home_net_in_a_rule_on_both_request_and_response(alerts):
    talk = conversation([b"GET /a HTTP/1.1\r\nHost: b\r\n\r\n"])
    answer = talk[-1] / b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
    last = talk[2].copy()
    last.seq, last.ack = answer.ack, answer.seq + len(answer["TCP"].payload)
    both = 'http.uri; content:"/a"; http.stat_code; content:"200";'
    found = alerts(
        on_n3([*talk, answer, last]),
        f"alert http $HOME_NET any => $EXTERNAL_NET any ({both} sid:1;)",
        f"alert http $EXTERNAL_NET any => $HOME_NET any ({both} sid:2;)",
    )
    assert [sid for _, sid in sids(found)] == [1]


def test_home_net_takes_the_listed_networks(alerts):
    packets = [datagram(b"needle")]
    assert sids(alerts(packets, *HOME_RULES)) == [(1, 1)]
    assert sids(alerts(packets, *HOME_RULES, home_net=["198.51.100.0/24"])) == [(1, 2)]
    assert not alerts(packets, *HOME_RULES, home_net=[])
