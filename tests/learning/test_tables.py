import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import cross_val_score

from aegis_core import AegisError, Classifier, evaluate, explain, repair, score, train
from support.places import PUBLIC, public


@pytest.fixture(scope="module")
def model(flows, quick, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "flows.model"
    return train(flows, label="Label", output=path, overrides=quick).path


def test_what_gives_the_label_away_is_dropped(flows, quick):
    summary = evaluate(flows, label="label", overrides=quick).summary
    assert summary["dropped_columns"] == ["Seq", "Src IP", "Timestamp", "Attack Type"]
    assert summary["split"] == "stratified"
    assert 0.75 < summary["results"]["catboost"]["accuracy"] < 0.92  # the best possible is 0.86
    kept = evaluate(flows, label="Label", keep=["seq"], overrides=quick)
    assert kept.results["accuracy"].item() > 0.97


def test_nothing_is_learnt_from_the_test_rows(flows, quick):
    ours, theirs = flows[::2], flows[1::2]
    shuffled = theirs.assign(Label=np.random.default_rng(1).permutation(theirs["Label"]))
    given = [
        evaluate(ours, "quality", label="Label", test=test, overrides=quick).predictions
        for test in (theirs, shuffled, pd.concat([theirs, theirs.assign(bytes=1e6)]))
    ]
    for other in given[1:]:
        assert list(other["confidence"][: len(theirs)]) == list(given[0]["confidence"])


def test_groups_stay_whole_and_time_runs_forward(flows, quick):
    parts = evaluate(flows, label="Label", group="site", overrides=quick).splits["part"]
    assert (parts.groupby(flows["site"]).nunique() == 1).all()
    mixed = flows.assign(when=np.random.default_rng(0).permutation(900))
    parts = evaluate(mixed, label="Label", time="when", overrides=quick).splits["part"]
    assert mixed["when"][parts == "train"].max() < mixed["when"][parts == "test"].min()


def test_the_figures_agree_with_scikit_learn(flows, quick, tmp_path):
    done = evaluate(flows, label="Label", overrides=quick, output=tmp_path / "out")
    saved = pd.read_parquet(tmp_path / "out/predictions.parquet")
    truth, given = saved["truth"].astype(str), saved["label"].astype(str)
    result = done.summary["results"]["catboost"]
    assert result["accuracy"] == pytest.approx(accuracy_score(truth, given))
    f1 = f1_score(truth, given, labels=truth.unique(), average="macro")
    assert result["macro_f1"] == pytest.approx(f1)
    assert (
        result["intervals"]["accuracy"][0] < result["accuracy"] < result["intervals"]["accuracy"][1]
    )
    assert {"catboost:benign", "catboost:flood"} <= set(saved)


def test_repeated_rows_are_scored_apart(flows, quick):
    result = evaluate(pd.concat([flows] * 2), label="Label", overrides=quick).summary["results"]
    assert 0 < result["catboost"]["without_repeated_rows"]["rows"] < result["catboost"]["rows"] / 2


def test_a_stored_model_gives_the_verdicts_of_the_one_in_memory(flows, quick, model):
    fresh = Classifier(overrides=quick).fit(flows.drop(columns="Label"), flows["Label"])
    stored = score(flows, model=model).verdicts
    assert list(stored["confidence"]) == list(fresh.verdicts(flows)["confidence"])
    assert list(stored["row"][:2]) == [1, 2]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.parquet"])
def test_columns_are_matched_by_name(flows, model, tmp_path, name):
    path, other = (
        tmp_path / name,
        flows[flows.columns[::-1]].rename(columns=lambda c: f" {c.upper()}"),
    )
    other[" PROTO"] = other[" PROTO"].str.upper()
    if name.endswith("parquet"):
        other.to_parquet(path)
    else:
        other.to_csv(path, sep="\t" if "tsv" in name else ";", index=False)
    labels = score(path, model=model, output=tmp_path / "out").verdicts["label"]
    assert list(labels) == list(score(flows, model=model).verdicts["label"])
    assert explain(tmp_path / "out", row=900).summary["gate"]["label"] == labels.iloc[-1]


def test_a_missing_column_is_named(flows, model):
    with pytest.raises(AegisError, match="seconds"):
        score(flows.drop(columns="seconds"), model=model)


def test_data_far_from_training_is_unknown_and_no_attack(aegis, flows, model, tmp_path):
    flows[:200].assign(bytes=-500, seconds=1e7).to_csv(tmp_path / "far.csv", index=False)
    done = aegis("score", tmp_path / "far.csv", "-m", model, "--json", "--fail-on-attack")
    assert (done.status, json.loads(done.out)["labels"]) == (0, {"unknown": 200})
    assert "far from the model's training data" in done.err


@pytest.mark.parametrize("gate", ["stacking", "calibrated", "weighted_average", "cascade", "idcg"])
def test_a_gate_is_swapped_without_retraining(flows, model, gate):
    result = evaluate(flows, label="Label", model=model, overrides={"gate.use": gate})
    assert result.results["accuracy"].item() > 0.75


def test_a_class_named_unknown_is_not_the_verdict_unknown(flows, quick, tmp_path):
    rows = flows.replace({"Label": {"scan": "unknown"}})
    model = train(rows, label="Label", output=tmp_path / "m", overrides=quick).path
    assert score(rows[600:], model=model).summary["labels"]["Unknown"] > 200
    far = evaluate(rows[600:].assign(bytes=-500, seconds=1e7), label="Label", model=model)
    assert far.results["accuracy"].item() == 0


def test_labels_with_no_benign_class_are_warned_of(flows, quick):
    coded = flows.assign(Label=np.repeat([0, 1, 2], 300))
    (warning,) = evaluate(coded, label="Label", overrides=quick).summary["warnings"]
    assert "no class of 'Label' is benign" in warning


def test_a_model_tested_on_its_own_data_or_on_other_classes_says_so(flows, quick, tmp_path):
    flows.to_csv(path := tmp_path / "flows.csv", index=False)
    model = train(path, label="Label", output=tmp_path / "m", overrides=quick).path
    (warning,) = evaluate(path, label="Label", model=model).summary["warnings"]
    assert "was trained on a file of this name" in warning
    other = flows.replace({"Label": {"scan": "probe", "flood": "FLOOD"}})
    (warning,) = evaluate(other, label="Label", model=model).summary["warnings"]
    assert "'probe' is no class of the model" in warning


@pytest.mark.parametrize("option", [{"drop": ["label"]}, {"group": "Label"}, {"time": "Label"}])
def test_the_label_serves_no_other_option(flows, tmp_path, option):
    with pytest.raises(AegisError, match="'Label' is the label"):
        train(flows, label="Label", output=tmp_path / "m", **option)


def test_a_column_named_as_the_truth_is_never_filled_with_it(flows, quick):
    rows = flows.assign(true_label=np.random.default_rng(1).permutation(flows["Label"].str.lower()))
    assert "true_label" in evaluate(rows, label="Label", overrides=quick).summary["dropped_columns"]


def test_testing_on_a_repaired_table_is_warned_of(flows, quick, tmp_path):
    repair(flows[::2], output=(path := tmp_path / "repaired.csv"))
    (warning,) = evaluate(path, label="Label", overrides=quick).summary["warnings"]
    assert "repaired.csv: `aegis repair` made it" in warning
    assert not evaluate(path, label="Label", test=flows[1::2], overrides=quick).summary["warnings"]


def test_one_group_gives_no_interval(flows, model, tmp_path):
    done = evaluate(flows.assign(site=1), label="Label", group="site", model=model, output=tmp_path)
    assert done.summary["results"]["catboost"]["intervals"]["accuracy"] is None


def test_leaving_each_attack_out(flows, quick):
    found = evaluate(flows, label="Label", open_set=True, overrides=quick).summary["results"]
    left_out = found["catboost"]["open_set"]["left_out"]
    assert set(left_out) == {"flood", "scan"}
    assert all(0.6 < each["auroc"] < 0.95 for each in left_out.values())  # the classes overlap


def test_it_is_a_scikit_learn_estimator(flows, quick):
    X, y = flows[["bytes", "seconds"]].to_numpy(), pd.factorize(flows["Label"])[0]
    assert cross_val_score(Classifier(overrides=quick), X, y, cv=2).mean() > 0.75


def test_the_estimator_keeps_scikit_learns_habits(flows, quick):
    X, y = flows[["bytes", "Proto"]], flows["Label"].replace("scan", "unknown")
    fitted = pickle.loads(pickle.dumps(Classifier(overrides=quick).fit(X, y)))
    assert fitted.score(X, y) > 0.75
    assert list(fitted.feature_names_in_) == ["bytes", "Proto"]
    assert list(fitted.verdicts(X[5:7]).index) == [5, 6]
    with pytest.warns(UserWarning, match="valid feature names"):
        assert list(fitted.predict(X.to_numpy())) == list(fitted.predict(X))
    with pytest.raises(ValueError, match="has 3 features"):
        fitted.fit(X.to_numpy(), y).predict(flows[["seconds", *X]].to_numpy())
    with pytest.raises(ValueError, match="a name of its own"):
        fitted.fit(X, y.replace("flood", "Normal"))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"../escape": "x"}, "outside the archive"),
        ({"model.json": '{"format": 2}'}, "needs a newer Aegis"),
        ({"expert-0/trees.cbm": "junk"}, "loading 'catboost'"),
        ({"expert-1/density.npz": b"\x80\x04cos\nsystem\n."}, "loading 'novelty'"),
    ],
)
def test_a_hostile_model_is_refused(flows, model, tmp_path, entries, cause):
    with zipfile.ZipFile(model) as sound, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for name, data in ({name: sound.read(name) for name in sound.namelist()} | entries).items():
            bad.writestr(name, data)
    with pytest.raises(AegisError, match=cause):
        score(flows, model=tmp_path / "bad")


def test_training_replaces_nothing_but_a_model(flows, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(AegisError, match="is not a model"):
        train(flows, label="Label", output=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("table", public("flows/5G_NIDD_1000.csv"))
def test_a_model_of_a_public_table_scores_a_capture(table, quick, tmp_path):
    trained = train(table, label="Attack_Type", output=tmp_path / "m", overrides=quick)
    assert {"Seq", "Offset"} <= set(trained.summary["dropped_columns"])
    assert any("another label" in line for line in trained.summary["quality"])
    result = score(PUBLIC / "captures/attacks/pcaphunt_ps-tcp_syn.pcap", model=trained.path)
    assert result.summary["unit"] == "flow"
    assert all("frame.number" in each["filter"] for each in result.summary["incidents"])
    assert result.verdicts["packet"].is_unique


def test_the_checks_of_the_default_profile_sit_out_on_a_table(flows, quick):
    results = evaluate(flows, "default", label="Label", overrides=quick).summary["results"]
    assert "fragments" in results["default"]["did_not_run"]


def test_a_files_name_need_not_be_text(flows, quick, tmp_path):
    flows.to_csv(path := tmp_path / "caf\udce9.csv", index=False)
    assert evaluate(path, label="Label", overrides=quick, output=tmp_path / "out").summary["rows"]
    assert train(path, label="Label", overrides=quick, output=tmp_path / "m").path.is_file()
