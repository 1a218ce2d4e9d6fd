import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest

from aegis_core import AegisError, score
from aegis_core.capture import Capture, decode
from aegis_core.profile.ensemble import build_ensemble
from aegis_core.profile.loading import read_profile
from aegis_core.streaming import session
from aegis_core.streaming.following import Follower
from aegis_core.streaming.register import Register
from support.scene import Scene
from support.traffic import datagram, pcap
from workshop.taps import read_frames, write_frames

PATIENCE = 90
FACTS = ("label", "source", "target", "start", "end", "packets")


def facts(incidents):
    return sorted(tuple(each[key] for key in FACTS) for each in incidents)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class Running:
    def __init__(self, *words):
        command = [sys.executable, "-m", "aegis_core", "score", *map(str, words)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.seen, self._lines = [], SimpleQueue()
        self._reader = threading.Thread(target=lambda: [*map(self._lines.put, self.process.stdout)])
        self._reader.start()

    def wait_for(self, **wanted):
        while not any(wanted.items() <= each.items() for each in self.seen):
            self.seen.append(json.loads(self._lines.get(timeout=PATIENCE))["aegis"])

    def end(self, sent):
        self.process.send_signal(sent)
        status = self.process.wait(PATIENCE)
        self._reader.join()
        while not self._lines.empty():
            self.seen.append(json.loads(self._lines.get())["aegis"])
        return status

    @property
    def closed(self):
        return [each for each in self.seen if each.get("state") == "closed"]


@contextmanager
def running(*words):
    run = Running(*words)
    try:
        yield run
    finally:
        run.process.kill()


@pytest.fixture(scope="module")
def hour(tmp_path_factory):
    """An early scan and flood, a later scan by the same subscriber, and one more attack."""
    scene = Scene(tmp_path_factory.mktemp("hour") / "hour.pcap")
    first, second, third = scene.residents(3, seconds=2400)
    scene.scan(first, start=30)
    scene.flood(second, start=590, packets=3000, rate=150)  # across two files
    scene.scan(first, start=1800)
    scene.attack("tiny_fragments", third, start=2300, end=2350)
    frames = read_frames(scene.write())
    parts = [[f for f in frames if (f[0] - frames[0][0]) // (600 * 10**9) == n] for n in range(4)]
    result = score(scene.path)
    assert len(result.incidents) == 4
    return parts, result


def test_a_quiet_pipe_warns_and_ctrl_c_finishes_the_outputs(scene, result, tmp_path):
    with running("-", "-o", tmp_path / "out") as run:
        run.process.stdin.write(scene.path.read_bytes())
        run.process.stdin.flush()
        for label in ("scan", "gtp_in_gtp"):
            run.wait_for(label=label, state="open")
        assert run.end(signal.SIGINT) == 0
    whole = json.loads((result / "summary.json").read_text())
    ids = {(each["label"], each["incident"]) for each in run.seen}
    assert (facts(run.closed), len(ids)) == (facts(whole["incidents"]), 2)
    assert json.loads((tmp_path / "out/summary.json").read_text())["labels"] == whole["labels"]


def test_a_ring_of_growing_files_gives_the_incidents_of_one_file(hour, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_LAG", 0)
    (parts, whole), ring, stop, events = hour, tmp_path / "ring", threading.Event(), []
    ring.mkdir()
    fed, feed = [], session.LiveSession.feed
    monkeypatch.setattr(
        session.LiveSession, "feed", lambda live, batch: (feed(live, batch), fed.append(batch.size))
    )

    def published(count):
        return sum(len(pd.read_parquet(p)) for p in tmp_path.glob("out/seg*/v*.parquet")) > count

    def capture():
        try:
            for number, frames in enumerate(parts):
                data = write_frames(tmp_path / "part", frames).read_bytes()
                with (ring / f"ring.pcap{number % 2}").open("wb", buffering=0) as file:
                    file.write(data[: len(data) // 2 + 7])
                    time.sleep(0.4)
                    file.write(data[len(data) // 2 + 7 :])
                until(lambda number=number: sum(fed) == sum(map(len, parts[: number + 1])))
                until(
                    lambda number=number: (
                        not number or published(sum(map(len, parts[: number - 1])))
                    )
                )
            until(lambda: any(each["aegis"]["label"] == "fragmented" for each in events))
        finally:
            stop.set()

    (writer := threading.Thread(target=capture)).start()
    options = {"announce": events.append, "stop": stop, "segment": 0.1, "output": tmp_path / "out"}
    result = score(ring, follow=True, **options)
    writer.join()
    told = [each["aegis"] for each in events]
    assert facts(result.summary["incidents"]) == facts(whole.summary["incidents"])
    assert [each["state"] for each in told if each["incident"] == 1] == ["open", "closed"]
    assert told.index(next(each for each in told if each["state"] == "closed")) < len(told) - 3
    assert list(result.verdicts["label"]) == list(whole.verdicts["label"])
    assert len(list((tmp_path / "out").glob("segment-*/summary.json"))) > 2


def test_a_killed_follower_loses_and_doubles_nothing(hour, tmp_path):
    (parts, whole), ring, out = hour, tmp_path / "ring", tmp_path / "out"
    ring.mkdir()
    for number, frames in enumerate(parts[:3]):
        write_frames(ring / f"{number}.pcap", frames)
    words = "--follow", ring, "-o", out, "--segment", 1
    with running(*words) as first:
        first.wait_for(label="scan", state="closed")
        until(lambda: any(out.glob("segment-*")))
        with pytest.raises(AegisError, match="another run is writing"):
            score(ring, "native", follow=True, output=out)
        first.end(signal.SIGKILL)
    write_frames(ring / "3.pcap", parts[3])
    with running(*words) as second:
        second.wait_for(label="fragmented")
        time.sleep(1.5)
        assert second.end(signal.SIGINT) == 0

    assert "Suricata's state was lost" in second.seen[0]["status"]
    closed = first.closed + second.closed
    assert facts(closed) == facts(whole.summary["incidents"])
    assert sorted(each["incident"] for each in closed) == [1, 2, 3, 4]
    segments = sorted(out.glob("segment-*"))
    verdicts = pd.concat(pd.read_parquet(each / "verdicts.parquet") for each in segments)
    assert list(verdicts["label"]) == list(whole.verdicts["label"])
    logged = [json.loads(line)["aegis"] for s in segments for line in (s / "eve.json").open()]
    assert facts(each for each in logged if each.get("state") == "closed") == facts(closed)


def part(second, packets=3):
    return pcap([bytes(datagram(bytes(1400)))] * packets, 101, times=[second * 10**9] * packets)


@pytest.mark.parametrize(
    ("after", "name", "content", "cause"),
    [
        (4, "a", part(0, 4), "its end was not read"),
        (4, "b", part(9), "its end was not read"),
        (1, "c", part(9), "before it could be read"),
    ],
    ids=["two-writers", "overwritten-while-read", "overwritten-before"],
)
def test_packets_that_a_follower_misses_are_named(tmp_path, after, name, content, cause):
    for second, packets in enumerate([3, 300, 3]):
        (tmp_path / "abc"[second]).write_bytes(part(second, packets))
    (tmp_path / "z").write_bytes(part(20))
    follower = Follower(str(tmp_path), threading.Event(), set())
    for count, _ in enumerate(follower.read(1, 1 << 16), 1):
        if count == after:
            (tmp_path / name).write_bytes(content)
        if follower.names[-1].endswith("z"):
            break
    (failure,) = follower.failed
    assert (failure["name"], cause in failure["error"]) == (str(tmp_path / name), True)


def test_a_stream_holds_its_folder_and_tells_of_a_cut_file(scene, capture, tmp_path):
    (ring := tmp_path / "ring").mkdir()
    (ring / "cut").write_bytes(part(-1000)[:-9])
    (ring / "whole").write_bytes(scene.path.read_bytes())
    stop, out = threading.Event(), tmp_path / "out"

    def meanwhile(_):
        if not stop.is_set():
            stop.set()
            with pytest.raises(AegisError, match="another run is writing"):
                score("-", "native", announce=print, output=out)
            score(capture, "native", output=out)  # its files are others, so it need not wait

    summary = score(ring, "native", follow=True, output=out, announce=meanwhile, stop=stop).summary
    assert ["cut: the file is cut short" in line for line in summary["warnings"]] == [True]
    assert not list(out.glob(".*"))


def test_days_of_traffic_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_LAG", 0)
    monkeypatch.setattr("aegis_core.pipeline.spool._IN_MEMORY", 0)
    monkeypatch.setattr("aegis_core.pipeline.spool._SMALLEST_REEL", 1 << 13)
    scene = Scene(tmp_path / "days.pcap")
    s = scene.attach()
    scene.talk(s, 1, 2 * 86400, rate=0.05)
    for start in range(600, 2 * 86400, 7200):
        scene.scan(s, start, ports=100)
    ensemble, register, held = build_ensemble(read_profile("native")), Register(), []
    with ExitStack() as stack:
        live = session.LiveSession(ensemble, ["-"], stack)
        for packets in decode([Capture(str(scene.write()))], 250):
            live.feed(packets)
            list(live.review(0, register))
            held.append((live._spool.size, len(live._batches), len(live._court.docket.cases())))
    early, late = np.max(held[:20], axis=0), np.max(held[20:], axis=0)
    assert early.all()
    assert (late <= 2 * early).all()
    assert [each["state"] for each in register.news].count("closed") >= 23
