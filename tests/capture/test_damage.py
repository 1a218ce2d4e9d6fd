"""A quick, seeded share of `tools/fuzz`."""

import pytest

from workshop.fuzzing import damage_container, damage_packets, seed_frames, survive


@pytest.mark.parametrize("seed", range(3))
def test_damaged_packets_are_all_scored(tmp_path, seed):
    frames = seed_frames(tmp_path, seed)
    assert survive(damage_packets(frames, tmp_path / "a.pcap", seed), "default") == len(frames)


def test_a_damaged_file_is_scored_or_refused_by_name(tmp_path):
    frames = seed_frames(tmp_path, 0)
    paths = (damage_container(frames, tmp_path / "a.pcap", seed) for seed in range(30))
    scored = [survive(path, "native", may_refuse=True) for path in paths]
    assert min(scored) == 0 < max(scored)
