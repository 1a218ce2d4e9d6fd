"""A small core whose every packet is known, and what the detector made of it."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from random import Random

import numpy as np
import pytest

import aegis_core
from workshop.dialects import DIALECTS, Session
from workshop.forgeries import KINDS, Site, forge
from workshop.packets import ACK, DOWNLINK, RST, SYN, UPLINK, carried, ethernet, gtpu, tcp, udp
from workshop.taps import write_frames

CLIENT, SERVER, CORE = "10.1.0.1", "10.1.0.2", "10.2.0.1"
RADIO, OTHER_RADIO = "10.3.0.1", "10.3.0.2"
WEB, WEB6, VICTIM = "93.184.216.34", "2606:2800:220:1::1", "151.101.7.9"
EPOCH = 1_700_000_000

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)


@dataclass
class Outcome:
    path: Path
    summary: dict
    labels: np.ndarray  # the verdict on each frame
    truth: np.ndarray

    @property
    def incidents(self):
        return self.summary["incidents"]

    @property
    def named(self):
        return sorted((each["label"], each["source"]) for each in self.incidents)

    def assert_quiet(self):
        assert not self.incidents, [each["evidence"] for each in self.incidents]
        assert set(self.labels) == {"benign"}, set(self.labels)

    def assert_found(self, *expected):
        """Exactly these (label, source) incidents, and the right label on every frame."""
        assert self.named == sorted(expected), [each["evidence"] for each in self.incidents]
        wrong = np.flatnonzero(self.labels != self.truth)
        assert not len(wrong), [(n + 1, self.truth[n], self.labels[n]) for n in wrong[:5].tolist()]


def judge(path, truth=(), **options):
    result = aegis_core.score([path], "native", **options)
    return Outcome(path, result.summary, result.verdicts["label"].to_numpy(str), np.array(truth))


def parties(summary):
    return sorted((i["label"], i["source"] or "", i["target"] or "") for i in summary["incidents"])


class Scene:
    """Times are seconds from the scene's start."""

    def __init__(self, path, dialect="pfcp"):
        self.path, self.d = path, DIALECTS[dialect]
        self.containers = dialect == "pfcp"
        self.dice, self.rows = Random(1), []
        self.seq, self._numbers = count(1), count(1)

    def add(self, time, packet, label="benign", late=0):
        """`late` delays the frame's place in the file, not its time stamp."""
        self.rows.append((time + late, time, packet, label))

    def session(self, **changes):
        n, ids = next(self._numbers), [self.dice.randrange(1, 1 << 32) for _ in range(4)]
        ue, imsi = f"10.45.{n // 250}.{n % 250 + 1}", f"00101{self.dice.randrange(10**10):010}"
        return replace(
            Session(CLIENT, SERVER, *ids[:2], RADIO, CORE, *ids[2:], ue, imsi), **changes
        )

    def exchange(self, time, s, kind, request=None, response=None, late=0):
        seq = next(self.seq)
        self.add(time, self.d.ask(s, kind, seq, request), late=late)
        self.add(time + 0.002, self.d.accept(s, kind, seq, response), late=late)

    def attach(self, time=0, late=0, **changes):
        s = self.session(**changes)
        self.exchange(time, s, self.d.CREATE, late=late)
        return s

    def release(self, time, s, late=0):
        self.exchange(time, s, self.d.DELETE, late=late)

    def hand_over(self, time, s, late=0):
        moved = replace(s, radio=OTHER_RADIO, downlink=self.dice.randrange(1, 1 << 32))
        self.exchange(time, moved, self.d.MODIFY, late=late)
        self.add(time + 0.003, carried(s.core, s.radio, gtpu(s.downlink, b"", kind=254)))
        return moved

    def up(self, time, s, inner, label="benign", port=2152):
        message = gtpu(s.uplink, inner, UPLINK if self.containers else None)
        self.add(time, carried(s.radio, s.core, message, port), label)

    def down(self, time, s, inner, label="benign"):
        message = gtpu(s.downlink, inner, DOWNLINK if self.containers else None)
        self.add(time, carried(s.core, s.radio, message), label)

    def datagram(self, source, target=None, size=None):
        target = target or (WEB6 if ":" in source else WEB)
        data = self.dice.randbytes(size or self.dice.randint(40, 300))
        return udp(source, target, 50000, 443, data)

    def talk(self, s, start, end, rate=2):
        """One two-way UDP conversation."""
        for time in np.arange(start, end, 1 / rate).tolist():
            self.up(time, s, self.datagram(s.ue))
            data = self.dice.randbytes(self.dice.randint(200, 1200))
            self.down(time + 0.02, s, udp(WEB6 if ":" in s.ue else WEB, s.ue, 443, 50000, data))

    def residents(self, number=3, seconds=60, signalled=True):
        found = [self.attach(n / 100) if signalled else self.session() for n in range(number)]
        for n, s in enumerate(found):
            self.talk(s, 1 + n / 100, seconds)
        return found

    def attack(self, kind, s, start=5, end=55, neighbour=None, seed=0):
        """Returns the incident to expect."""
        container = UPLINK if self.containers else None
        forgery = forge(kind, Site(s, start, end, self.d, container, neighbour), Random(seed))
        for time, packet, hostile in forgery.packets:
            self.add(time, packet, KINDS[kind] if hostile else "benign")
        return KINDS[kind], forgery.source

    def scan(self, s, start=10, ports=400, rate=100):
        """A SYN scan that the victim answers."""
        for n, port in enumerate(self.dice.sample(range(1, 10_000), ports)):
            time, seq = start + n / rate, self.dice.getrandbits(31)
            self.up(time, s, tcp(s.ue, VICTIM, 41000, port, SYN, seq), "scan")
            self.down(time + 0.02, s, tcp(VICTIM, s.ue, port, 41000, RST | ACK, 0, seq + 1))
        return "scan", s.ue

    def flood(self, s, start=20, packets=3000, rate=1000):
        for n in range(packets):
            port, seq = self.dice.randint(1024, 65535), self.dice.getrandbits(32)
            self.up(start + n / rate, s, tcp(s.ue, "151.101.99.3", port, 80, SYN, seq), "flood")
        return "flood", s.ue

    def write(self, path=None, keep=lambda time, packet: True):
        self.rows.sort(key=lambda row: row[0])
        kept = [(time, ethernet(packet)) for _, time, packet, _ in self.rows if keep(time, packet)]
        frames = ((EPOCH * 10**9 + round(t * 1e6) * 1000, data, len(data)) for t, data in kept)
        return write_frames(path or self.path, frames)

    def judge(self, **options):
        return judge(self.write(), [row[3] for row in self.rows], **options)

    def table(self, **options):
        return aegis_core.features(self.write(), "tunnel", **options)
