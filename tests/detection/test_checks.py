"""Each check finds its attack, names the attacker and spares everyone else."""

from dataclasses import replace

import pytest

from support.scene import CLIENT, CORE, OTHER_RADIO, SERVER, every_dialect
from workshop.dialects import DIALECTS
from workshop.forgeries import KINDS, ON_SESSIONS, ON_TUNNELS
from workshop.packets import carried, fragment, gtpu
from workshop.tshark import matching

IMPOSSIBLE = {("pfcp", kind) for kind in ("imsi_enumeration", "location_request", "imsi_claim")}
NEED_STATE = [k for k, (label, _) in ON_TUNNELS.items() if label in ("invalid_teid", "spoofing")]
CASES = [
    (kind, dialect)
    for kind in (*ON_SESSIONS, *NEED_STATE, "forged_error_indication")
    for dialect in DIALECTS
    if (dialect, kind) not in IMPOSSIBLE
]


@pytest.mark.parametrize(("kind", "dialect"), CASES)
def test_attack_on_a_signalled_core(scene, kind):
    s, neighbour, _ = scene.residents()
    expected = scene.attack(
        kind, s, neighbour=neighbour.ue, seed=len(scene.d.name) + scene.d.CREATE
    )
    scene.judge().assert_found(expected)


@pytest.mark.parametrize("kind", ON_TUNNELS)
def test_attack_in_a_capture_without_signalling(scene, kind):
    s, neighbour, _ = scene.residents(signalled=False)
    expected = scene.attack(kind, s, neighbour=neighbour.ue)
    scene.judge().assert_found(expected)


@every_dialect
def test_accepted_redirection_does_not_make_the_thief_a_peer(scene):
    s, *_ = scene.residents()
    stolen = replace(s, client="203.0.113.9", radio="203.0.113.9", downlink=77)
    scene.add(20, scene.d.ask(stolen, scene.d.MODIFY, 900), "signalling_abuse")
    scene.add(20.002, scene.d.accept(stolen, scene.d.MODIFY, 900))
    scene.release(61, s)
    scene.judge().assert_found(("signalling_abuse", stolen.client))


@every_dialect
def test_heartbeat_flood_in_the_name_of_a_peer_spares_its_sessions(scene):
    scene.residents()
    for n in range(2000):
        scene.add(20 + n / 500, scene.d.echo(CLIENT, SERVER, 10_000 + n), "signalling_abuse")
    scene.talk(scene.attach(22), 23, 30)
    outcome = scene.judge()
    outcome.assert_found(("signalling_abuse", CLIENT))
    assert outcome.incidents[0]["claimed"]


def test_teid_sweep_in_the_name_of_a_base_station_spares_its_subscribers(scene):
    s, *_ = scene.residents()
    for n in range(300):
        probe = gtpu(5000 + n, scene.datagram("10.99.0.1"))
        scene.add(20 + n / 100, carried(s.radio, CORE, probe), "invalid_teid")
    outcome = scene.judge()
    outcome.assert_found(("invalid_teid", s.radio))
    assert outcome.incidents[0]["claimed"]


@every_dialect
def test_downlink_injection_by_a_stranger(scene):
    s, *_ = scene.residents()
    for n in range(10):
        scene.down(
            20 + n, replace(s, core="203.0.113.9"), scene.datagram("8.8.8.8", s.ue), "spoofing"
        )
    scene.judge().assert_found(("spoofing", "203.0.113.9"))


@every_dialect
def test_spoofing_is_still_found_after_a_handover(scene):
    s = scene.attach()
    scene.talk(s, 1, 10)
    moved = scene.hand_over(10, s)
    assert moved.radio == OTHER_RADIO
    scene.talk(moved, 10.1, 60)
    expected = scene.attack("spoofed_nobody", moved, 15, 55)
    scene.judge().assert_found(expected)


def test_overlapping_outer_fragments(scene):
    s, *_ = scene.residents()
    for n in range(5):
        whole = carried("203.0.113.9", CORE, gtpu(s.uplink, scene.datagram(s.ue, size=900)))
        other = whole[:20] + scene.dice.randbytes(len(whole) - 20)
        scene.add(20 + n, fragment(whole, 0, 480), "fragmented")
        scene.add(20.001 + n, fragment(other, 400), "fragmented")
    scene.judge().assert_found(("fragmented", "203.0.113.9"))


@every_dialect
def test_wireshark_finds_no_fault_in_attacks_that_are_meant_to_be_well_formed(scene):
    s, neighbour, _ = scene.residents()
    for kind, label in KINDS.items():
        if label not in ("malformed", "fragmented") and (scene.d.name, kind) not in IMPOSSIBLE:
            scene.attack(kind, s, neighbour=neighbour.ue)
    faulty = "!(gtp || gtpv2 || pfcp) || (_ws.malformed && !(udp.port == 443))"
    assert matching(scene.write(), faulty) == []
