"""Find the installed plugins, one entry point at a time."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

import pluggy

from aegis_core.errors import AegisError, blaming, nearest
from aegis_core.plugin.contracts import Expert, Extractor, Gate
from aegis_core.plugin.hooks import Hooks
from aegis_core.plugin.indicator import Indicator
from aegis_core.version import API_VERSION

KINDS = {"extractor": Extractor, "expert": Expert, "gate": Gate, "indicator": Indicator}


@dataclass(frozen=True)
class Listing:
    distribution: str
    target: type | str


class Registry:
    """A broken or clashing plugin is an error only for whoever asks for it."""

    def __init__(self) -> None:
        self.listings: dict[tuple[str, str], list[Listing]] = defaultdict(list)
        self.broken: list[tuple[str, str, str]] = []  # entry point, distribution, cause
        for entry in sorted(entry_points(group="aegis"), key=lambda entry: entry.value):
            distribution = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
            try:
                with blaming(f"plugin '{entry.name}' from {distribution}"):
                    offered = _offers(entry)
            except AegisError as error:
                self.broken.append((entry.name, distribution, str(error)))
                continue
            for kind, name, target in offered:
                self.listings[kind, name].append(Listing(distribution, target))

    def names(self, kind: str) -> list[str]:
        return sorted(name for listed_kind, name in self.listings if listed_kind == kind)

    def load(self, kind: str, name: str) -> type[Any]:
        listings = self.listings.get((kind, name))
        if not listings:
            causes = "".join(f" Also, {cause}." for *_, cause in self.broken)
            raise AegisError(
                f"no {kind} is named '{name}'; {nearest(name, self.names(kind))}{causes}"
            )
        if len(listings) > 1:
            rivals = " and ".join(listing.distribution for listing in listings)
            raise AegisError(f"the {kind} '{name}' is registered by {rivals}; uninstall one")
        target = listings[0].target
        with blaming(f"{kind} '{name}' from {listings[0].distribution}"):
            plugin = resolve_name(target) if isinstance(target, str) else target
            if not (isinstance(plugin, type) and issubclass(plugin, KINDS[kind])):
                raise AegisError(f"it is not a subclass of aegis_core.{KINDS[kind].__name__}")
        return plugin


def _offers(entry: EntryPoint) -> list[tuple[str, str, type | str]]:
    manager = pluggy.PluginManager("aegis")
    manager.add_hookspecs(Hooks)
    module = entry.load()
    if (declared := getattr(module, "AEGIS_API", API_VERSION)) != API_VERSION:
        raise AegisError(
            f"it is written for plugin API {declared!r}, and this Aegis has {API_VERSION}; "
            "upgrade whichever is older"
        )
    manager.register(module, entry.name)
    manager.check_pending()  # a misspelt hook would otherwise pass in silence
    offered = [
        (kind, name, target)
        for kind in KINDS
        for offer in getattr(manager.hook, f"aegis_{kind}s")()
        for name, target in offer.items()
    ]
    if not all(isinstance(name, str) for _, name, _ in offered):
        raise AegisError("its names must be text")
    if not any(getattr(manager.hook, f"aegis_{kind}s").get_hookimpls() for kind in KINDS):
        raise AegisError("it registers nothing; mark its hooks with @hookimpl")
    return offered
