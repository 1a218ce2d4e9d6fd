"""One attack is one incident, however the capture was taken."""

from ipaddress import IPv4Address

import numpy as np
import pytest

import aegis_core
from simulator import simulate
from support.scene import VICTIM, Scene, judge, parties
from workshop.disguises import FAITHFUL, LOSSY, disguise
from workshop.packets import SYN, tcp
from workshop.taps import keep_frames, one_direction
from workshop.tshark import matching

KINDS = (
    "spoofed_subscriber",
    "pfcp_in_gtp",
    "overlapping_fragments",
    "teid_sweep",
    "bad_length",
    "stranger_deletion",
)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A scene with an attack of each label but one, the incidents to expect, and its outcome."""
    scene = Scene(tmp_path_factory.mktemp("busy") / "busy.pcap")
    people = scene.residents(9)
    expected = [scene.scan(people[6]), scene.flood(people[7])]
    for seed, (kind, s) in enumerate(zip(KINDS, people, strict=False)):
        expected.append(scene.attack(kind, s, neighbour=people[8].ue, seed=seed))
    return scene, expected, scene.judge()


def test_simultaneous_attacks_are_one_incident_each(busy):
    _, expected, outcome = busy
    outcome.assert_found(*expected)


def test_filters_select_exactly_the_incidents_packets(busy):
    _, expected, outcome = busy
    assert len(outcome.incidents) >= len(expected)
    for incident in outcome.incidents:
        frames = (np.flatnonzero(outcome.labels == incident["label"]) + 1).tolist()
        assert matching(outcome.path, incident["filter"]) == frames, incident["filter"]
        assert incident["packets"] == len(frames)


def test_incident_tells_target_times_and_evidence(busy):
    (scan,) = (each for each in busy[2].incidents if each["label"] == "scan")
    assert scan["target"] == VICTIM
    assert scan["start"].startswith("2023-11-14T22:13:30.00")
    assert scan["end"].startswith("2023-11-14T22:13:33.99")
    assert "400" in scan["evidence"]
    assert scan["fight"].startswith("FGT")


def test_two_scanners_are_two_incidents(scene):
    first, second, _ = scene.residents()
    expected = scene.scan(first), scene.scan(second, start=11)
    scene.judge().assert_found(*expected)


@pytest.mark.parametrize("heavy", [False, True])
def test_one_scan_alone_and_amid_heavy_traffic(scene, heavy):
    s = scene.attach()
    for n in range(50 * heavy):
        scene.talk(scene.attach(n / 100), 5, 20, rate=20)
    expected = scene.scan(s)
    scene.judge().assert_found(expected)


def test_many_source_flood_is_one_incident_and_hides_nothing(scene):
    victim, scanner, spoofer = scene.residents()
    for n in range(20_000):
        source = str(IPv4Address(scene.dice.randrange(11 << 24, 100 << 24)))
        syn = tcp(source, victim.ue, scene.dice.randint(1024, 65535), 443, SYN, n)
        scene.down(10 + n / 1000, victim, syn, "flood")
    quiet = scene.scan(scanner, 11, 90, rate=5), scene.attack("spoofed_nobody", spoofer, 10, 30)
    outcome = scene.judge()
    outcome.assert_found(("flood", None), *quiet)
    (flood,) = (each for each in outcome.incidents if each["label"] == "flood")
    assert flood["target"] == victim.ue
    assert flood["sources"]["count"] == pytest.approx(20_000, rel=0.1)
    assert 1 <= len(flood["sources"]["sample"]) <= 100


def test_flood_with_forged_sources_names_the_subscriber(scene):
    s, *_ = scene.residents()
    for n in range(3000):
        source = str(IPv4Address(scene.dice.randrange(11 << 24, 100 << 24)))
        scene.up(10 + n / 1000, s, tcp(source, VICTIM, 1024 + n, 80, SYN, n), "attack")
    outcome = scene.judge()
    assert outcome.named in ([("flood", s.ue)], [("spoofing", s.ue)])
    assert np.array_equal(outcome.labels != "benign", outcome.truth == "attack")


@pytest.mark.parametrize(
    "first",
    [lambda time, _: time < 21.5, lambda _, packet: packet[22:24] == (8805).to_bytes(2)],
    ids=["rotated", "n4_and_n3"],
)
def test_merge_gives_the_incidents_of_the_single_file(busy, tmp_path, first):
    scene, _, whole = busy
    paths = [
        scene.write(tmp_path / "b.pcap", lambda *row: not first(*row)),
        scene.write(tmp_path / "a.pcap", first),
    ]
    merged = aegis_core.score(paths, "native", merge=True)
    assert parties(merged.summary) == parties(whole.summary)
    in_first = np.array([first(time, packet) for _, time, packet, _ in scene.rows])
    for path, rows in zip(paths, (~in_first, in_first), strict=True):
        own = merged.verdicts[merged.verdicts["capture"] == str(path)]
        assert own["packet"].tolist() == list(range(1, rows.sum() + 1))
        assert own["label"].tolist() == whole.labels[rows].tolist()


def test_captures_share_no_state_without_merge(scene, tmp_path):
    s, *_ = scene.residents(seconds=10)
    expected = scene.attack("stranger_deletion", s, 11, 15)
    paths = [
        scene.write(tmp_path / "a.pcap", lambda time, _: time < 11),
        scene.write(tmp_path / "b.pcap", lambda time, _: time >= 11),
    ]
    assert parties(aegis_core.score(paths, "native").summary) == []
    assert [p[:2] for p in parties(aegis_core.score(paths, "native", merge=True).summary)] == [
        expected
    ]


@pytest.mark.parametrize("name", FAITHFUL)
def test_disguise_gives_the_same_incidents(busy, tmp_path, name):
    plain = busy[2]
    disguised = judge(disguise(plain.path, name, tmp_path / "disguised"))
    assert parties(disguised.summary) == parties(plain.summary)


@pytest.mark.parametrize("name", LOSSY)
def test_lossy_disguise_keeps_floods_and_scans_and_names_what_is_lost(busy, tmp_path, name):
    _, expected, plain = busy
    disguised = judge(disguise(plain.path, name, tmp_path / "disguised"))
    assert set(expected[:2]) <= set(disguised.named) <= set(plain.named)
    lost = {each["check"] for each in disguised.summary["not_checked"]}
    assert lost - {each["check"] for each in plain.summary["not_checked"]}


@pytest.fixture(scope="module", params=["3g", "4g", "5g"])
def ordinary(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("ordinary") / "ordinary.pcap"
    simulate(path, 4100, core=request.param, subscribers=12, seconds=60, signalling=True, loss=0)
    return path, judge(path)


@pytest.mark.parametrize("tap", ["loss", "uplink", "downlink", *LOSSY])
def test_imperfect_tap_raises_no_new_incident(ordinary, tmp_path, tap):
    source, plain = ordinary
    path = tmp_path / "tap.pcap"
    if tap in LOSSY:
        disguise(source, tap, path)
    else:
        path.write_bytes(source.read_bytes())
        lucky = np.random.default_rng(1).random(len(plain.labels)) >= 0.1
        keep_frames(path, lucky if tap == "loss" else one_direction(path, tap == "uplink"))
    new = [i for i in judge(path).incidents if (i["label"], i["source"]) not in plain.named]
    assert not new, "\n".join(each["evidence"] for each in new)
