"""Make plugins from their settings, and collect what is wrong with them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.contracts import Expert, Extractor
from aegis_core.plugin.options import check_options
from aegis_core.plugin.registry import Registry
from aegis_core.profile.columns import ColumnPlan
from aegis_core.profile.loading import Draft
from aegis_core.profile.schema import ExpertUse


class Builder:
    def __init__(self, draft: Draft, extractors: Mapping[str, dict[str, Any] | None]) -> None:
        self.draft = draft
        self.registry = Registry()
        self.problems: list[str] = []

        @cache
        def extractor(name: str) -> Extractor:
            plugin = self.registry.load("extractor", name)
            built: Extractor = self.build(plugin, extractors.get(name) or {}, "extractors", name)
            return built

        self.plan = ColumnPlan(self.registry, extractors, extractor)
        for name in extractors:
            with self.checking("extractors", name):
                extractor(name)

    def build(self, plugin: type, given: Mapping[str, Any], *key: str) -> Any:
        with blaming(plugin.__name__):
            reserved = ExpertUse.model_fields if issubclass(plugin, Expert) else ()
            options, problems = check_options(plugin, given, reserved)
        if problems:
            lines = (f"{self.draft.place(*key, name)}: {why}" for name, why in problems.items())
            raise _Placed("\n".join(lines))
        with blaming(plugin.__name__):
            return plugin(**options)

    @contextmanager
    def checking(self, *key: str) -> Iterator[None]:
        try:
            yield
        except _Placed as error:
            self.problems.append(str(error))
        except AegisError as error:
            self.problems.append(f"{self.draft.place(*key)}: {error}")

    def finish(self) -> None:
        if self.problems:
            raise AegisError("\n".join(dict.fromkeys(self.problems)))


class _Placed(AegisError):
    """Its message already names the file and the key."""
