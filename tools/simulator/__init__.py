"""A seeded model of a mobile core, its subscribers and its attackers. It only writes files."""

from simulator.applications import APPLICATIONS
from simulator.attacks import ATTACKS, kinds_of
from simulator.benchmark import bulk
from simulator.corpus import corpus
from simulator.network import CORES
from simulator.scenario import simulate
from simulator.truth import AttackRecord, Truth, write_labels

__all__ = [
    "APPLICATIONS",
    "ATTACKS",
    "CORES",
    "AttackRecord",
    "Truth",
    "bulk",
    "corpus",
    "kinds_of",
    "simulate",
    "write_labels",
]
