"""Tunnel state under reuse, restarts, disorder and overflow."""

import struct
from dataclasses import replace

import pytest

from support.scene import CLIENT, CORE, RADIO, SERVER, every_dialect
from workshop.packets import ESP, SCTP, carried, error_indication, ip
from workshop.tshark import fields, matching

SMALL_TABLES = ["extractors.tunnel.subscribers=16"]


@every_dialect
def test_wireshark_reads_the_scene_as_it_is_meant(scene):
    s = scene.attach()
    scene.talk(s, 1, 2)
    scene.release(3, scene.hand_over(2, s))
    scene.add(4, scene.d.echo(CLIENT, SERVER, 9))
    scene.add(5, scene.d.reject(s, scene.d.CREATE, 10))
    scene.add(6, carried(CORE, RADIO, error_indication(s.uplink, CORE)))
    path = scene.write()
    assert matching(path, "_ws.malformed || _ws.expert.severity >= warning") == []
    assert fields(path, "frame.number == 1", "e212.imsi") == [[s.imsi]]


@every_dialect
def test_both_directions_get_the_identity_through_a_handover(scene):
    s = scene.attach(apn="ims")
    scene.talk(s, 1, 5)
    scene.talk(scene.hand_over(5, s), 6, 10)
    table = scene.table()
    carrying = table[table["uplink"] | table["downlink"]].dropna(subset="subscriber")
    assert carrying["uplink"].sum() == 16
    assert carrying["downlink"].sum() >= 16
    identities = carrying[["subscriber", "imsi", "apn"]].drop_duplicates()
    assert identities.to_numpy().tolist() == [[s.ue, s.imsi, "ims"]]


@pytest.mark.parametrize("dialect", ["gtpv2"])
def test_directions_are_paired_without_signalling(scene):
    s = scene.session()
    scene.talk(s, 1, 20)
    assert set(scene.table()["subscriber"][4:]) == {s.ue}


@every_dialect
@pytest.mark.parametrize("reused", ["teids", "address"])
@pytest.mark.parametrize("missed", ["nothing", "release", "set_up", "both"])
def test_reuse_is_not_forgery(scene, reused, missed):
    old = scene.attach()
    scene.talk(old, 1, 10)
    if missed in ("nothing", "set_up"):
        scene.release(10, old)
    same = {"uplink": old.uplink, "downlink": old.downlink} if reused == "teids" else {"ue": old.ue}
    signalled = missed in ("nothing", "release")
    new = scene.attach(60, **same) if signalled else scene.session(**same)
    scene.talk(new, 61, 90)
    scene.judge().assert_quiet()
    if signalled:
        assert scene.table()["imsi"].iloc[-1] == new.imsi


@every_dialect
def test_restart_forgets_sessions_and_reuses_their_identifiers(scene):
    before = scene.residents(5, seconds=10)
    for time, boots in ((0.5, 1), (12, 2)):
        scene.add(time, scene.d.echo(CLIENT, SERVER, 700 + boots))
        scene.add(time + 0.001, scene.d.echo(SERVER, CLIENT, 700 + boots, True, boots))
    for n, s in enumerate(before):
        scene.up(12.5, s, scene.datagram(s.ue))
        scene.add(12.501, carried(CORE, RADIO, error_indication(s.uplink, CORE)))
        other = before[n - 1]
        again = scene.attach(
            14 + n / 10, imsi=s.imsi, uplink=other.uplink, server_id=other.server_id
        )
        scene.talk(again, 15, 60)
    scene.judge().assert_quiet()


@every_dialect
def test_one_address_in_two_apns(scene):
    first = scene.attach(apn="internet")
    second = scene.attach(0.1, apn="factory", ue=first.ue)
    scene.talk(first, 1, 30)
    scene.talk(second, 1.2, 30)
    expected = scene.scan(second)
    outcome = scene.judge()
    outcome.assert_found(expected)
    subscriber = outcome.incidents[0]["subscriber"]
    assert subscriber == {"address": first.ue, "imsi": second.imsi, "apn": "factory"}


@every_dialect
@pytest.mark.parametrize("late", [3, -3])
def test_signalling_delivered_seconds_out_of_order(scene, late):
    old = scene.attach(4, late=late)
    scene.talk(old, 4.1, 15, rate=10)
    moved = scene.hand_over(15, old, late=late)
    scene.talk(moved, 15.1, 25, rate=10)
    scene.release(25, moved, late=late)
    scene.talk(scene.attach(26, late=late, uplink=old.uplink), 26.1, 40, rate=10)
    scene.judge().assert_quiet()


@every_dialect
def test_handover_whose_signalling_the_tap_lost(scene):
    s = scene.attach()
    scene.talk(s, 1, 10)
    scene.talk(replace(s, radio="10.3.0.9", downlink=31), 10.1, 40)
    scene.judge().assert_quiet()


@every_dialect
def test_overflow_is_reported_and_accuses_nobody(scene):
    crowd = [scene.attach(n / 100) for n in range(600)]
    for n, s in enumerate(crowd):
        scene.talk(s, 10 + n / 100, 11 + n / 100)
        scene.release(20 + n / 100, s)
    roomy, cramped = scene.judge(), scene.judge(overrides=SMALL_TABLES)
    cramped.assert_quiet()
    said = [each.summary["not_checked"] + each.summary["warnings"] for each in (roomy, cramped)]
    assert len(said[1]) > len(said[0])


def test_outer_ipsec_could_not_be_judged(scene):
    scene.residents()
    clear = len(scene.rows)
    for n in range(100):
        scene.add(n / 2, ip(RADIO, CORE, ESP, struct.pack("!II", 7, n) + scene.dice.randbytes(200)))
    outcome = scene.judge()
    assert outcome.summary["inspected"] == clear
    assert "IPsec" in str(outcome.summary["could_not_judge"])
    assert (outcome.labels == "unknown").sum() == 100
    assert not outcome.incidents


def test_ngap_only_capture_says_what_was_not_inspected(scene):
    ng_setup_failure = bytes.fromhex("40150008000001000f400188")
    for n in range(10):
        chunk = struct.pack("!BBHIHHI", 0, 3, 16 + len(ng_setup_failure), n, 0, n, 60)
        head = struct.pack("!HHII", 38412, 38412, 1, 0)
        scene.add(n, ip(CLIENT, RADIO, SCTP, head + chunk + ng_setup_failure))
    outcome = scene.judge()
    assert not outcome.incidents
    assert "NGAP" in str(outcome.summary["not_checked"])


@pytest.mark.parametrize("signalled", [True, False])
def test_checks_that_need_signalling_are_named_only_when_it_is_missing(scene, signalled):
    scene.residents(signalled=signalled)
    assert ("signalling_abuse" in str(scene.judge().summary["not_checked"])) != signalled
