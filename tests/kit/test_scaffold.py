import json
import runpy
import subprocess
import sys

import jsonschema
import pytest
import yaml

import aegis_core
from aegis_core.testing import sample_capture


@pytest.fixture
def made(aegis, tmp_path, monkeypatch):
    """Makes a plugin, and has pip install it."""
    monkeypatch.chdir(tmp_path)

    def make(kind, name):
        assert aegis("plugins", "new", kind, name).status == 0
        assert [path.name for path in tmp_path.iterdir()] == [name]
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps"]
        subprocess.run([*pip, "--no-build-isolation", "--target", "site", f"./{name}"], check=True)
        monkeypatch.syspath_prepend(tmp_path / "site")
        return tmp_path / name

    return make


@pytest.mark.parametrize("kind", ["expert", "gate", "extractor", "indicator"])
def test_a_new_plugin_works_with_no_edit(aegis, made, kind):
    folder = made(kind, f"my-{kind}")
    done = aegis("plugins", "check", f"my-{kind}", "--json")
    assert [each for each in json.loads(done.out) if each["result"] == "failed"] == []
    tests = runpy.run_path(str(folder / f"test_aegis_my_{kind}.py"))
    tests["test_its_profile_is_sound"]()
    assert aegis("profiles", "check", folder / "profile.yaml").status == 0
    if kind in ("expert", "gate"):
        sample_capture("sample.pcap", 100)
        labels = aegis_core.score("sample.pcap", folder / "profile.yaml").summary["labels"]
        assert labels == ({"benign": 90, "oversized": 10} if kind == "expert" else {"benign": 100})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["export", "x"], "did you mean 'expert'"),
        (["gate", "../x"], "cannot name"),
        (["gate", "idcg"], "taken"),
    ],
)
def test_a_bad_request_makes_nothing(aegis, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    done = aegis("plugins", "new", *words)
    assert (done.status, cause in done.err, list(tmp_path.iterdir())) == (2, True, [])


def test_the_schema_takes_the_shipped_profiles_and_knows_options(aegis):
    validator = jsonschema.Draft202012Validator(json.loads(aegis("profiles", "schema").out))
    for path in aegis_core.shipped("profiles").glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    assert not validator.is_valid({"experts": {"a": {"use": "catboost", "dept": 3}}})
    assert not validator.is_valid({"gate": {"use": "priority", "sure": "very"}})
