"""Build a profile's plugins, and report everything that is wrong with it at once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from aegis_core.errors import AegisError, Unavailable, blaming, nearest
from aegis_core.model import Model
from aegis_core.plugin.contracts import Expert, Extractor, Gate
from aegis_core.plugin.opinion import BENIGN, PACKET
from aegis_core.plugin.options import check_options, options_of
from aegis_core.plugin.registry import Registry
from aegis_core.profile.columns import ColumnPlan
from aegis_core.profile.loading import Draft
from aegis_core.profile.schema import ExpertUse, Profile


@dataclass
class Ensemble:
    name: str
    profile: Profile
    plan: ColumnPlan
    gate: Gate
    model: Model | None
    experts: dict[str, Expert] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # optional experts, and why


class Builder:
    """Makes plugins from their settings, and collects the problems that it meets."""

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


def build_ensemble(
    draft: Draft,
    model: str | Path | None = None,
    rules: Sequence[str | Path] = (),
    untrained: bool = False,
) -> Ensemble:
    """`untrained` is for training or inspecting: no model is read, and no program is required."""
    profile, problems = draft.salvage()
    builder = Builder(draft, profile.extractors)
    builder.problems[:0] = problems
    source = model or profile.model
    stored = Model(source) if source and not untrained else None

    experts, absent, took_rules = {}, {}, False
    for name, use in profile.experts.items():
        with builder.checking("experts", name):
            plugin = builder.registry.load("expert", use.use)
            options, optional = use.options, use.optional or untrained
            if rules and (parameter := options_of(plugin).get("rules")):
                own = options.get("rules", parameter.default)
                options["rules"] = [
                    *(own if isinstance(own, list | tuple) else [own]),
                    *map(str, rules),
                ]
                took_rules, optional = True, False
            try:
                expert: Expert = builder.build(plugin, options, "experts", name)
            except Unavailable as error:
                if not optional:
                    raise
                absent[name] = str(error.__cause__)
                continue
            if expert.learns and not untrained:
                if stored is None:
                    raise AegisError("it must be trained; give a model with -m or 'model:'")
                stored.restore(name, use.use, expert)
            _connect(expert, use, builder.plan)
            experts[name] = expert

    with builder.checking("gate"):
        plugin = builder.registry.load("gate", profile.gate.use)
        gate: Gate = builder.build(plugin, profile.gate.options, "gate")
        for name in sorted(set(gate.experts) - set(draft.settings["experts"])):
            with builder.checking("gate"):
                raise AegisError(f"there is no expert '{name}'; {nearest(name, profile.experts)}")
    builder.finish()
    if rules and not took_rules:
        raise AegisError(f"--rules: no expert of the profile '{draft.name}' reads rules")
    if not (experts or untrained):
        raise AegisError("\n".join(absent.values()))
    return Ensemble(draft.name, profile, builder.plan, gate, stored, experts, absent)


def _connect(expert: Expert, use: ExpertUse, plan: ColumnPlan) -> None:
    if use.reads:
        extractor = plan.add(use.reads)
        expert.unit = extractor.unit
        expert.needs = expert.needs or extractor.features
    plan.need(expert.needs if expert.unit == PACKET else [expert.unit])
    if expert.classes and (unknown := set(use.classes) - {BENIGN, *expert.classes}):
        name = min(unknown)
        raise AegisError(f"classes: it has no class '{name}'; {nearest(name, expert.classes)}")
