"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import aegis_core
from aegis_core.testing import assert_conforms, sample_table
from simulator import corpus
from support.places import ROOT
from support.scene import Scene

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("aegis ")]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    (folder / "captures").mkdir()
    scene = Scene(folder / "n4.pcap")
    attacker, *_ = scene.residents()
    scene.write()
    scene.scan(attacker)
    shutil.copy(scene.write(folder / "n3.pcap"), folder / "captures")
    for name in ("flows.csv", "last-month.csv"):
        sample_table(300).rename(columns={"label": "Label"}).to_csv(folder / name, index=False)
    flows = aegis_core.features(folder / "n3.pcap", "cic")
    labels = np.where(flows["Protocol"] == 6, "scan", "benign")
    flows.assign(Label=labels).to_csv(folder / "cic.csv", index=False)
    corpus(folder / "runs", range(4), ["syn_scan"], subscribers=5, packets=1000)
    (folder / "site.rules").write_text('alert udp any any -> any any (content:"needle"; sid:1;)\n')
    (folder / "site.yaml").write_text("extends: default\n")
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if commands(page) and page.stem != "guides"],
    ids=lambda p: p.stem,
)
def test_commands(aegis, inputs, page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "here"))
    for words in commands(page):
        done = aegis(*words)
        assert done.status == 0, (words, done.err)


def test_the_guides(tmp_path):
    site = tmp_path / "installed"
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    places = {"PIP_TARGET": str(site), "PYTHONPATH": str(site)}
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", "".join(blocks(ROOT / "docs/guides.md", "sh"))],
        cwd=tmp_path,
        env=os.environ | offline | places | path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    for words in ("longer than 1600 bytes", "stacked", "site: 1 loaded, 0 rejected, 1 fired"):
        assert words in done.stdout


def test_the_example_plugins_conform():
    made = {}
    for block in blocks(ROOT / "docs/plugins.md", "python"):
        exec(block, made)
    for name in ("Oversized", "Bayes"):
        assert_conforms(made[name], slowest=0)


@pytest.mark.parametrize("page", ["profiles", "quality"])
def test_the_example_profiles_are_sound(page, tmp_path):
    (tmp_path / "my-pack").mkdir()
    (tmp_path / "my-pack/a.rules").write_text("alert udp any any -> any any (sid:1;)\n")
    examples = blocks(ROOT / f"docs/{page}.md", "yaml")
    assert examples
    for block in examples:
        (tmp_path / "a.yaml").write_text(block)
        assert aegis_core.profiles(tmp_path / "a.yaml")["experts"]


def test_links():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            assert (target := page.parent / (file or page.name)).exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, anchor)
