"""Results repeat exactly, appear whole or not at all, and destroy nothing."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from scapy.utils import RawPcapReader

from aegis_core import AegisError, features, score
from support.traffic import datagram, pcap, tunnel, write_ip

FILES = {"verdicts.parquet", "incidents.csv", "report.html", "eve.json", "summary.json"}


def contents(folder):
    verdicts = pd.read_parquet(folder / "verdicts.parquet").to_csv()
    return verdicts, (folder / "summary.json").read_text(), (folder / "eve.json").read_text()


def assert_same(one, other):
    for text, other_text in zip(contents(one), contents(other), strict=True):
        for line, other_line in zip(text.splitlines(), other_text.splitlines(), strict=True):
            assert line == other_line


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("profile", ["default", "she-cb"])
def test_the_batch_size_changes_nothing(attacked, tmp_path, profile):
    summary = score(attacked, profile, output=tmp_path / "whole").summary
    assert summary["incidents"]
    score(attacked, profile, output=tmp_path / "cut", batch_size=summary["packets"] // 23)
    assert_same(tmp_path / "whole", tmp_path / "cut")


def test_threads_and_hash_seed_change_nothing(attacked, tmp_path):
    long = tmp_path / "long.pcap"  # long enough to be shared among threads
    copies = 13_000 // len(features(attacked)) + 1
    long.write_bytes(attacked.read_bytes() + attacked.read_bytes()[24:] * (copies - 1))
    for number in "13":
        environment = {**os.environ, "NUMBA_NUM_THREADS": number, "PYTHONHASHSEED": number}
        command = [sys.executable, "-m", "aegis_core", "score", long, "-o", tmp_path / number]
        subprocess.run(command, env=environment, check=True, capture_output=True)
    assert_same(tmp_path / "1", tmp_path / "3")


def test_the_files_agree_with_each_other(attacked, tmp_path):
    result = score(attacked, output=tmp_path / "a/b")
    assert names(tmp_path / "a/b") == FILES
    _, summary, eve = contents(tmp_path / "a/b")
    assert json.loads(summary) == result.summary
    assert (
        result.verdicts["label"].value_counts().loc[lambda n: n > 0].to_dict()
        == result.summary["labels"]
    )
    sizes = result.incidents.set_index("id")["packets"].to_dict()
    assert result.verdicts["incident"].value_counts().to_dict() == sizes
    told = [json.loads(line)["aegis"] for line in eve.splitlines()]
    assert {each["incident"]: each["packets"] for each in told if "view" not in each} == sizes


def test_a_failed_run_leaves_no_trace_and_keeps_the_last_result(profile, capture, tmp_path):
    score(capture, profile(a={"use": "oversized"}), output=tmp_path / "old")
    bad = tmp_path / "bad.pcap"
    bad.write_text("not a capture")
    before = contents(tmp_path / "old"), set(tmp_path.rglob("*"))
    for output in "old", "new/deeper":
        with pytest.raises(AegisError):
            score([capture, bad], tmp_path / "test.yaml", output=tmp_path / output, merge=True)
    with pytest.raises(AegisError):
        features([capture, bad], output=tmp_path / "new/table.csv")
    assert (contents(tmp_path / "old"), set(tmp_path.rglob("*"))) == before


def test_a_rerun_replaces_its_own_files_only(profile, capture, tmp_path):
    out = tmp_path / "out"
    first = score(capture, profile(a={"use": "oversized"}), output=out)
    (out / "notes.txt").write_text("mine")
    second = score(capture, profile(a={"use": "oversized", "limit": 0}), output=out)
    assert names(out) == {*FILES, "notes.txt"}
    assert (out / "notes.txt").read_text() == "mine"
    assert [set(each.verdicts["label"]) for each in (first, second)] == [{"benign"}, {"oversized"}]


@pytest.mark.parametrize("name", sorted(FILES))
def test_a_strangers_file_is_never_replaced(capture, tmp_path, name):
    (tmp_path / name).write_text('{"from": "another program"}')
    with pytest.raises(AegisError, match="did not write this file"):
        score(capture, "native", output=tmp_path)
    assert names(tmp_path) == {name, capture.name}
    assert "another program" in (tmp_path / name).read_text()


def test_an_input_is_never_the_output(capture):
    disguised = capture.rename(capture.with_suffix(".csv"))
    with pytest.raises(AegisError, match="one of the inputs"):
        features(disguised, output=disguised)
    with pytest.raises(AegisError, match="not a folder"):
        score(disguised.rename(capture), "native", output=capture)


def test_a_spreadsheet_runs_no_file_name(capture, monkeypatch):
    monkeypatch.chdir(capture.parent)
    features(capture.rename("=1+1.pcap"), output="table.csv")
    assert set(pd.read_csv("table.csv")["capture"]) == {"'=1+1.pcap"}


@pytest.mark.parametrize("batch_size", [1, 100])
def test_merge_interleaves_by_time_and_keeps_frame_numbers(profile, tmp_path, batch_size):
    times = {"a": [10, 30, 20, 50], "b": [5, 30, 40], "c": []}
    captures = [
        write_ip(tmp_path / name, [tunnel(datagram(id=t)) for t in own], [t * 10**9 for t in own])
        for name, own in times.items()
    ]
    path = profile(a={"use": "oversized", "limit": 0})
    result = score(captures, path, merge=True, batch_size=batch_size)
    order = [f"{row.capture[-1]}{row.packet}" for row in result.verdicts.itertuples()]
    assert order == ["b1", "a1", "a2", "a3", "b2", "b3", "a4"]
    assert result.incidents["packets"].tolist() == [7]
    assert score(captures, path).incidents["packets"].tolist() == [4, 3]


def test_a_capture_dealt_into_two_files_merges_into_the_same_verdicts(attacked, tmp_path):
    with RawPcapReader(str(attacked)) as reader:
        frames, link = [frame for frame, _ in reader], reader.linktype
    times = list(range(0, len(frames) * 10**6, 10**6))
    for name, share in {"all": slice(None), "a": slice(0, None, 2), "b": slice(1, None, 2)}.items():
        (tmp_path / name).write_bytes(pcap(frames[share], link, times=times[share]))
    whole = score(tmp_path / "all").verdicts
    merged = score([tmp_path / "a", tmp_path / "b"], merge=True).verdicts
    assert whole["incident"].notna().any()
    for column in "time", "label", "incident":
        pd.testing.assert_series_equal(merged[column], whole[column])
