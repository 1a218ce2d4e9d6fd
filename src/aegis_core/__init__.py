"""Aegis: an intrusion detector for 4G and 5G cores.

The public API is the names below, and `aegis_core.capture`, `.kernels`, `.tables` and `.testing`.
They load on first use, so that the command line starts quickly.
"""

import logging
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from aegis_core.errors import AegisError as AegisError
from aegis_core.errors import Unavailable as Unavailable
from aegis_core.errors import nearest as nearest
from aegis_core.resources import shipped as shipped
from aegis_core.version import API_VERSION as API_VERSION
from aegis_core.version import __version__ as __version__

if TYPE_CHECKING:
    from aegis_core.cli.options import print_table as print_table
    from aegis_core.commands.evaluate import Evaluation as Evaluation
    from aegis_core.commands.evaluate import evaluate as evaluate
    from aegis_core.commands.explain import Explanation as Explanation
    from aegis_core.commands.explain import explain as explain
    from aegis_core.commands.features import features as features
    from aegis_core.commands.listing import plugins as plugins
    from aegis_core.commands.listing import profiles as profiles
    from aegis_core.commands.quality import quality as quality
    from aegis_core.commands.quality import quality_windows as quality_windows
    from aegis_core.commands.repair import Repair as Repair
    from aegis_core.commands.repair import repair as repair
    from aegis_core.commands.score import PartlyScored as PartlyScored
    from aegis_core.commands.score import Result as Result
    from aegis_core.commands.score import score as score
    from aegis_core.commands.train import Trained as Trained
    from aegis_core.commands.train import train as train
    from aegis_core.data_quality.assessment import Assessment as Assessment
    from aegis_core.estimator import Classifier as Classifier
    from aegis_core.output.wording import inert as inert
    from aegis_core.plugin.contracts import Columns as Columns
    from aegis_core.plugin.contracts import Expert as Expert
    from aegis_core.plugin.contracts import Extractor as Extractor
    from aegis_core.plugin.contracts import Gate as Gate
    from aegis_core.plugin.contracts import LedgerExtractor as LedgerExtractor
    from aegis_core.plugin.contracts import Recognition as Recognition
    from aegis_core.plugin.contracts import Run as Run
    from aegis_core.plugin.estimators import EstimatorExpert as EstimatorExpert
    from aegis_core.plugin.hooks import hookimpl as hookimpl
    from aegis_core.plugin.indicator import Dataset as Dataset
    from aegis_core.plugin.indicator import Defect as Defect
    from aegis_core.plugin.indicator import Indicator as Indicator
    from aegis_core.plugin.indicator import Measurement as Measurement
    from aegis_core.plugin.indicator import Reference as Reference
    from aegis_core.plugin.indicator import Spread as Spread
    from aegis_core.plugin.indicator import Transport as Transport
    from aegis_core.plugin.neural.expert import NeuralExpert as NeuralExpert
    from aegis_core.plugin.neural.runtime import require_torch as require_torch
    from aegis_core.plugin.neural.training import Schedule as Schedule
    from aegis_core.plugin.neural.training import train_network as train_network
    from aegis_core.plugin.opinion import BENIGN as BENIGN
    from aegis_core.plugin.opinion import TRUE_LABEL as TRUE_LABEL
    from aegis_core.plugin.opinion import UNKNOWN as UNKNOWN
    from aegis_core.plugin.opinion import Finding as Finding
    from aegis_core.plugin.opinion import Opinion as Opinion
    from aegis_core.plugin.votes import Decision as Decision
    from aegis_core.plugin.votes import Vote as Vote
    from aegis_core.plugin.votes import Votes as Votes
    from aegis_core.profile.editor_schema import profile_schema as profile_schema
    from aegis_core.profile.loading import read_yaml as read_yaml
    from aegis_core.scaffold import new_plugin as new_plugin

_HOMES = {
    "cli.options": ("print_table",),
    "commands.evaluate": ("Evaluation", "evaluate"),
    "commands.explain": ("Explanation", "explain"),
    "commands.features": ("features",),
    "commands.listing": ("plugins", "profiles"),
    "commands.quality": ("quality", "quality_windows"),
    "commands.repair": ("Repair", "repair"),
    "commands.score": ("PartlyScored", "Result", "score"),
    "commands.train": ("Trained", "train"),
    "data_quality.assessment": ("Assessment",),
    "estimator": ("Classifier",),
    "output.wording": ("inert",),
    "plugin.contracts": (
        "Columns",
        "Expert",
        "Extractor",
        "Gate",
        "LedgerExtractor",
        "Recognition",
        "Run",
    ),
    "plugin.estimators": ("EstimatorExpert",),
    "plugin.hooks": ("hookimpl",),
    "plugin.indicator": (
        "Dataset",
        "Defect",
        "Indicator",
        "Measurement",
        "Reference",
        "Spread",
        "Transport",
    ),
    "plugin.neural.expert": ("NeuralExpert",),
    "plugin.neural.runtime": ("require_torch",),
    "plugin.neural.training": ("Schedule", "train_network"),
    "plugin.opinion": ("BENIGN", "Finding", "Opinion", "TRUE_LABEL", "UNKNOWN"),
    "plugin.votes": ("Decision", "Vote", "Votes"),
    "profile.editor_schema": ("profile_schema",),
    "profile.loading": ("read_yaml",),
    "scaffold": ("new_plugin",),
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}


logging.getLogger("aegis").addHandler(logging.NullHandler())  # only the command line prints


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return getattr(import_module(f"aegis_core.{_MODULES[name]}"), name)
    # `from aegis_core import capture` asks here first, and must not pay for the search.
    if name.isidentifier() and name[0] != "_" and not find_spec(f"aegis_core.{name}"):
        from aegis_core.plugin.commands import added_commands, load_command

        if entries := added_commands().get(name):
            return load_command(entries, name)
    raise AttributeError(f"module 'aegis_core' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
