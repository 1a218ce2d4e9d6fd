"""Installed plugins that are broken, or that clash, stop only the runs that need them."""

import ast
import re
from inspect import ismodule

import pytest

import aegis_core
from aegis_core import AegisError, kernels, tables
from aegis_core import capture as decoding
from support.places import ROOT

HOOK = "from aegis_core import hookimpl\n@hookimpl\ndef {}():\n    return {}\n"
BROKEN = {
    "No module named 'missing'": "import missing",
    "SyntaxError": "def (",
    "SystemExit": "raise SystemExit(0)",
    "aegis_expert": HOOK.format("aegis_expert", {}),
    "ZeroDivisionError": HOOK.format("aegis_experts", "1 / 0"),
    "No module named 'nowhere'": HOOK.format("aegis_experts", {"mine": "nowhere:Mine"}),
    "not a subclass": HOOK.format("aegis_experts", "{'mine': dict}"),
    "names must be text": HOOK.format("aegis_experts", "{1: dict}"),
    "registers nothing": "def aegis_experts():\n    return {}",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_plugin_is_named_with_its_distribution(install, profile, capture, cause):
    install("wreck", BROKEN[cause])
    (problem,) = aegis_core.plugins().query("problem != ''").itertuples()
    assert problem.distribution == "wreck 1.0"
    assert cause in problem.problem
    assert aegis_core.score(capture, profile(a={"use": "oversized"})).summary["inspected"] == 10
    with pytest.raises(AegisError, match=rf"(?s)wreck 1\.0.*{cause}"):
        aegis_core.score(capture, profile(a={"use": "mine"}))


def test_a_clash_names_both_distributions(install, profile, capture):
    install("rival", HOOK.format("aegis_experts", {"oversized": "support.plugins:Counting"}))
    with pytest.raises(AegisError, match=r"rival 1\.0 and samples 1\.0"):
        aegis_core.score(capture, profile(a={"use": "oversized"}))
    assert aegis_core.score(capture, profile(a={"use": "counting"})).summary["inspected"] == 10


@pytest.mark.usefixtures("profile")
def test_the_list_has_all_four_kinds_and_the_constructors_options():
    found = aegis_core.plugins().query("distribution == 'samples 1.0'").set_index("name")
    assert set(found["kind"]) == {"extractor", "expert", "gate", "indicator"}
    assert found.loc["oversized", "options"] == {"limit": 1600, "label": "oversized"}
    assert found.loc["oversized", "summary"] == "Flag packets longer than a limit."


def test_the_manuals_example_runs(install, profile, capture):
    example = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text())[0]
    install("manual", example.replace('"oversized": ', '"manual": '))
    result = aegis_core.score(capture, profile(a={"use": "manual", "limit": 1000}))
    assert result.summary["labels"] == {"benign": 9, "oversized": 1}


def imports(package):
    """Each (module, name) that the package imports. `name` is None for a plain import."""
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((alias.name, None) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((node.module or "", alias.name) for alias in node.names)


def test_the_host_imports_no_plugin():
    packages = {module.partition(".")[0] for module, _ in imports(ROOT / "src/aegis_core")}
    assert {name for name in packages if name.startswith("aegis_")} == {"aegis_core"}


@pytest.mark.parametrize("plugin", sorted(ROOT.glob("plugins/aegis_*")), ids=lambda path: path.name)
def test_plugins_use_only_the_public_api(plugin):
    public = {
        "aegis_core": [n for n in dir(aegis_core) if not ismodule(getattr(aegis_core, n))],
        "aegis_core.capture": decoding.__all__,
        "aegis_core.capture.records": dir(decoding.records),
        "aegis_core.kernels": kernels.__all__,
        "aegis_core.tables": tables.__all__,
    }
    for module, name in imports(plugin):
        if module.startswith("aegis_") and module.partition(".")[0] != plugin.name:
            assert name in [None, *public[module]], f"{module}.{name}"


def test_a_plugin_for_another_api_says_so(install):
    install("future", "from support.plugins import *\nAEGIS_API = 2")
    (broken,) = aegis_core.plugins().query("state == 'broken'")["problem"]
    assert "future 1.0: it is written for plugin API 2, and this Aegis has 1" in broken
