"""Ordinary traffic that resembles an attack."""

import struct
from dataclasses import replace

import pytest

from support.scene import CLIENT, CORE, OTHER_RADIO, RADIO, SERVER, WEB, every_dialect
from workshop.packets import carried, error_indication, fragment, gtpu, ip, patched, udp

gtp_c = pytest.mark.parametrize("dialect", ["gtpv1", "gtpv2"])
with_and_without_signalling = pytest.mark.parametrize("signalled", [True, False])


def test_path_messages_use_teid_zero(scene):
    scene.residents()
    for n in range(12):
        for kind, ends, body in ((1, (RADIO, CORE), b""), (2, (CORE, RADIO), b"\x0e\0")):
            head = struct.pack("!BBHIHH", 0x32, kind, 4 + len(body), 0, n, 0)
            scene.add(5 * n + kind / 100, carried(*ends, head + body))
    scene.judge().assert_quiet()


@every_dialect
def test_teid_zero_that_was_signalled(scene):
    scene.talk(scene.attach(downlink=0), 1, 30)
    scene.judge().assert_quiet()


@every_dialect
def test_tunnels_older_than_the_capture_with_consecutive_teids(scene):
    scene.residents()
    for n in range(200):
        scene.talk(scene.session(uplink=1000 + n, downlink=5000 + n), 5 + n / 50, 6 + n / 50)
    scene.judge().assert_quiet()


@every_dialect
def test_packets_in_flight_at_release(scene):
    s = scene.attach()
    scene.talk(s, 1, 10.4, rate=20)
    scene.release(10, s)
    scene.add(10.2, carried(CORE, RADIO, error_indication(s.uplink, CORE)))
    scene.judge().assert_quiet()


@every_dialect
def test_refused_deletion_leaves_the_tunnel_live(scene):
    s, *_ = scene.residents(seconds=90)
    d = scene.d
    busy = {"gtpv1": b"\x01\xcc", "gtpv2": b"\x02\0\x02\0\x48\0", "pfcp": b"\0\x13\0\x01\x4d"}
    scene.exchange(5, s, d.DELETE, response=busy[d.name])
    scene.judge().assert_quiet()


@every_dialect
def test_one_error_indication_for_a_live_tunnel_during_handover(scene):
    s = scene.attach()
    scene.talk(s, 1, 10)
    scene.add(9.99, carried(RADIO, CORE, error_indication(s.downlink, RADIO)))
    scene.add(10.05, carried(CORE, OTHER_RADIO, error_indication(s.uplink, CORE)))
    scene.talk(scene.hand_over(10, s), 10.01, 60)
    scene.judge().assert_quiet()


def test_handover_in_a_capture_without_signalling(scene):
    s = scene.session()
    scene.talk(s, 1, 20)
    scene.add(20, carried(CORE, RADIO, gtpu(s.downlink, b"", kind=254)))
    scene.talk(replace(s, radio=OTHER_RADIO, downlink=99), 20.1, 40)
    scene.judge().assert_quiet()


def test_uplink_without_the_pdu_session_container(scene):
    s = scene.attach()
    for n in range(40):
        scene.add(1 + n, carried(RADIO, CORE, gtpu(s.uplink, scene.datagram(s.ue))))
        scene.down(1.02 + n, s, udp(WEB, s.ue, 443, 50000, scene.dice.randbytes(500)))
    scene.judge().assert_quiet()
    table = scene.table()[2:]
    assert table["uplink"].tolist() == [True, False] * 40
    assert set(table["subscriber"]) == {s.ue}


@pytest.mark.parametrize("dialect", ["gtpv2"])
@pytest.mark.parametrize("s5_address", [CORE, "10.2.0.2"])
def test_several_fteids_in_one_bearer_context(scene, s5_address):
    """S11 names the PGW's end of S5-U, but not the address that the SGW sends to it from."""
    d, s = scene.d, scene.session()
    hop = replace(s, radio=s5_address, core="10.4.0.1", uplink=4242)
    tunnels = d.fteid(5, hop.uplink, hop.core, 2) + d.fteid(1, s.uplink, s.core)
    response = d.cause() + d.fteid(11, s.server_id, SERVER) + d.address(s.ue)
    scene.exchange(0, s, d.CREATE, response=response + d.bearer(d.cause() + tunnels))
    for n in range(20):
        inner = scene.datagram(s.ue)
        scene.up(1 + n, s, inner)
        scene.up(1.001 + n, hop, inner)
    scene.judge().assert_quiet()
    assert scene.table()["imsi"][2:].tolist() == [s.imsi] * 40


@pytest.mark.parametrize("dialect", ["gtpv2"])
@pytest.mark.parametrize("interface", [20, 28])
def test_forwarding_tunnels(scene, interface):
    """Type 20 ends at the target eNodeB and type 28 at the SGW; both forward uplink data."""
    d, s = scene.d, scene.attach()
    scene.talk(s, 1, 10)
    target = d.fteid(19, 7001, OTHER_RADIO) + d.fteid(20, 7002, OTHER_RADIO, 4)
    gateway = d.cause() + d.fteid(23, 8001, CORE) + d.fteid(28, 8002, CORE, 4)
    scene.add(
        10, udp(CLIENT, SERVER, 2123, 2123, d.message(166, s.server_id, 70, d.bearer(target)))
    )
    response = d.message(167, s.client_id, 70, d.cause() + d.bearer(gateway))
    scene.add(10.002, udp(SERVER, CLIENT, 2123, 2123, response))
    ends, teid = ((CORE, OTHER_RADIO), 7001) if interface == 20 else ((RADIO, CORE), 8001)
    for n in range(30):
        down = udp(f"93.184.216.{34 + n % 3}", s.ue, 443, 50000, scene.dice.randbytes(500))
        scene.add(10.01 + n / 100, carried(*ends, gtpu(teid, down)))
        scene.add(10.015 + n / 100, carried(*ends, gtpu(teid + 1, scene.datagram(s.ue))))
    scene.talk(scene.hand_over(10.5, s), 10.6, 30)
    scene.judge().assert_quiet()


@every_dialect
def test_static_address_is_known_and_guarded(scene):
    s = scene.attach(ue="172.20.1.9", static=True)
    scene.up(0.5, s, scene.datagram("172.20.1.10"), "spoofing")
    scene.talk(s, 1, 30)
    scene.judge().assert_found(("spoofing", s.ue))


@every_dialect
@pytest.mark.parametrize(
    ("source", "label"),
    [("2001:db8:1:2:a:b:c:d", "benign"), ("fe80::1", "benign"), ("2001:db8:1:3::1", "spoofing")],
)
def test_ipv6_sources(scene, source, label):
    s = scene.attach(ue="2001:db8:1:2::1")
    scene.talk(s, 1, 30)
    for n in range(10):
        target = "ff02::2" if source == "fe80::1" else None
        scene.up(10.1 + n, s, scene.datagram(source, target), label)
    outcome = scene.judge()
    assert outcome.labels.tolist() == outcome.truth.tolist()
    assert len(outcome.incidents) == (label != "benign")
    assert all(source.startswith("2001:db8:1:2:") for _, source in outcome.named)


@every_dialect
def test_rejection_carrying_identifier_zero(scene):
    scene.residents()
    forgotten = scene.session()
    scene.add(10, scene.d.ask(forgotten, scene.d.DELETE, 500))
    scene.add(10.002, scene.d.reject(forgotten, scene.d.DELETE, 500))
    refused = scene.session(client_id=0)
    scene.add(11, scene.d.ask(replace(refused, client_id=9), scene.d.CREATE, 501))
    scene.add(11.002, scene.d.reject(refused, scene.d.CREATE, 501))
    scene.judge().assert_quiet()


@with_and_without_signalling
def test_one_tunnel_from_fifty_source_ports(scene, signalled):
    s, *_ = scene.residents(signalled=signalled)
    for n in range(200):
        scene.up(5 + n / 10, s, scene.datagram(s.ue), port=40000 + n % 50)
    scene.judge().assert_quiet()


@with_and_without_signalling
@pytest.mark.parametrize("again", ["second_hop", "after_nat"])
def test_scan_seen_twice_is_one_incident(scene, again, signalled):
    s, *_ = scene.residents(signalled=signalled)
    expected = scene.scan(s)
    for _, time, packet, label in list(scene.rows):
        if packet[12:20] == bytes([10, 3, 0, 1, 10, 2, 0, 1]):
            inner = patched(packet[44:], 8, b"\x3f")
            if again == "second_hop":
                copy = carried(CORE, "10.4.0.1", gtpu(9000 + inner[15], inner, 1))
            else:
                copy = patched(inner, 12, bytes([198, 51, 100, 1]))
                copy = copy[:20] + (20000 + inner[15]).to_bytes(2) + copy[22:]
            scene.add(time + 2e-4, copy, label)
    scene.judge().assert_found(expected)


def test_inner_traffic_on_gtp_ports_that_is_not_gtp(scene):
    s, *_ = scene.residents()
    query = bytes.fromhex("01000001000000000000") + b"\x07example\x03org\0\0\x01\0\x01"
    for n, port in enumerate((2152, 2123, 8805)):
        scene.up(10 + n, s, udp(s.ue, "8.8.8.8", port, 53, b"\x30\xff" + query))
        scene.down(10.1 + n, s, udp("8.8.8.8", s.ue, 53, port, b"\x30\xff\x81\x83" + query[2:]))
    scene.judge().assert_quiet()


def test_unusual_but_legal_gtp_u(scene):
    s, *_ = scene.residents()
    unknown_extension = bytes([0, 0, 0, 0x20, 1, 5, 0, 0x85, 1, 0x10, 9, 0])
    unread_next_type = bytes([0, 7, 0, 0x85])
    for n, (flags, options) in enumerate(((0x34, unknown_extension), (0x32, unread_next_type))):
        body = options + scene.datagram(s.ue)
        head = struct.pack("!BBHI", flags, 255, len(body), s.uplink)
        scene.add(10 + n, carried(RADIO, CORE, head + body))
    scene.up(13, s, b"")
    ethernet_session = scene.session()
    for n in range(20):
        arp = bytes.fromhex("ffffffffffff4200000000010806") + bytes(28)
        scene.up(14 + n, ethernet_session, arp)
    scene.judge().assert_quiet()


@pytest.mark.parametrize("layer", ["inner", "outer"])
@pytest.mark.parametrize("trouble", ["none", "reversed", "duplicated", "some_lost"])
def test_ordinary_fragmentation(scene, layer, trouble):
    s, *_ = scene.residents()
    for n in range(100):
        whole = scene.datagram(s.ue, size=1460 if layer == "outer" else 1480)
        whole = carried(RADIO, CORE, gtpu(s.uplink, whole, 1)) if layer == "outer" else whole
        first, last = fragment(whole, 0, 1480), fragment(whole, 1480)
        pieces = {
            "none": [first, last],
            "reversed": [last, first],
            "duplicated": [first, first, last],
            "some_lost": [first, last] if n % 10 else [first],
        }[trouble]
        for k, piece in enumerate(pieces):
            time = 5 + n / 5 + k * 1e-4
            scene.add(time, piece) if layer == "outer" else scene.up(time, s, piece)
    scene.judge().assert_quiet()


def test_vpn_inside_a_tunnel_is_inspected(scene):
    s, *_ = scene.residents()
    for n in range(50):
        scene.up(5 + n, s, ip(s.ue, WEB, 50, struct.pack("!II", 7, n) + scene.dice.randbytes(99)))
    outcome = scene.judge()
    outcome.assert_quiet()
    assert outcome.summary["inspected"] == len(scene.rows)


@every_dialect
def test_mass_reattachment(scene):
    scene.residents()
    for n in range(1000):
        s = scene.attach(10 + n / 300, imsi=f"00101{n:010}")
        scene.talk(s, 11 + n / 300, 11.4 + n / 300)
    scene.judge().assert_quiet()


@every_dialect
def test_regular_heartbeats_and_retransmissions(scene):
    s, *_ = scene.residents(seconds=10)
    for n in range(60):
        scene.add(n, scene.d.echo(CLIENT, SERVER, 1000 + n))
        scene.add(n + 0.001, scene.d.echo(SERVER, CLIENT, 1000 + n, reply=True))
    for time in (11, 14, 17):
        scene.add(time, scene.d.ask(s, scene.d.DELETE, 77))
        scene.add(time + 0.002, scene.d.accept(s, scene.d.DELETE, 77))
    scene.judge().assert_quiet()


@gtp_c
def test_roamers_arrive_through_peers_never_seen_before(scene):
    for n, s in enumerate(scene.residents(6, seconds=10)):
        scene.release(11, s)
        visited = f"198.51.100.{n + 1}"
        scene.talk(scene.attach(20 + n, client=visited, radio=visited, imsi=s.imsi), 21 + n, 50)
    scene.judge().assert_quiet()


@gtp_c
def test_roamer_reattaches_elsewhere_without_having_detached(scene):
    s = scene.attach()
    scene.talk(s, 1, 10)
    abroad = scene.attach(400, client="198.51.100.1", radio="198.51.100.1", imsi=s.imsi)
    scene.talk(abroad, 401, 430)
    scene.judge().assert_quiet()


@gtp_c
def test_session_moves_to_another_serving_node(scene):
    d, s = scene.d, scene.attach()
    scene.talk(s, 1, 10)
    moved = replace(s, client="10.1.0.7", client_id=555, radio=OTHER_RADIO, downlink=556)
    sender = d.fteid(10, moved.client_id, moved.client) if d.name == "gtpv2" else b""
    scene.exchange(10, moved, d.MODIFY, sender + d.request(moved, d.MODIFY))
    scene.talk(moved, 10.1, 30)
    scene.release(31, moved)
    scene.judge().assert_quiet()


@gtp_c
def test_location_request_from_the_serving_peer(scene):
    for n, s in enumerate(scene.residents()):
        scene.add(10 + n, scene.d.ask(s, scene.d.LOCATE, 300 + n))
    scene.judge().assert_quiet()
