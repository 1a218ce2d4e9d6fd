"""Packets and time stamps chosen to stall a run, or to hide an attack."""

from ipaddress import IPv6Address

import numpy as np
import pytest

from aegis_core.kernels import combine
from support.scene import CLIENT, CORE, EPOCH, RADIO, SERVER, WEB, judge
from workshop.packets import PFCP, carried, ethernet, fragment, gtpu, patched, udp
from workshop.taps import read_frames, write_frames

STRANGER = "203.0.113.9"


def restamped(scene, change):
    """Judge the scene with `change(number, stamp)` on its benign frames."""
    frames = read_frames(scene.write())
    truth = [row[3] for row in scene.rows]
    write_frames(
        scene.path,
        [
            (change(n, time) if label == "benign" else time, data, wire)
            for n, ((time, data, wire), label) in enumerate(zip(frames, truth, strict=True))
        ],
    )
    return judge(scene.path, truth)


def busy_with_a_flood(scene):
    attacker, other, _ = scene.residents()
    scene.talk(other, 19, 24, rate=200)
    return scene.flood(attacker)


@pytest.mark.parametrize("seconds", [-86400, -90, 90, 86400])
def test_a_second_tap_whose_clock_is_wrong(scene, seconds):
    expected = busy_with_a_flood(scene)
    outcome = restamped(scene, lambda n, time: time + n % 2 * seconds * 10**9)
    outcome.assert_found(expected)
    assert "time stamps" in str(outcome.summary["warnings"])


def test_stamps_from_any_year(scene):
    expected = busy_with_a_flood(scene)
    outcome = restamped(scene, lambda n, time: time if n % 5 else scene.dice.randrange(1 << 61))
    outcome.assert_found(expected)
    assert "time stamps" in str(outcome.summary["warnings"])


def test_a_fragment_sent_again_with_another_end(scene):
    s, *_ = scene.residents()
    whole = udp(s.ue, WEB, 5000, 53, bytes(1400))
    other = whole[:700] + b"x" + whole[701:]
    for n, part in enumerate([fragment(whole, 0, 800), fragment(other, 0, 800)]):
        scene.up(10 + n / 100, s, part, "fragmented")
    scene.up(10.02, s, fragment(whole, 800), "fragmented")
    scene.judge().assert_found(("fragmented", s.ue))


def test_a_broken_message_that_poses_as_the_copy_of_a_sound_one(scene):
    s, *_ = scene.residents()
    sound = scene.d.ask(s, scene.d.MODIFY, 77)
    scene.add(10, sound)
    scene.add(10.001, sound[:46] + b"\xff\xff" + sound[48:], "malformed")
    scene.judge().assert_found(("malformed", CLIENT))


def test_a_padded_g_pdu_from_a_services_port(scene):
    s, *_ = scene.residents()
    message = gtpu(0, scene.datagram(s.ue)) + b"padding"
    scene.add(10, carried(STRANGER, CORE, message, source_port=53), "invalid_teid")
    scene.judge().assert_found(("invalid_teid", STRANGER))


def colliding(count):
    """IPv6 addresses that all have one key, if the salt is 0."""
    highs = 0x20010DB8 << 32 | np.arange(count)
    lows = combine(highs, salt=0)
    assert len(set(combine(highs, lows, salt=0))) == 1
    pairs = zip(highs.tolist(), lows.view(np.uint64).tolist(), strict=True)
    return [str(IPv6Address(high << 64 | low)) for high, low in pairs]


def test_senders_with_colliding_keys_are_told_apart(scene):
    for n, sender in enumerate(colliding(300)):
        scene.add(n / 100, carried(sender, "2001:db8:ffff::1", b"\x50" + bytes(11)), "malformed")
    (incident,) = scene.judge().incidents
    assert (incident["source"], incident["sources"]["count"]) == (None, 300)


def test_a_flood_of_fragments_that_evicts_an_overlap_is_found_and_admitted(scene):
    s, *_ = scene.residents()
    whole = udp(s.ue, WEB, 5000, 53, bytes(1400))
    scene.up(10, s, fragment(whole, 0, 800))
    scene.up(10.9, s, fragment(whole, 400))
    frames = read_frames(scene.write())
    half = bytearray(ethernet(fragment(udp(STRANGER, CORE, 1, 2, bytes(200)), 0, 128)))
    for n in range(140_000):
        half[18:20], half[23] = (n % 65536).to_bytes(2), 200 + n // 65536
        frames.append(((EPOCH + 10) * 10**9 + 10**8 + n * 1000, bytes(half), len(half)))
    outcome = judge(write_frames(scene.path, sorted(frames)))
    assert ("fragmented", STRANGER) in outcome.named
    assert "fragments" in str(outcome.summary["not_checked"])


def test_endless_nesting(scene):
    s, *_ = scene.residents()
    inner = scene.datagram(s.ue)
    for _ in range(1000):
        inner = carried(s.ue, CORE, gtpu(7, inner))
    scene.up(10, s, inner, "gtp_in_gtp")
    groups = b"".join(b"\0\1" + (4 * left).to_bytes(2) for left in range(10_000, -1, -1))
    request = b"\x21\x32" + (12 + len(groups)).to_bytes(2) + bytes(12) + groups
    scene.add(20, udp(CLIENT, SERVER, PFCP, PFCP, request), "malformed")
    wrapped = carried(RADIO, CORE, gtpu(0, scene.datagram(s.ue)))
    for _ in range(1000):
        wrapped = patched(wrapped[:20] + wrapped, 2, (20 + len(wrapped)).to_bytes(2))
        wrapped = patched(wrapped, 9, b"\4")
    scene.add(30, wrapped, "unknown")
    outcome = scene.judge()
    outcome.assert_found(("gtp_in_gtp", s.ue), ("malformed", CLIENT))
    assert "too many layers" in str(outcome.summary["could_not_judge"])
