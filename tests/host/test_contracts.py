"""Each thing that the plugin contracts promise, shown by a small plugin."""

import json
from contextlib import ExitStack

import pandas as pd
import pytest

from aegis_core import AegisError, features, score
from aegis_core.capture import SECOND, Capture, decode
from aegis_core.model import save_model
from aegis_core.pipeline.session import Session
from aegis_core.profile.ensemble import build_ensemble
from aegis_core.profile.loading import read_profile

BIG = {"use": "oversized", "limit": 800}  # frames 8 to 10 of `capture`
any_batch_size = pytest.mark.parametrize("batch_size", [1, 3, 100])


def labels(result):
    return result.verdicts["label"].tolist()


def test_a_simple_expert_is_one_method(profile, capture):
    result = score(capture, profile(size=BIG))
    assert labels(result) == ["benign"] * 7 + ["oversized"] * 3
    accused = result.verdicts.iloc[7:]
    assert set(accused["decided_by"]) == {"size"}
    assert accused["confidence"].tolist() == pytest.approx([0.9] * 3)
    assert result.incidents[["label", "source", "packets"]].to_numpy().tolist() == [
        ["oversized", "10.45.0.2", 3]
    ]


@any_batch_size
def test_evidence_reaches_the_incident(profile, capture, batch_size):
    (incident,) = score(capture, profile(size=BIG), batch_size=batch_size).summary["incidents"]
    assert incident["findings"][0]["facts"] == {"packet_length": 864}


@any_batch_size
def test_an_opinion_may_come_late(profile, capture, batch_size):
    result = score(capture, profile(size=BIG, late={"use": "hindsight"}), batch_size=batch_size)
    assert labels(result)[:2] == ["first", "benign"]
    assert result.summary["incidents"][0]["findings"][0]["facts"] == {"rows_seen": 10}


@any_batch_size
def test_an_opinion_on_a_group_reaches_its_frames(profile, capture, batch_size):
    path = profile(groups={"use": "shortgroup", "reads": "fours"})
    assert labels(score(capture, path, batch_size=batch_size)) == ["benign"] * 8 + ["short"] * 2
    table = features(capture, "fours", batch_size=batch_size)
    assert table[["packet", "members"]].to_numpy().tolist() == [[1, 4], [5, 4], [9, 2]]


@any_batch_size
def test_a_gate_may_ask_about_only_some_rows(profile, capture, batch_size):
    path = profile("sparing", first=BIG, second={"use": "counting"})
    result = score(capture, path, batch_size=batch_size)
    assert result.summary["experts"]["second"]["shown"] == [8, 9, 10]
    assert labels(result) == ["benign"] * 7 + ["shown"] * 3


@pytest.mark.parametrize(("silence", "expected"), [(59, []), (61, ["silence"])])
def test_time_may_pass_with_no_packets(profile, capture, silence, expected):
    ensemble = build_ensemble(read_profile(profile(dog={"use": "watchdog"})))
    with ExitStack() as stack:
        session = Session(ensemble, [str(capture)], stack)
        for packets in decode([Capture(str(capture))]):
            session.feed(packets)
        session.advance(int(packets.frames["clock"][-1]) + silence * SECOND)
        list(session.finish())
    assert [incident["label"] for incident in session.incidents] == expected


@pytest.fixture
def model(profile, tmp_path):
    ensemble = build_ensemble(read_profile(profile(size={"use": "longest"})), untrained=True)
    rows = pd.DataFrame({"packet_length": [500, 900]})
    ensemble.experts["size"].fit(rows, pd.Series(["benign", "oversized"]))
    save_model(tmp_path / "model", "mine", ensemble.profile, ensemble.experts, {})
    return tmp_path / "model"


def test_a_model_carries_its_state_and_its_profile(model, capture):
    result = score(capture, model=model)
    assert labels(result) == ["benign"] * 4 + ["oversized"] * 6
    assert result.summary["profile"] == "mine"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "newer Aegis"),
        ({"experts": {}}, "holds no trained 'longest'"),
        ({"experts": {"size": {"use": "longest", "folder": "../elsewhere"}}}, "not a model"),
        ({"experts": {"size": {"use": "longest", "folder": "gone"}}}, "limit.json"),
        ({"profile": {}}, "experts"),
    ],
)
def test_a_damaged_model_is_refused(model, capture, change, cause):
    manifest = model / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(AegisError, match=cause):
        score(capture, model=model)


def test_an_untrained_expert_asks_for_a_model(profile, capture):
    with pytest.raises(AegisError, match="must be trained"):
        score(capture, profile(size={"use": "longest"}))


def test_gates_work_on_the_union_of_mapped_classes(profile, capture):
    huge = {"use": "oversized", "limit": 1000, "classes": {"oversized": "huge"}}
    assert labels(score(capture, profile(a=huge, b=BIG)))[6:] == [
        *("benign", "oversized", "oversized", "huge")
    ]


def test_a_class_may_be_mapped_to_benign(profile, capture):
    result = score(capture, profile(size={**BIG, "classes": {"oversized": "benign"}}))
    assert result.summary["labels"] == {"benign": 10}


@pytest.mark.parametrize("gate", ["priority", "allclear"])
def test_no_opinion_is_never_benign(profile, capture, gate):
    result = score(capture, profile(gate, shy={"use": "undecided"}))
    assert labels(result) == ["unknown", "benign"] * 5
    assert result.summary["inspected"] == result.summary["could_not_judge"][0]["packets"] == 5


@pytest.mark.parametrize("fault", ["raises", "exits", "table", "sum", "row", "class", "close"])
def test_a_failed_expert_fails_the_run_by_name(profile, capture, fault):
    path = profile(size=BIG, shaky={"use": "faulty", "fault": fault, "optional": True})
    with pytest.raises(AegisError, match="expert 'shaky'"):
        score(capture, path)


def test_only_an_optional_expert_may_be_absent(profile, capture):
    absent = {"use": "faulty", "fault": "absent"}
    told = score(capture, profile(size=BIG, gone={**absent, "optional": True})).summary["experts"]
    assert (told["gone"]["ran"], told["gone"]["reason"]) == (False, "its program is not installed")
    for experts in {"size": BIG, "gone": absent}, {"gone": {**absent, "optional": True}}:
        with pytest.raises(AegisError, match="not installed"):
            score(capture, profile(**experts))
