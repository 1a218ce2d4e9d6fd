"""A corpus of labelled captures. Each is surveyed once, however many profiles are tried on it."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.capture import Capture, decode
from aegis_core.capture.source import STANDARD_INPUT
from aegis_core.encoding import Encoding
from aegis_core.errors import AegisError, nearest
from aegis_core.learning.corpus import Corpus, Hearing, Lesson, Mask
from aegis_core.learning.labels import LabelsFile
from aegis_core.learning.replay import replay
from aegis_core.learning.survey import Survey, key_columns, survey
from aegis_core.pipeline.consulting import consult, count_votes
from aegis_core.plugin.contracts import Recognition
from aegis_core.plugin.opinion import FLOW, PACKET, REPLY
from aegis_core.profile.ensemble import Ensemble, build_ensemble
from aegis_core.profile.loading import Draft


@dataclass
class _Part:
    name: str
    cases: slice
    truth: "pd.Categorical[Any]"
    surveys: dict[str, Survey] = field(default_factory=dict)  # by the extractors' settings


class CaptureCorpus(Corpus):
    numbered_by = "packet"

    def __init__(
        self, captures: Sequence[str], labels: str | Path | None, drop: Collection[str] = ()
    ) -> None:
        """Without `labels`, every packet is benign."""
        if STANDARD_INPUT in captures:
            raise AegisError("standard input can be read only once; save it to a file first")
        file = LabelsFile(labels, captures)
        self.sources, self.notes, self._drop, cases = list(captures), file.notes, drop, []
        self._parts: list[_Part] = []
        firsts: dict[bytes, int] = {}  # by the packets' times, which a copy shares in any format
        for place, name in enumerate(captures):
            with closing(decode([capture := Capture(name)])) as batches:
                codes, time = file.label(name, batches)
            if not len(codes):
                raise AegisError(f"{name}: it holds no packets")
            self.notes += [f"{name}: the file is cut short"] * capture.cut
            group = firsts.setdefault(sha256(time.tobytes()).digest(), place)
            if group != place:
                self.notes.append(f"{name}: by its times it is a copy of {captures[group]}")
            truth = pd.Categorical.from_codes(codes, pd.Index(file.classes))
            start = self._parts[-1].cases.stop if self._parts else 0
            self._parts.append(_Part(name, slice(start, start + len(codes)), truth))
            numbers = np.arange(1, len(codes) + 1, dtype=np.int32)
            own = {"source": np.int32(place), "number": numbers, "label": truth, "time": time}
            cases.append(pd.DataFrame({**own, "group": np.int32(group)}))
        self.cases = pd.concat(cases, ignore_index=True)

    def assemble(
        self, draft: Draft, model: str | Path | None = None, untrained: bool = True
    ) -> Ensemble:
        return build_ensemble(draft, model, (), untrained, labelled=True)

    def encoding(self, ensemble: Ensemble, chosen: Mask) -> tuple[Encoding, dict[str, str]]:
        name = ensemble.plan.provider(FLOW)
        features = ensemble.plan.extractors[name].features
        if odd := [column for column in self._drop if column not in features]:
            raise AegisError(f"--drop: there is no column '{odd[0]}'; {nearest(odd[0], features)}")
        columns = [column for column in features if column not in self._drop]
        flows = [
            flows[own[flows.index - 1]][columns]
            for part, own in self._touched(chosen)
            if (flows := self._survey(ensemble, part).groups.get(FLOW)) is not None
        ]
        if not flows:
            raise AegisError("the training captures hold no flows")
        options = ensemble.profile.extractors.get(name) or {}
        made = Recognition({column: column for column in columns}, options)
        encoding = Encoding.fit(pd.concat(flows), name, made)
        return encoding, dict.fromkeys(self._drop, "dropped on request")

    def lesson(self, ensemble: Ensemble, name: str, chosen: Mask, seed: int) -> Lesson:
        training, unit = ensemble.profile.training, ensemble.experts[name].unit
        dice, lessons = np.random.default_rng(seed), []
        for part, own in self._touched(chosen):
            if (rows := self._rows(ensemble, name, part)) is None:
                continue
            labels = self._labels(ensemble, part, unit, own)
            labels = labels[~labels["label"].isin(training.ignore) & labels.index.isin(rows.index)]
            if training.draw:
                labels = _draw(labels, *training.draw, dice)
            lessons.append((rows.loc[labels.index], labels["label"].astype(str)))
        if not lessons:
            raise AegisError(f"the training captures hold nothing that '{name}' reads")
        rows, labels = (pd.concat(each, ignore_index=True) for each in zip(*lessons, strict=True))
        return rows, labels

    def hear(self, ensemble: Ensemble, chosen: Mask, as_scored: bool = False) -> Iterator[Hearing]:
        for part, own in self._touched(chosen):
            found, said = self._survey(ensemble, part), {}
            for name, expert in ensemble.experts.items():
                if name not in ensemble.blanks:
                    said[name] = found.opinions[_identity(ensemble, name)]
                elif (rows := self._rows(ensemble, name, part)) is None:
                    said[name] = []
                else:
                    asked = own if expert.unit == PACKET else slice(None)
                    said[name] = consult(name, expert, rows[asked])
            votes = count_votes(ensemble, said, len(own), found.columns(key_columns(ensemble)))
            labels = self._labels(ensemble, part, ensemble.unit, own)["label"]
            places = labels.index.to_numpy() - 1
            verdicts = replay(ensemble, part.name, said, len(own))[places] if as_scored else None
            cases = part.cases.start + places
            yield Hearing(cases, pd.Categorical(labels), votes.take(places), own.sum(), verdicts)

    def _respell(self, spell: Callable[[str], str]) -> None:
        super()._respell(spell)
        for part in self._parts:
            part.truth = part.truth.rename_categories(spell)

    def _touched(self, chosen: Mask) -> Iterator[tuple[_Part, Mask]]:
        return ((part, chosen[part.cases]) for part in self._parts if chosen[part.cases].any())

    def prepare(self, ensemble: Ensemble) -> None:
        with closing(ensemble):
            for part in self._parts:
                self._survey(ensemble, part)

    def _survey(self, ensemble: Ensemble, part: _Part) -> Survey:
        options = {name: own for name, own in ensemble.plan.options.items() if own}
        flows = ensemble.plan.provider(FLOW) if ensemble.unit == FLOW else None
        found = part.surveys.setdefault(json.dumps([flows, options], default=str), Survey())
        asked = [
            name
            for name in ensemble.experts
            if name not in ensemble.blanks and _identity(ensemble, name) not in found.opinions
        ]
        learners = [ensemble.experts[name] for name in ensemble.blanks]
        columns = key_columns(ensemble).union(*(e.needs for e in learners if e.unit == PACKET))
        if asked or not columns <= {*found.packets}:
            fresh = survey(ensemble, part.name, part.truth, asked)
            found.packets |= fresh.packets
            found.groups |= fresh.groups
            found.opinions |= {_identity(ensemble, n): said for n, said in fresh.opinions.items()}
        return found

    def _rows(self, ensemble: Ensemble, name: str, part: _Part) -> pd.DataFrame | None:
        expert, found = ensemble.experts[name], self._survey(ensemble, part)
        if expert.unit == PACKET:
            return pd.DataFrame({each: found.packets[each] for each in expert.needs}, copy=False)
        groups = found.groups.get(expert.unit)
        return None if groups is None else ensemble.shown(name, groups)

    def _labels(self, ensemble: Ensemble, part: _Part, unit: str, own: Mask) -> pd.DataFrame:
        """`label` and `packets` of the chosen rows of this unit, by their frame numbers.

        A group goes with its first packet, and takes the label of most of its chosen packets.
        """
        if unit == PACKET:
            return pd.DataFrame({"label": part.truth[own], "packets": 1}, np.flatnonzero(own) + 1)
        columns = self._survey(ensemble, part).columns([unit, REPLY])
        keys = columns[unit]
        counted = own & (keys > 0) & own[keys - 1] & (~columns[REPLY] if unit == FLOW else True)
        width = len(part.truth.categories)
        pairs, packets = np.unique(
            keys[counted] * width + part.truth.codes[counted], return_counts=True
        )
        label = pd.Categorical.from_codes(pairs % width, dtype=part.truth.dtype)
        tally = pd.DataFrame({"label": label, "packets": packets}, pairs // width)
        tally = tally.sort_values("packets", kind="stable")
        return tally[~tally.index.duplicated("last")].sort_index()


def _identity(ensemble: Ensemble, name: str) -> str:
    return ensemble.profile.experts[name].model_dump_json(exclude={"optional", "classes"})


def _draw(labels: pd.DataFrame, fewest: int, most: int, dice: np.random.Generator) -> pd.DataFrame:
    """A flood may be one row and a scan ten thousand. Even them out, favouring the busier rows."""
    drawn = [labels[:0]]
    for _, own in labels.groupby("label", observed=True):
        weights = np.sqrt(own["packets"].to_numpy())
        count = np.clip(len(own), fewest, most)
        places = dice.choice(len(own), count, len(own) < count, weights / weights.sum())
        drawn.append(own.iloc[np.sort(places)])
    return pd.concat(drawn)
