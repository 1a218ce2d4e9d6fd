"""A seeded model of a mobile core, its subscribers and its attackers. It only writes files."""

from simulator.applications import APPLICATIONS
from simulator.attacks import ATTACKS
from simulator.benchmark import bulk
from simulator.network import CORES
from simulator.scenario import simulate
from simulator.truth import AttackRecord, Truth

__all__ = ["APPLICATIONS", "ATTACKS", "CORES", "AttackRecord", "Truth", "bulk", "simulate"]
