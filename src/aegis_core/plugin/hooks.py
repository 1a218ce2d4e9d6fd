"""The four hooks. Each maps names to classes, or to "module:Class" to put off the import."""

import pluggy

hookspec = pluggy.HookspecMarker("aegis")
hookimpl = pluggy.HookimplMarker("aegis")

Offer = dict[str, type | str]


class Hooks:
    @hookspec
    def aegis_extractors(self) -> Offer | None:
        """Plugins that turn packets into columns."""

    @hookspec
    def aegis_experts(self) -> Offer | None:
        """Plugins that give opinions on rows."""

    @hookspec
    def aegis_gates(self) -> Offer | None:
        """Plugins that turn opinions into verdicts."""

    @hookspec
    def aegis_indicators(self) -> Offer | None:
        """Plugins that measure the quality of a table."""
