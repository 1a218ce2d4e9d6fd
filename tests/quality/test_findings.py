import json

import numpy as np
import pandas as pd
import pytest

from aegis_core import AegisError, evaluate, quality, repair, train
from aegis_core.tables import read_table
from aegis_core.testing import sample_table
from simulator import corpus
from support.places import public

LABELS = ("Label", "Attack_Type", "Attack Type")


def columns_of(found, kind):
    return {
        name
        for each in found.summary["findings"]
        if each["kind"] == kind
        for name in each["columns"]
    }


@pytest.mark.parametrize(
    ("name", "kind", "columns"),
    [
        ("5G_NIDD_1000", "leak", {"Seq", "Offset"}),
        ("5G_NIDD_1000", "conflicting_labels", set()),
        ("pfcp_cicflowmeter_15s", "leak", {"Timestamp"}),
        ("cicids2017_multiclass", "duplicates", set()),
        ("cicids2017_multiclass", "broken_rule", {"Flow IAT Min"}),
        ("cicids2017_web_original_header", "infinities", {"Flow Packets/s"}),
    ],
)
@pytest.mark.parametrize("folder", public("flows"))
def test_known_faults_of_public_tables(folder, name, kind, columns):
    found = quality(folder / f"{name}.csv", quick=True)
    assert kind in list(found.findings["kind"])
    assert columns <= columns_of(found, kind)


@pytest.mark.parametrize("path", [pytest.param(None, id="simulated"), *public("flows/*.csv")])
def test_planted_faults_are_found_and_lower_their_indicator(path):
    table = read_table(path) if path else sample_table().rename(columns={"label": "Label"})
    label = next(name for name in LABELS if name in table)
    clean, dice = quality(table, label=label, quick=True), np.random.default_rng(0)
    features = table.drop(columns=[label, *clean.summary["dropped_columns"]])
    column = features.select_dtypes("number").dropna(axis=1).nunique().idxmax()
    rows, codes = dice.random(len(table)) < 0.03, pd.factorize(table[label])[0]
    copies = table[rows].assign(
        **{label: table[label].unique()[(codes[rows] + 1) % (codes.max() + 1)]}
    )
    faults = {
        ("nulls", "integrity", column): table.assign(**{column: table[column].mask(rows)}),
        ("text_among_numbers", "consistency", column): table.assign(
            **{column: table[column].astype(str).mask(rows, "oops")}
        ),
        ("conflicting_labels", "consistency", label): pd.concat([table, copies]),
        ("leak", "independence", "planted"): table.assign(
            planted=codes + dice.random(len(table)) / 2
        ),
    }
    for (kind, indicator, name), faulty in faults.items():
        found = quality(faulty, label=label, quick=True)
        assert name in columns_of(found, kind), kind
        assert found.summary["indicators"][indicator] < clean.summary["indicators"][indicator], kind
    assert columns_of(clean, "leak") <= set(clean.summary["dropped_columns"])


def test_rows_count_from_one_and_what_is_not_measured_has_no_weight():
    table = sample_table(500).fillna({"seconds": 1})
    table.loc[[0, 41], "packets"] = np.nan
    summary = quality(table, label="label").summary
    assert next(each for each in summary["findings"] if each["kind"] == "nulls")["rows"] == [1, 42]
    assert (summary["indicators"]["timeliness"], summary["weights"]["timeliness"]) == (None, 0)
    assert sum(summary["weights"].values()) == pytest.approx(1)


def test_wrong_labels_constant_columns_and_order():
    dice, kind = np.random.default_rng(0), np.repeat([0, 1], 1000)
    table = pd.DataFrame({f"x{n}": dice.normal(kind * 2.5) for n in range(4)}).assign(still=7)
    kind[[5, 1500]] = 1, 0
    found = quality(table.assign(Label=np.array(["benign", "flood"])[kind]))
    rows = found.findings.set_index("kind")["rows"]
    assert {6, 1501} <= set(rows["likely_wrong_labels"])
    assert (columns_of(found, "constant_columns"), "row_order" in rows) == ({"still"}, True)


def test_drift_from_a_table_and_from_a_model(tmp_path):
    table = sample_table(1000)
    moved = table.assign(seconds=table["seconds"] * 5)
    model = train(
        table, label="label", output=tmp_path / "m", overrides=["experts.catboost.iterations=3"]
    )
    for basis in ({"reference": table}, {"model": model.path}):
        assert columns_of(quality(moved, quick=True, **basis), "drift") == {"seconds"}
        assert columns_of(quality(table[::2], quick=True, **basis), "drift") == set()


def test_a_rule_is_data_and_runs_no_code(tmp_path):
    rule = f"__import__('os').mkdir('{tmp_path}/ran') = 1"
    with pytest.raises(AegisError, match="rule"):
        quality(sample_table(9), overrides={"quality.indicators.consistency.rules": {"r": rule}})
    assert list(tmp_path.iterdir()) == []


def test_windows_report_a_drop_between_cycles(aegis, tmp_path):
    table = sample_table(4000)
    table.loc[2100:, "packets"] = np.nan
    table.to_csv(tmp_path / "t.csv", index=False)
    words = "--window", 1000, "--quick", "--json", "-o", tmp_path / "out", "--fail-under", 0.95
    done = aegis("quality", tmp_path / "t.csv", *words)
    windows = json.loads(done.out)["windows"]
    assert (done.status, "drop" in [each["trigger"] for each in windows]) == (1, True)
    assert windows[0]["score"] > 0.95 > windows[-1]["score"]
    assert (tmp_path / "out/trend.png").read_bytes().startswith(b"\x89PNG")


def test_a_capture_tells_its_own_loss(tmp_path):
    values = []
    for loss in (0, 0.1):
        corpus(
            folder := tmp_path / str(loss),
            [1],
            ["syn_scan"],
            applications=["download"],
            packets=3000,
            loss=loss,
        )
        found = quality(folder / "run-1.pcap", labels=folder / "labels.csv", quick=True)
        values.append(found.summary["indicators"]["transmission"])
    assert values[0] > 0.99 > 0.98 > values[1]


@pytest.mark.parametrize("method", ["sigma", "iqr", "forest"])
def test_repair_logs_each_change_and_spares_the_attacks(tmp_path, method):
    table = sample_table(900)
    table = pd.concat([table, table[table["label"] == "benign"][:20]], ignore_index=True)
    table.loc[table["label"] == "flood", "packets"] *= 1000
    table.to_csv(source := tmp_path / "in.csv", index=False)
    before = source.read_bytes()
    done = repair(source, output=tmp_path / "out.csv", overrides=[f"repair.outliers={method}"])
    written = pd.read_csv(tmp_path / "out.csv")
    actions = done.changes["action"].value_counts()
    removed, added = actions.filter(like="remove").sum(), actions.filter(like="add").sum()
    assert (source.read_bytes(), len(written)) == (before, len(table) - removed + added)
    assert removed >= 20
    assert not written.isna().any(axis=None)
    assert (written["label"] == "flood").sum() >= (table["label"] == "flood").sum()
    with pytest.raises(AegisError, match="input"):
        repair(source, output=source)


@pytest.mark.parametrize("path", public("flows/5G_NIDD_1000.csv"))
def test_the_default_repair_lowers_no_attacks_recall(path):
    quick = {"experts.catboost.iterations": 40, "experts.novelty": None}
    results = evaluate(path, ["catboost", "quality"], label="Attack_Type", overrides=quick).summary
    raw, repaired = (
        pd.DataFrame(each["per_class"]).loc["recall"] for each in results["results"].values()
    )
    assert (repaired - raw).drop("benign").min() > -0.03


def test_a_folder_of_tables_is_read_without_its_hidden_copies(tmp_path):
    for name in ("a.csv", "more.csv/part-0.csv", ".ipynb_checkpoints/a.csv", "._a.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        sample_table(100).to_csv(tmp_path / name, index=False)
    assert quality(tmp_path, quick=True).summary["rows"] == 200
    assert repair(tmp_path).summary["rows"]["before"] == 200


def test_an_output_that_cannot_be_written_is_known_before_the_data_is_read(aegis, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "did not write" in aegis("quality", "absent.csv", "-o", tmp_path).err
    with pytest.raises(AegisError, match="did not write"):
        quality("absent.csv", output=tmp_path)


def test_a_column_of_times_can_be_kept():
    table = sample_table(300).assign(when=pd.date_range("2026", periods=300, tz="UTC"))
    assert "label_noise" in quality(table, keep=["when"]).summary["details"]


def test_the_seed_of_a_repair_counts():
    table = sample_table(600).query("label == 'benign' or index < 200")
    first, again, other = (repair(table, seed=seed).table for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("twin", [quality, repair])
def test_a_twin_refuses_what_the_command_could_not_be_given(twin):
    with pytest.raises(AegisError, match="the seed, -1"):
        twin(sample_table(50), seed=-1)
    with pytest.raises(AegisError, match="paths or data frames"):
        twin(np.zeros((3, 3)))


def test_a_repaired_table_holds_no_formula_and_keeps_its_numbers(tmp_path):
    table = sample_table(100).rename(columns={"packets": "=1+1"}).assign(label=[-1, 1] * 50)
    repair(table, output=tmp_path / "r.csv")
    written = pd.read_csv(tmp_path / "r.csv")
    assert (written.columns[0], set(written["label"])) == ("'=1+1", {-1, 1})
