"""The shipped rules do what their examples say, and are quiet on benign traffic."""

import pytest

import aegis_core
from support.places import public
from support.signatures import run_rules


def test_every_rule_passes_examples_of_both_kinds():
    results = aegis_core.rules.test("aegis-gtp")
    assert results[~results["passed"]].to_dict("records") == []
    assert results.attrs["untested"] == []
    assert (results.groupby("sid")["expected"].nunique() == 2).all()


def test_the_pack_passes_its_own_check():
    assert aegis_core.rules.check("aegis-gtp").to_dict("records") == []


@pytest.mark.parametrize("folder", public("captures/benign"))
def test_the_pack_is_quiet_on_benign_captures(folder, tmp_path):
    alerts, result = run_rules(folder, "aegis-gtp", tmp_path / "out")
    assert len(result.summary["captures"]) == len(list(folder.iterdir()))
    assert {(alert["aegis"]["capture"], alert["alert"]["signature"]) for alert in alerts} == set()
