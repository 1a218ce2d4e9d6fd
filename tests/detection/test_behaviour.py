"""The shipped model, on traffic that the simulator did not write."""

import numpy as np
import pytest

from detection.habits import ATTACKS, LOOK_ALIKES, fetch, look_up
from support.scene import WEB


def cast(scene):
    """A subscriber, and bystanders who use the servers that some attacks aim at."""
    s, *others = scene.residents(4, seconds=40)
    for n in range(30):
        look_up(scene, others[n % 3], 5 + n / 2)
        fetch(scene, others[n % 3], 5.1 + n / 2, 50_000 + n, WEB)
    return s


@pytest.mark.parametrize("name", ATTACKS)
def test_attack_is_one_incident_and_spares_bystanders(scene, name):
    expected = ATTACKS[name](scene, cast(scene))
    outcome = scene.judge()
    hostile = outcome.truth != "benign"
    assert outcome.named == [expected]
    assert np.mean(outcome.labels[hostile] == expected[0]) >= 0.98
    assert set(outcome.labels[~hostile]) == {"benign"}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alike_is_benign(scene, name):
    LOOK_ALIKES[name](scene, cast(scene))
    scene.judge().assert_quiet()
