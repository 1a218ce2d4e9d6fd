"""The wheel works outside the checkout, with only the dependencies that it declares."""

import json
import os
import subprocess
import sys
import sysconfig
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

from support.places import ROOT


def run(*command, **options):
    return finished(*command, **options).stdout


def finished(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def dependencies(root: Distribution) -> list[Distribution]:
    """Everything that installing it without extras would bring."""
    found, waiting = {}, [root]
    while waiting:
        for wanted in map(Requirement, waiting.pop().requires or ()):
            if not wanted.marker or wanted.marker.evaluate({"extra": ""}):
                each = distribution(wanted.name)
                assert wanted.specifier.contains(each.version, prereleases=True), wanted
                if found.setdefault(each.name, each) is each:
                    waiting.append(each)
    return list(found.values())


def test_the_installed_wheel_scores(attacked, tmp_path, monkeypatch):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = sys.executable, "-m", "pip", "--python", venv / "bin/python"
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel)

    # Links stand in for downloads, so that the test needs no network.
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(venv)}))
    for each in dependencies(Distribution.at(next(site.glob("aegis_ids-*.dist-info")))):
        for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(each.locate_file(top))

    where = run(venv / "bin/python", "-c", "import aegis_core; print(aegis_core)", cwd=tmp_path)
    assert str(site) in where

    # An account with no home compiles once, and writes nothing where Aegis is installed.
    homeless = {"HOME": "/proc/none", "TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    installed = sorted(site.glob("aegis_*/**/*"))
    with monkeypatch.context() as patch:
        for name, value in homeless.items():
            patch.setenv(name, value)
        first, second = (
            finished(venv / "bin/aegis", "score", attacked, "--json", cwd=tmp_path) for _ in "12"
        )
    assert ("Compiling" in first.stderr, "Compiling" in second.stderr) == (True, False)
    assert sorted(site.glob("aegis_*/**/*")) == installed
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(next(tmp_path.glob("aegis-cache-*"))))

    summary = json.loads(second.stdout)
    assert all(expert["ran"] for expert in summary["experts"].values())
    assert summary["experts"]["signatures"]["alerts"]
    assert summary["model"]["name"]
    assert summary["status"] == "attacks found"

    # A stranger's plugin, installed beside the wheel, changes a verdict through a profile.
    run(venv / "bin/aegis", "plugins", "new", "expert", "big", cwd=tmp_path)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", tmp_path / "big")
    run(*pip, "install", "--no-index", "--no-deps", *tmp_path.glob("big/dist/*.whl"))
    mine = "-p", "big/profile.yaml", "--set", "experts.big.limit=1000", "--json"
    labels = json.loads(run(venv / "bin/aegis", "score", attacked, *mine, cwd=tmp_path))["labels"]
    assert labels["oversized"] == summary["labels"]["benign"] - labels["benign"] > 0
