"""Build a profile's plugins, and report everything that is wrong with it at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from aegis_core.encoding import Encoding
from aegis_core.errors import AegisError, Unavailable, blaming, nearest
from aegis_core.model import OPINIONS, Model
from aegis_core.pipeline.gating import fit_gate
from aegis_core.plugin.contracts import Expert, Gate
from aegis_core.plugin.opinion import BENIGN, FLOW, PACKET, TRUE_LABEL
from aegis_core.plugin.options import options_of
from aegis_core.plugin.votes import Decision, Votes
from aegis_core.profile import wiring
from aegis_core.profile.builder import Builder as Builder
from aegis_core.profile.columns import ColumnPlan
from aegis_core.profile.loading import Draft
from aegis_core.profile.schema import ExpertUse, Profile


class NoGate(Gate):
    """For an ensemble whose experts are only to be heard, each about every row."""

    def decide(self, votes: Votes) -> Decision:
        raise AegisError("the profile has no gate")


@dataclass
class Ensemble:
    name: str
    profile: Profile
    plan: ColumnPlan
    model: Model | None
    unit: str  # what gets a verdict: a packet or a flow
    encoding: Encoding | None
    gate: Gate = field(default_factory=NoGate)
    experts: dict[str, Expert] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # experts that cannot run, and why
    encoded: frozenset[str] = frozenset()  # the learners that read flows through the encoding
    # For each learner, a function from a seed to one like it that has learnt nothing.
    blanks: dict[str, Callable[[int], Expert]] = field(default_factory=dict)

    def close(self) -> None:
        """No more captures will come."""
        for name, expert in self.experts.items():
            with blaming(f"expert '{name}'"):
                expert.release()

    def shown(self, name: str, groups: pd.DataFrame) -> pd.DataFrame:
        """An extractor's closed groups, as this expert takes them."""
        if self.encoding and name in self.encoded:
            return self.encoding.from_extractor(groups)
        needs = list(self.experts[name].needs)
        return groups[needs] if needs and needs != groups.columns.tolist() else groups.copy(False)


def build_ensemble(
    draft: Draft,
    model: str | Path | None = None,
    rules: Sequence[str | Path] = (),
    untrained: bool = False,
    eve: str | Path | None = None,
    *,
    table: pd.DataFrame | None = None,
    labelled: bool = False,
) -> Ensemble:
    """For captures, or for `table`.

    `untrained` reads no model. `labelled` is for training and evaluation, which know the true
    labels. Untrained and unlabelled is for inspecting a profile: no program is required.
    """
    profile, problems = draft.salvage()
    source = model or profile.model
    stored = Model(source) if source and not untrained else None
    encoding = stored.manifest.encoding if stored else None
    listed = profile.extractors if table is None else {}
    if encoding and encoding.extractor and table is None:
        listed = {**listed, encoding.extractor: encoding.options}
    builder = Builder(draft, listed)
    builder.problems[:0] = problems
    builder.plan.listed[:] = listed or profile.extractors
    unit = FLOW if encoding or table is not None else profile.unit
    ensemble = Ensemble(draft.name, profile, builder.plan, stored, unit, encoding)
    assembly = _Assembly(ensemble, builder, table, untrained, labelled)

    if unit == FLOW and table is None:
        with builder.checking("model" if encoding else "unit"):
            wiring.add_flows(builder.plan, encoding)
    for name, use in profile.experts.items():
        with builder.checking("experts", name):
            assembly.add_expert(name, use, rules, eve)
    with builder.checking("gate"):
        assembly.add_gate()
    builder.finish()
    if rules and not assembly.took_rules:
        raise AegisError(f"--rules: no expert of the profile '{draft.name}' reads rules")
    if eve and not assembly.took_eve:
        raise AegisError(f"--eve: no expert of the profile '{draft.name}' reads alerts")
    if eve and rules:
        raise AegisError("--eve takes the place of running any rules, so leave out --rules")
    if not (ensemble.experts or assembly.inspecting):
        raise AegisError("\n".join(f"{name}: {why}" for name, why in ensemble.absent.items()))
    if stored and ensemble.gate.learns:
        _teach_gate(ensemble, stored)
    return ensemble


@dataclass
class _Assembly:
    ensemble: Ensemble
    builder: Builder
    table: pd.DataFrame | None
    untrained: bool
    labelled: bool
    took_rules: bool = False
    took_eve: bool = False

    @property
    def inspecting(self) -> bool:
        return self.untrained and not self.labelled

    def add_expert(
        self, name: str, use: ExpertUse, rules: Sequence[str | Path], eve: str | Path | None
    ) -> None:
        ensemble, plugin = self.ensemble, self.builder.registry.load("expert", use.use)
        options, optional = use.options, use.optional or self.inspecting
        if rules and (parameter := options_of(plugin).get("rules")):
            if self.table is not None:
                raise AegisError("rules need packets, and a table has none")
            own = options.get("rules", parameter.default)
            options["rules"] = [
                *(own if isinstance(own, list | tuple) else [own]),
                *map(str, rules),
            ]
            self.took_rules, optional = True, False
        if eve and self.table is None and "eve" in options_of(plugin):
            options["eve"], self.took_eve = eve, True
        try:
            expert: Expert = self.builder.build(plugin, options, "experts", name)
        except Unavailable as error:
            if not optional:
                raise
            ensemble.absent[name] = str(error.__cause__)
            return
        if TRUE_LABEL in expert.needs and not (self.labelled or self.inspecting):
            raise AegisError("it reads the true labels, so it serves `evaluate` but cannot score")
        if self.table is not None and wiring.needs_packets(expert, ensemble.plan, self.table):
            ensemble.absent[name] = "it reads packets, and a table has none"
            return
        self._connect(name, use, expert)
        ensemble.experts[name] = expert

        def blank(seed: int) -> Expert:
            seeded: dict[str, Any] = {"seed": seed} if "seed" in options_of(plugin) else {}
            made: Expert = self.builder.build(plugin, {**seeded, **options}, "experts", name)
            made.unit, made.needs = expert.unit, expert.needs
            return made

        if expert.learns:
            ensemble.blanks[name] = blank

    def _connect(self, name: str, use: ExpertUse, expert: Expert) -> None:
        ensemble, encoded = self.ensemble, False
        if expert.learns and not self.untrained:
            if ensemble.model is None:
                raise AegisError("it must be trained; give a model with -m or 'model:'")
            encoded = ensemble.model.restore(name, use.use, expert).encoded
        elif expert.learns:
            if self.table is not None:
                wiring.connect_to_table(expert, use, ensemble.plan, self.table)
            reads_flows = self.table is not None or (ensemble.unit == FLOW and not use.reads)
            encoded = reads_flows and not expert.needs
            if not (encoded or expert.needs or use.reads):
                raise AegisError("it has nothing to learn from; name an extractor under 'reads'")

        if encoded:
            expert.unit = FLOW
            ensemble.encoded |= {name}
        elif self.table is None:
            if expert.learns and expert.unit == PACKET and not use.reads and ensemble.unit == FLOW:
                expert.unit = FLOW
            wiring.connect_to_captures(expert, use, ensemble.plan)
        if expert.classes and (unknown := set(use.classes) - {BENIGN, *expert.classes}):
            odd = min(unknown)
            raise AegisError(f"classes: it has no class '{odd}'; {nearest(odd, expert.classes)}")

    def add_gate(self) -> None:
        builder, profile = self.builder, self.ensemble.profile
        plugin = builder.registry.load("gate", profile.gate.use)
        gate = self.ensemble.gate = builder.build(plugin, profile.gate.options, "gate")
        for name in sorted(set(gate.experts) - set(builder.draft.settings["experts"])):
            with builder.checking("gate"):
                raise AegisError(f"there is no expert '{name}'; {nearest(name, profile.experts)}")


def _teach_gate(ensemble: Ensemble, model: Model) -> None:
    """A gate other than the model's own learns from the out-of-fold opinions that it keeps."""
    if model.manifest.gate == ensemble.profile.gate:
        model.restore_gate(ensemble.gate)
    elif (opinions := model.table(OPINIONS)) is not None:
        fit_gate(ensemble.gate, opinions, ensemble.profile.experts)
