import pytest

import aegis_core
from support.scene import Scene


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Three subscribers. The first scans, and the second nests a tunnel in its own."""
    scene = Scene(tmp_path_factory.mktemp("scene") / "scene.pcap")
    scene.cast = scene.residents(3)
    scene.scan(scene.cast[0])
    scene.attack("gtpu_in_gtp", scene.cast[1])
    scene.write()
    return scene


@pytest.fixture(scope="session")
def result(scene):
    """The folder of its results."""
    folder = scene.path.parent / "result"
    labels = aegis_core.score(scene.path, output=folder, csv=True).incidents["label"]
    assert sorted(labels) == ["gtp_in_gtp", "scan"]
    return folder
