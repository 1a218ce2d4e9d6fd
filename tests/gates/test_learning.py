"""Each gate learns what it claims to, judged on rows that it was not fitted on."""

import numpy as np
import pandas as pd
import pytest

from aegis_core import Opinion
from aegis_gates.average import WeightedAverage
from aegis_gates.calibrated import Calibrated
from aegis_gates.cascade import Cascade
from aegis_gates.idcg import ConfidenceGate
from aegis_gates.override import SignatureOverride
from aegis_gates.stacking import Stacking
from support.voting import model, noisy, rule, truths, verdict, votes_on


def accuracy(gate, votes, truth):
    return (gate.decide(votes).label == truth).mean()


def boastful_beside_modest(seed):
    truth = truths(4000, seed)
    boastful, modest = noisy(truth, 0.5, seed + 1, 20), noisy(truth, 2.5, seed + 2, 0.2)
    return votes_on(truth, boastful=boastful, modest=modest)


@pytest.mark.parametrize("make", [WeightedAverage, Stacking, Calibrated])
def test_a_boastful_expert_is_found_out(make):
    gate, (votes, truth) = make(), boastful_beside_modest(10)
    assert accuracy(gate, votes, truth) < 0.75
    gate.fit(*boastful_beside_modest(0))
    assert accuracy(gate, votes, truth) > (votes["modest"].label == truth).mean() - 0.01


@pytest.mark.parametrize("make", [Stacking, Calibrated])
def test_confidence_comes_to_match_accuracy(make):
    gate, (votes, truth) = make(), boastful_beside_modest(10)
    gate.fit(*boastful_beside_modest(0))
    assert gate.decide(votes).confidence.mean() == pytest.approx(
        accuracy(gate, votes, truth), abs=0.02
    )


@pytest.mark.parametrize("make", [WeightedAverage, Stacking, Calibrated])
def test_a_rule_is_overruled_only_on_its_record(make):
    truth = truths(2000)
    wrong = Opinion.flag(pd.Series(truth == "benign"), "flood", 0.92)
    gate, sure = make(), model(flood=0.001, scan=0.001)
    assert verdict(gate, checks=rule("flood"), slow=sure) == ("flood", "checks")
    gate.fit(*votes_on(truth, checks=wrong, slow=noisy(truth, 3, 1)))
    assert verdict(gate, checks=rule("flood"), slow=sure) == ("benign", "slow")
    assert verdict(gate, checks=rule("scan"), slow=sure) == ("scan", "checks")


def test_given_weights_are_kept():
    gate = WeightedAverage({"boastful": 3})
    gate.fit(*boastful_beside_modest(0))
    votes, _ = votes_on(["flood"], boastful=model(flood=0.8), modest=model(flood=0.2))
    assert gate.decide(votes).confidence[0] == pytest.approx((3 * 0.8 + 0.2) / 4)


def test_not_knowing_a_class_is_no_vote_against_it():
    assert verdict(WeightedAverage(), a=model(flood=0), b=model(scan=0.9)) == ("scan", "b")


def test_signature_override():
    models = {"ncre": model(flood=0.99), "catboost": model(scan=0.6)}
    assert verdict(SignatureOverride(), rules=rule("flood", 0.51), **models) == ("flood", "rules")
    assert verdict(SignatureOverride(), rules=rule(), **models) == ("scan", "catboost")
    assert verdict(SignatureOverride(model="ncre"), **models) == ("flood", "ncre")


def test_the_confidence_gate_tunes_its_thresholds_unless_they_are_given():
    def floods(shares):
        return Opinion.from_probabilities(
            pd.DataFrame({"benign": 1 - np.array(shares), "flood": shares})
        )

    # The centroids are right at 0.72 and wrong at 0.68; the model is wrong up to 0.62.
    votes, truth = votes_on(
        ["flood", "benign", "benign"],
        catboost=floods([0.38, 0.38, 0.32]),
        ncre=floods([0.72, 0.68, 0.9]),
    )
    tuned, given = ConfidenceGate(), ConfidenceGate(theta=0.8)
    assert accuracy(tuned, votes, truth) < 1
    for gate in (tuned, given):
        gate.fit(votes, truth)
    assert (tuned.learnt.theta, tuned.learnt.tau) == (0.70, 0.65)
    assert accuracy(tuned, votes, truth) == 1 > accuracy(given, votes, truth)


def stages(seed):
    truth = truths(20_000, seed)
    return truth, {"quick": noisy(truth, 3, seed + 1), "slow": noisy(truth, 4.5, seed + 2)}


def test_the_cascade_spares_most_rows_and_keeps_the_accuracy():
    gate, (truth, opinions) = Cascade(), stages(0)
    gate.fit(*votes_on(truth, **opinions))
    truth, opinions = stages(10)
    votes, codes = votes_on(truth, **opinions)
    earlier, _ = votes_on(truth, quick=opinions["quick"], slow=None)
    asked = gate.ask("slow", lambda: earlier)
    assert 0 < asked.mean() < 0.3
    assert gate.ask("novelty", lambda: earlier) is None
    assert (votes["quick"].label == codes).mean() < 0.98
    assert accuracy(gate, votes, codes) > (votes["slow"].label == codes).mean() - 0.002

    slow = pd.DataFrame(opinions["slow"].table, columns=opinions["slow"].classes)[asked]
    spared, _ = votes_on(truth, quick=opinions["quick"], slow=Opinion.from_probabilities(slow))
    np.testing.assert_array_equal(gate.decide(spared).label, gate.decide(votes).label)


def test_the_cascade_does_not_trade_a_rare_attack_for_speed():
    truth = np.array(["flood"] * 3 + ["benign"] * 19_997)
    quick = pd.DataFrame({"benign": np.where(truth == "flood", 0.9, 0.99)})
    quick["flood"] = 1 - quick["benign"]
    votes, codes = votes_on(
        truth, quick=Opinion.from_probabilities(quick), slow=noisy(truth, 9, seed=0)
    )
    gate = Cascade()
    gate.fit(votes, codes)
    assert accuracy(gate, votes, codes) == 1
    assert gate.ask("slow", lambda: votes_on(truth, quick=None)[0]) is None


def test_a_rule_that_found_nothing_settles_nothing():
    for opinion, asked in ((rule(), True), (rule("scan"), False)):
        earlier, _ = votes_on(["scan"], checks=opinion)
        assert Cascade().ask("slow", lambda earlier=earlier: earlier).tolist() == [asked]
