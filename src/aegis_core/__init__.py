"""Aegis: an intrusion detector for 4G and 5G cores.

The public API is the names below, `aegis_core.capture` and `aegis_core.kernels`. They load on
first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from aegis_core.errors import AegisError as AegisError
from aegis_core.errors import Unavailable as Unavailable
from aegis_core.errors import nearest as nearest
from aegis_core.resources import shipped as shipped
from aegis_core.version import __version__ as __version__

if TYPE_CHECKING:
    from aegis_core.commands.features import features as features
    from aegis_core.commands.listing import plugins as plugins
    from aegis_core.commands.listing import profiles as profiles
    from aegis_core.commands.score import Result as Result
    from aegis_core.commands.score import score as score
    from aegis_core.plugin.contracts import Columns as Columns
    from aegis_core.plugin.contracts import Expert as Expert
    from aegis_core.plugin.contracts import Extractor as Extractor
    from aegis_core.plugin.contracts import Gate as Gate
    from aegis_core.plugin.contracts import Indicator as Indicator
    from aegis_core.plugin.contracts import LedgerExtractor as LedgerExtractor
    from aegis_core.plugin.contracts import Recognition as Recognition
    from aegis_core.plugin.contracts import Run as Run
    from aegis_core.plugin.hooks import hookimpl as hookimpl
    from aegis_core.plugin.opinion import BENIGN as BENIGN
    from aegis_core.plugin.opinion import TRUE_LABEL as TRUE_LABEL
    from aegis_core.plugin.opinion import UNKNOWN as UNKNOWN
    from aegis_core.plugin.opinion import Finding as Finding
    from aegis_core.plugin.opinion import Opinion as Opinion
    from aegis_core.plugin.votes import Decision as Decision
    from aegis_core.plugin.votes import Vote as Vote
    from aegis_core.plugin.votes import Votes as Votes

_HOMES = {
    "commands.features": ("features",),
    "commands.listing": ("plugins", "profiles"),
    "commands.score": ("Result", "score"),
    "plugin.contracts": (
        "Columns",
        "Expert",
        "Extractor",
        "Gate",
        "Indicator",
        "LedgerExtractor",
        "Recognition",
        "Run",
    ),
    "plugin.hooks": ("hookimpl",),
    "plugin.opinion": ("BENIGN", "TRUE_LABEL", "UNKNOWN", "Finding", "Opinion"),
    "plugin.votes": ("Decision", "Vote", "Votes"),
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'aegis_core' has no attribute '{name}'")
    return getattr(import_module(f"aegis_core.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
