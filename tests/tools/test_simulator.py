"""The simulator's contract: repeatable captures, and a truth that matches them."""

import csv
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from simulator import APPLICATIONS, ATTACKS, bulk, simulate, write_labels

COMMAND = Path(__file__).parents[2] / "tools" / "simulate"


def records(path):
    """Return each frame's time in microseconds and its size."""
    data, at, found = path.read_bytes(), 24, []
    while at < len(data):
        seconds, microseconds, size, _ = struct.unpack_from("<4I", data, at)
        found.append((seconds * 10**6 + microseconds, size))
        at += 16 + size
    assert at == len(data)
    return np.array(found).reshape(-1, 2).T


def test_the_seed_alone_decides_the_bytes(tmp_path):
    paths = [tmp_path / f"{name}.pcap" for name in ("first", "other", "command")]
    for path, seed in zip(paths, (7, 8), strict=False):
        simulate(path, seed, attacks=["syn_flood", "setup_flood"])
    arguments = ["--seed", "7", "--attack", "syn_flood", "--attack", "setup_flood"]
    subprocess.run([sys.executable, COMMAND, paths[2], *arguments], check=True)

    first, other, command = (path.read_bytes() for path in paths)
    assert first == command
    assert first != other
    assert (tmp_path / "command.labels.csv").exists()


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(ATTACKS)))
def test_truth_matches_the_capture(tmp_path, seed, kind):
    truth = simulate(tmp_path / "run.pcap", seed, attacks=[kind], subscribers=5, applications=[])

    times, _ = records(truth.capture)
    (record,) = truth.attacks
    assert len(times) == len(truth.labels) == len(truth.attack)
    assert (np.diff(times) >= 0).all()
    assert record.packets == (truth.labels == ATTACKS[kind].label).sum() > 0
    assert ((truth.attack == -1) == (truth.labels == "benign")).all()


@pytest.mark.parametrize(("seed", "name"), list(enumerate(APPLICATIONS)))
def test_every_application_sends_benign_traffic(tmp_path, seed, name):
    options = {"subscribers": 1, "seconds": 30, "signalling": False}
    silent = simulate(tmp_path / "run.pcap", seed, applications=[], **options)
    truth = simulate(tmp_path / "run.pcap", seed, applications=[name], **options)

    assert len(truth.labels) > len(silent.labels) + 100
    assert set(np.unique(truth.labels)) == {"benign"}


@pytest.mark.parametrize("attacks", [[], ["udp_scan", "teid_zero", "slow_body"]])
def test_labels_file_gives_back_the_labels(tmp_path, attacks):
    (tmp_path / "captures").mkdir()
    truth = simulate(tmp_path / "captures" / "run.pcap", 3, attacks=attacks)
    write_labels(tmp_path / "labels.csv", [truth])

    labels = np.full(len(truth.labels), "benign", object)
    lines = list(csv.DictReader((tmp_path / "labels.csv").read_text().splitlines()))
    for line in lines:
        labels[int(line["first_packet"]) - 1 : int(line["last_packet"])] = line["label"]
    assert {line["capture"] for line in lines} == {"captures/run.pcap"}
    assert (labels == truth.labels).all()


def test_an_attack_gets_the_core_and_signalling_that_it_needs(tmp_path):
    for seed in range(8):
        truth = simulate(tmp_path / "run.pcap", seed, attacks=["imsi_claim"], applications=[])
        assert truth.parameters["core"] in ATTACKS["imsi_claim"].cores
        assert truth.parameters["signalling"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attacks": ["syn_flod"]}, "nearest is 'syn_flood'"),
        ({"applications": ["brows"]}, "nearest is 'browsing'"),
        ({"core": "6g"}, "unknown core"),
        ({"attacks": ["imsi_claim"], "core": "5g"}, "needs core 3g or 4g"),
        ({"attacks": ["setup_flood"], "signalling": False}, "needs signalling"),
        ({"loss": 1}, "loss"),
        ({"subscribers": 0}, "subscribers"),
    ],
)
def test_bad_arguments_are_refused_before_writing(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(tmp_path / "run.pcap", 0, **options)
    assert not (tmp_path / "run.pcap").exists()


@pytest.mark.parametrize("packets", [0, 1, 10_000, 60_001])
def test_bulk_writes_exactly_as_many_packets_as_asked(tmp_path, packets):
    for name in ("first", "again"):
        bulk(tmp_path / name, 1, packets)

    times, sizes = records(tmp_path / "first")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()
    assert len(times) == packets
    assert (np.diff(times) >= 0).all()
    assert packets < 10_000 or 550 < sizes.mean() < 750


@pytest.mark.parametrize("seed", range(4))
def test_all_attacks_fit_in_one_capture(tmp_path, seed):
    truth = simulate(tmp_path / "run.pcap", seed, attacks=list(ATTACKS), loss=0, applications=[])
    assert all(record.packets for record in truth.attacks)
