"""What holds whichever gate a profile names, fitted or not, with no options."""

import numpy as np
import pandas as pd
import pytest

from aegis_core import Opinion, Votes
from aegis_core.pipeline.gating import probabilities_of
from aegis_core.plugin.registry import Registry
from aegis_gates import aegis_gates
from support.voting import CLASSES, model, noisy, rule, truths, verdict, votes_on

TRUTH = truths(600)
OPINIONS = {
    "checks": Opinion.flag(pd.Series((TRUTH == "scan") & (np.arange(600) % 2 == 0)), "scan", 0.92),
    "quick": noisy(TRUTH, 1, seed=1),
    "slow": noisy(TRUTH, 3, seed=2),
    "absent": None,
}
GATES = {name: Registry().load("gate", name) for name in aegis_gates()}
LEARNERS = [name for name, gate in GATES.items() if gate().learns]


def fitted(name):
    gate = GATES[name]()
    gate.fit(*votes_on(TRUTH, **OPINIONS))
    return gate


@pytest.fixture(scope="module", params=[*GATES, *(f"fitted {name}" for name in LEARNERS)])
def gate(request):
    return GATES[request.param]() if request.param in GATES else fitted(request.param.split()[1])


def answers(decision):
    return np.array([decision.label, decision.confidence, decision.by])


def test_no_opinion_is_never_benign(gate):
    assert verdict(gate, checks=None, quick=None, slow=None) is None
    assert verdict(gate, checks=None, quick=None, slow=model(flood=0.99)) == ("flood", "slow")
    assert verdict(gate, checks=rule(), quick=None, slow=None) == ("benign", "checks")


@pytest.mark.parametrize("confidence", [0.55, 0.92])
def test_a_rules_label_survives_though_no_model_knows_it(gate, confidence):
    sure = model(flood=0, scan=0)
    found = verdict(gate, quick=sure, slow=sure, checks=rule("rule", confidence))
    assert found == ("rule", "checks")


def test_rules_that_found_nothing_do_not_outvote_a_model(gate):
    silent = {f"check{number}": rule() for number in range(4)}
    assert verdict(gate, **silent, slow=model(flood=0.9, scan=0.05)) == ("flood", "slow")


def test_a_rule_is_credited_where_a_model_agrees(gate):
    assert verdict(gate, checks=rule("scan"), slow=model(scan=0.999)) == ("scan", "checks")


def test_unknown_replaces_only_a_benign_verdict(gate):
    strange, familiar = model(unknown=0.99), model(unknown=0)
    assert verdict(gate, novelty=strange, slow=model(flood=0.01)) == ("unknown", "novelty")
    assert verdict(gate, novelty=strange, slow=model(flood=0.9)) == ("flood", "slow")
    assert verdict(gate, novelty=strange, checks=rule("scan")) == ("scan", "checks")
    assert verdict(gate, novelty=familiar, slow=model(flood=0.9)) == ("flood", "slow")
    assert verdict(gate, novelty=familiar, slow=None) is None


def test_a_model_may_itself_say_unknown(gate):
    doubtful = model(unknown=0.8, flood=0.1)
    assert verdict(gate, quick=doubtful, slow=model(flood=0.01)) == ("unknown", "quick")
    assert verdict(gate, quick=doubtful, slow=model(flood=0.9)) == ("flood", "slow")


def test_batches_do_not_change_a_verdict(gate):
    def decide(start, stop):
        return answers(
            gate.decide(Votes.from_opinions(OPINIONS, pd.RangeIndex(start, stop), CLASSES))
        )

    parts = [decide(*ends) for ends in ((0, 0), (0, 1), (1, 2), (2, 9), (9, 600))]
    np.testing.assert_array_equal(np.hstack(parts), decide(0, 600))


def test_its_probabilities_agree_with_its_verdicts(gate):
    votes, _ = votes_on(TRUTH, **OPINIONS, late=rule("rule"))
    decision = gate.decide(votes)
    probabilities = probabilities_of(decision, votes)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    given = probabilities[np.arange(len(TRUTH)), decision.label]
    np.testing.assert_array_equal(given, decision.confidence)


@pytest.mark.parametrize("name", LEARNERS)
def test_fitting_repeats_and_survives_saving(name, tmp_path):
    fitted(name).save(tmp_path)
    loaded = GATES[name]()
    loaded.load(tmp_path)
    votes, _ = votes_on(TRUTH, **OPINIONS)
    np.testing.assert_array_equal(
        answers(loaded.decide(votes)), answers(fitted(name).decide(votes))
    )


@pytest.mark.parametrize("name", LEARNERS)
def test_what_was_learnt_follows_the_names_of_classes(name):
    gate, others = fitted(name), ("benign", "scan", "another", "flood")
    labels = [
        np.array(classes)[gate.decide(votes_on(TRUTH, classes, **OPINIONS)[0]).label]
        for classes in (CLASSES, others)
    ]
    np.testing.assert_array_equal(*labels)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("opinions", [{"absent": None}, {"checks": rule()}, {"slow": model()}])
def test_it_can_be_fitted_on_next_to_nothing(name, rows, opinions):
    gate = GATES[name]()
    gate.fit(*votes_on(np.array(["benign"] * rows), **opinions))
    assert verdict(gate, slow=model(flood=0.9)) == ("flood", "slow")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("idcg", '{"theta": NaN}'),
        ("idcg", '{"format": 2}'),
        ("idcg", '{"weights": {}}'),
        ("weighted_average", '{"weights": {"slow": -1}}'),
        ("stacking", '{"coefficients": {"slow": {"scan": {"benign": 1e300}}}}'),
        ("calibrated", '{"curves": {"slow": {"scan": [1]}}}'),
        ("cascade", '{"sure": {"quick": "always"}}'),
        ("cascade", "[" * 10_000),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_state_is_refused(name, text, tmp_path):
    (tmp_path / "gate.json").write_text(text)
    with pytest.raises(ValueError, match="validation error"):
        GATES[name]().load(tmp_path)
