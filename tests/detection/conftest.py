import pytest

from support.scene import Scene


@pytest.fixture
def dialect():
    return "pfcp"


@pytest.fixture
def scene(tmp_path, dialect):
    return Scene(tmp_path / "scene.pcap", dialect)
