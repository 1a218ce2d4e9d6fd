import sys

import pytest
import yaml


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution on the path, as pip would: a module and its dist-info folder."""
    site, names = tmp_path / "site", []
    site.mkdir()

    def installing(name, source):
        about = site / f"{name}-1.0.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(f"[aegis]\nplugin = {name}\n")
        (site / f"{name}.py").write_text(source)
        names.append(name)
        monkeypatch.syspath_prepend(site)

    yield installing
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def profile(tmp_path, install):
    """Install the test plugins, and write a profile with these experts."""
    install("samples", "from support.plugins import *")

    def write(gate="priority", **experts):
        path = tmp_path / "test.yaml"
        path.write_text(
            yaml.safe_dump({"experts": experts, "gate": {"use": gate}}, sort_keys=False)
        )
        return path

    return write
