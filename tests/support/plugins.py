"""Small plugins, each leaning on one contract. They use only the public API."""

import json

import numpy as np
import pandas as pd

from aegis_core import (
    Decision,
    Expert,
    Extractor,
    Gate,
    Indicator,
    Measurement,
    Opinion,
    Unavailable,
    hookimpl,
)
from aegis_core.capture import SECOND


class Oversized(Expert):
    """Flag packets longer than a limit."""

    needs = ("packet_length",)

    def __init__(self, limit: int = 1600, label: str = "oversized") -> None:
        self.limit, self.label = limit, label

    def judge(self, rows):
        return Opinion.flag(rows["packet_length"] > self.limit, self.label, 0.9, evidence=rows)


class Hindsight(Expert):
    """Accuses the first row, once it knows how many there were."""

    late = True

    def start(self, run):
        self.seen = 0

    def judge(self, rows):
        self.seen += len(rows)

    def finish(self):
        facts = pd.DataFrame({"rows_seen": [self.seen]}, [1])
        return Opinion.flag(pd.Series([True], [1]), "first", evidence=facts)


class Fours(Extractor):
    """Groups of four packets."""

    provides = groups = ("four",)
    unit = "four"
    features = ("members",)

    def start(self, run):
        self.last, self.open_from, self.ended = 0, 1, False

    def extract(self, packets, columns):
        self.last += packets.size
        return {"four": (packets.first_row + np.arange(packets.size) - 1) // 4 * 4 + 1}

    def finish(self):
        self.ended = True

    def closed(self, group):
        firsts = np.arange(self.open_from, self.last + (1 if self.ended else -2), 4)
        self.open_from += 4 * len(firsts)
        return pd.DataFrame({"members": np.minimum(4, self.last + 1 - firsts)}, firsts)


class ShortGroup(Expert):
    def judge(self, rows):
        return Opinion.flag(rows["members"] < 4, "short")


class Watchdog(Expert):
    """Accuses the last packet before a minute of silence."""

    late = True

    def watch(self, packets):
        self.clock = packets.frames["clock"][-1]

    def judge(self, rows):
        self.row = rows.index[-1]

    def advance(self, clock):
        if clock - self.clock > 60 * SECOND:
            return Opinion.flag(pd.Series([True], [self.row]), "silence")
        return None


class Counting(Expert):
    """Accuses whatever it is shown, and tells what that was."""

    def start(self, run):
        self.shown = []

    def judge(self, rows):
        self.shown += list(rows.index)
        return Opinion.flag(pd.Series(True, rows.index), "shown")

    def describe(self):
        return {"shown": self.shown}


class Sparing(Gate):
    """The expert `second` decides, and is asked only about what `first` accuses."""

    experts = ("first", "second")

    def ask(self, expert, earlier):
        return earlier()["first"].accuses if expert == "second" else None

    def decide(self, votes):
        by = np.where(votes["second"].given, 1, 0)
        both = np.array([votes[name].probabilities for name in self.experts])
        return Decision.from_probabilities(both[by, np.arange(votes.rows)], by)


class AllClear(Gate):
    def decide(self, votes):
        zeros = np.zeros(votes.rows, np.int16)
        return Decision(zeros, np.ones(votes.rows, np.float32), zeros)


class Undecided(Expert):
    """Has no opinion on odd rows, and finds the others benign."""

    def judge(self, rows):
        flagged = pd.Series(False, rows.index, "boolean")
        return Opinion.flag(flagged.mask(rows.index % 2 == 1), "never")


class Longest(Oversized):
    """Learns the length of the longest benign packet."""

    def fit(self, rows, labels):
        self.limit = int(rows["packet_length"][labels == "benign"].max())

    def save(self, folder):
        (folder / "limit.json").write_text(json.dumps(self.limit))

    def load(self, folder):
        self.limit = int(json.loads((folder / "limit.json").read_text()))


class Faulty(Expert):
    classes = ("declared",)

    def __init__(self, fault: str = "raises") -> None:
        self.fault = fault
        if fault == "absent":
            raise Unavailable("its program is not installed")

    def judge(self, rows):
        if self.fault == "raises":
            raise KeyError("\x1b[2J")
        if self.fault == "exits":
            raise SystemExit(0)
        if self.fault == "table":
            return rows
        if self.fault == "sum":
            return Opinion.from_probabilities(pd.DataFrame({"declared": 0.5}, rows.index))
        if self.fault == "row":
            return Opinion.flag(pd.Series([True], [999]), "declared")
        if self.fault == "class":
            return Opinion.flag(pd.Series(True, rows.index), "undeclared")
        return Opinion.flag(pd.Series(False, rows.index), "declared")

    def close(self):
        if self.fault == "close":
            raise RuntimeError("cannot close")


class Filled(Indicator):
    def measure(self, data):
        return Measurement(data.table.notna().to_numpy().mean())


@hookimpl
def aegis_experts():
    experts = Oversized, Hindsight, ShortGroup, Watchdog, Counting, Undecided, Longest, Faulty
    return {expert.__name__.lower(): expert for expert in experts}


@hookimpl
def aegis_extractors():
    return {"fours": Fours}


@hookimpl
def aegis_gates():
    return {"sparing": Sparing, "allclear": AllClear}


@hookimpl
def aegis_indicators():
    return {"filled": "support.plugins:Filled"}
