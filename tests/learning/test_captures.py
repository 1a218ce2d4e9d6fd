import gzip

import pandas as pd
import pytest

from aegis_core import AegisError, evaluate, score, train
from aegis_core.learning.captures import CaptureCorpus
from support.scene import VICTIM, Scene
from support.traffic import PHONE, RADIO, START
from workshop.packets import udp


def test_captures_are_split_whole_and_profiles_share_the_split(runs, quick):
    done = evaluate(runs, ["native", "she-cb"], labels=runs / "labels.csv", overrides=quick)
    assert done.summary["split"] == "capture"
    assert (done.splits.groupby("capture", observed=True)["part"].nunique() == 1).all()
    native, paper = done.summary["results"].values()
    assert native["rows"] == paper["rows"]
    assert native["incidents"]["attacks"] >= 2


def test_a_split_by_packet_stands_beside_the_honest_one(runs, quick):
    options = {"labels": runs / "labels.csv", "overrides": quick | {"training.folds": 1}}
    summary = evaluate(runs, "she-cb", split="packet", **options).summary
    result = summary["results"]["she-cb"]
    assert summary["split"] == "packet"
    assert result["accuracy"] > result["split_by_capture"]["accuracy"]


def test_a_class_in_one_capture_is_split_by_time(runs, quick):
    captures = [runs / f"run-{seed}.pcap" for seed in (7000, 7001, 7002, 7004)]
    summary = evaluate(captures, "native", labels=runs / "labels.csv", overrides=quick).summary
    assert summary["split_details"]["split_by_time"] == ["scan"]


def test_figures_by_packet_and_by_flow_are_told_apart(runs, quick):
    options = {"labels": runs / "labels.csv", "overrides": quick | {"training.folds": 1}}
    own, other = runs / "run-7000.pcap", runs / "run-7002.pcap"
    summary = evaluate(own, ["native", "catboost"], test=other, **options).summary
    assert [each["unit"] for each in summary["results"].values()] == ["packet", "flow"]
    assert any("compare their incidents" in line for line in summary["warnings"])


def test_a_model_trained_on_flows_scores_captures(runs, quick, tmp_path):
    options = {"labels": runs / "labels.csv", "overrides": quick, "output": tmp_path / "m"}
    model = train(runs, "catboost", **options).path
    result = score(runs / "run-7001.pcap", model=model)
    assert (result.summary["unit"], "scan" in list(result.incidents["label"])) == ("flow", True)


def test_a_sites_benign_traffic_stops_alarming_and_attacks_still_do(tmp_path):
    def site(name, attack=False):
        """Each camera streams far more, one way, than the shipped model takes for normal."""
        scene = Scene(tmp_path / name)
        scene.dice.seed(name)
        subscribers = scene.residents(4, seconds=30)
        for s in subscribers[:2]:
            for n in range(6000):
                packet = udp(s.ue, VICTIM, 20_000 + n % 300, 9999, bytes(1000))
                scene.up(5 + n / 3000, s, packet)
        if attack:
            scene.scan(subscribers[2])
            scene.flood(subscribers[3])
        return scene.write()

    captures = [site(f"{n}.pcap") for n in range(3)]
    trained = train(captures, "native", benign=True, output=tmp_path / "site.model")
    before, after = trained.summary["before"], trained.summary["after"]
    assert before["false_alarms"] > 0 == after["false_alarms"]
    assert after["recall"] > before["recall"] - 0.03
    incidents = score(site("new.pcap", attack=True), model=trained.path).incidents
    assert sorted(zip(incidents["label"], incidents["packets"], strict=True)) == [
        ("flood", 3000),
        ("scan", 400),
    ]


def labelled(capture, text):
    (capture.parent / "labels.csv").write_text(text)
    labels = CaptureCorpus([str(capture)], capture.parent / "labels.csv").cases["label"]
    return "".join(label[0] for label in labels)


WHEN = pd.Timestamp(START, unit="s").isoformat()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("capture,label\nten.pcap,flood", "f" * 10),
        ("capture,label,first_packet,last_packet\nten.pcap,flood,2,3", "bff" + "b" * 7),
        ("My labels\n\nCapture;Label;First Packet\nten.pcap;scan;9\n\n", "b" * 8 + "ss"),
        (f"capture,label,address\nten.pcap,scan,{PHONE}", "s" * 10),
        (f"capture,label,address,teid\nten.pcap,scan,{RADIO},0x1", "s" * 10),
        (f"capture,label,start,end\nten.pcap,scan,{WHEN}.03Z,{WHEN}.07Z", "bbss" + "b" * 6),
        ("capture,label,teid\nten.pcap,scan,0x00000001\nten.pcap,scan,1", "s" * 10),
        ("capture,label,note: victim\nten.pcap,scan,10.9.9.9", "s" * 10),
        ("capture,label,last_packet\nten.pcap,flood,\nten.pcap,Normal,2", "bb" + "f" * 8),
    ],
)
def test_lines_narrow(capture, text, expected):
    assert labelled(capture, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("capture,label,address\nten.pcap,scan,10.9.9.9", "matches no"),
        ("capture,label,adress\nten.pcap,scan,10.9.9.9", "did you mean 'address'"),
        ("capture,label,attacker\nten.pcap,scan,10.9.9.9", "did you mean 'address'"),
        (f"capture,label,start,until\nten.pcap,scan,{WHEN},{WHEN}", "did you mean 'end'"),
        (
            "capture,label,last_packet\nten.pcap,a,2\nten.pcap,a,3\nten.pcap,a,5?",
            "row 3: '5.' is no",
        ),
        ("capture,label\nnone.pcap,scan", r"none\.pcap"),
        ("capture,kind\nten.pcap,scan", "label"),
    ],
)
def test_a_bad_line_is_named(capture, text, cause):
    with pytest.raises(AegisError, match=cause):
        labelled(capture, text)


def test_what_the_labels_leave_unsaid_is_told_and_a_copy_stays_with_its_original(capture):
    (copy := capture.with_suffix(".pcap.gz")).write_bytes(gzip.compress(capture.read_bytes()))
    (labels := capture.parent / "labels.csv").write_text("capture,label,port\nten.pcap,scan,80")
    corpus = CaptureCorpus([str(capture), str(copy)], labels)
    unread, unnamed, copied = corpus.notes
    assert "'port' is not read" in unread
    assert "such as ten.pcap.gz: every packet there counts as benign" in unnamed
    assert "ten.pcap.gz: by its times it is a copy of" in copied
    assert corpus.cases["group"].nunique() == 1
