"""Work out which extractors must run, and in what order, to make the columns that are needed."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from aegis_core.errors import AegisError, nearest
from aegis_core.plugin.contracts import Extractor
from aegis_core.plugin.registry import Registry


class ColumnPlan:
    """Extractors that the profile lists are tried first, then every other installed one."""

    def __init__(
        self,
        registry: Registry,
        options: Mapping[str, dict[str, Any] | None],
        build: Callable[[str], Extractor],
    ) -> None:
        self.extractors: dict[str, Extractor] = {}  # in running order
        self.wanted: set[str] = set()
        self._registry = registry
        self.options = options  # by extractor, for those that are listed
        self.listed = list(options)
        self.build = build
        self._entered: list[str] = []

    def add(self, name: str) -> Extractor:
        if name not in self.extractors:
            if name in self._entered:
                raise AegisError(f"the extractors {', '.join(self._entered)} need each other")
            extractor = self.build(name)
            self._entered.append(name)
            try:
                self.need(extractor.needs)
            finally:
                self._entered.pop()
            self.extractors[name] = extractor
        return self.extractors[name]

    def need(self, columns: Iterable[str]) -> None:
        for column in columns:
            self.wanted.add(column)
            self.add(self.provider(column))

    def provider(self, column: str) -> str:
        known: list[str] = []
        for names in (self.extractors, self.listed, self._registry.names("extractor")):
            providers = []
            for name in names:
                with suppress(AegisError):  # a broken extractor matters only if it is named
                    offered = (self.extractors.get(name) or self.build(name)).provides
                    known += offered
                    providers += [name] * (column in offered)
            if len(providers) > 1:
                rivals = " and ".join(providers)
                raise AegisError(f"'{column}' comes from {rivals}; list one under 'extractors'")
            if providers:
                return providers[0]
        raise AegisError(f"no extractor provides '{column}'; {nearest(column, set(known))}")
