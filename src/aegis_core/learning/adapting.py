"""Adapt a model to a site's benign captures, without losing its attacks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.errors import AegisError, blaming
from aegis_core.evaluation.outcome import judge, named
from aegis_core.learning import splits
from aegis_core.learning.captures import CaptureCorpus
from aegis_core.learning.corpus import Mask
from aegis_core.learning.fitting import Fitted
from aegis_core.model import EXAMPLES, OPINIONS
from aegis_core.pipeline.consulting import vote_on_table
from aegis_core.pipeline.gating import decide
from aegis_core.plugin.opinion import BENIGN, TRUE_LABEL, UNKNOWN
from aegis_core.profile.ensemble import Ensemble
from aegis_core.profile.loading import Draft

_HELD_OUT = 0.3


def adapt(
    captures: Sequence[str], draft: Draft, model: str | Path | None, seed: int
) -> tuple[Fitted, dict[str, Any]]:
    """The figures come from a trial on part of the data. The model then learns from all of it."""
    corpus = CaptureCorpus(captures, None)
    before = corpus.assemble(draft, model, untrained=False)
    examples = before.model.table(EXAMPLES) if before.model else None
    if before.model is None or examples is None or before.encoding:
        raise AegisError(
            f"the model of '{draft.name}' keeps no examples of its attacks, so adapting would lose "
            "them; adapt the default model, or one trained on captures with 'training.examples'"
        )
    corpus.prepare(before)

    def adapted(chosen: Mask, rehearsed: pd.DataFrame) -> Ensemble:
        ensemble = corpus.assemble(draft, model, untrained=False)
        for name in ensemble.blanks:
            rows, labels = corpus.lesson(ensemble, name, chosen, seed)
            with blaming(f"expert '{name}'"):
                ensemble.experts[name].adapt(
                    pd.concat([rehearsed[list(rows)], rows], ignore_index=True),
                    pd.concat([rehearsed[TRUE_LABEL], labels], ignore_index=True),
                )
        return ensemble

    dealt = splits.deal(corpus.cases, splits.CAPTURE, [1 - _HELD_OUT, _HELD_OUT], seed)
    if not (dealt.parts == 1).any():
        raise AegisError(f"{captures[0]}: too few packets to adapt to")
    unseen = np.random.default_rng(seed).random(len(examples)) < _HELD_OUT
    trial = adapted(dealt.parts == 0, examples[~unseen])
    figures = {
        when: {**_alarms(corpus, ensemble, dealt.parts == 1), **_recall(ensemble, examples[unseen])}
        for when, ensemble in (("before", before), ("after", trial))
    }
    warnings = list(corpus.notes)
    if figures["after"]["false_incidents"]:
        warnings.append(
            "incidents remain in the held-out traffic; `aegis score` shows them, "
            "and checks and signatures do not adapt"
        )
    summary = {
        "data": [Path(name).name for name in captures],
        "rows": len(corpus.cases),
        "adapted_from": {"name": before.model.manifest.name, "digest": before.model.digest},
        "split": splits.TIME if dealt.cut_by_time else splits.CAPTURE,
        **figures,
        "warnings": warnings,
    }
    final = adapted(corpus.everything(), examples)
    return Fitted(final, opinions=before.model.table(OPINIONS), examples=examples), summary


def _alarms(corpus: CaptureCorpus, ensemble: Ensemble, held: Mask) -> dict[str, Any]:
    verdicts = judge(corpus, ensemble, held, as_scored=True).verdicts
    flagged = verdicts["incident"] > 0
    incidents = zip(
        corpus.cases["source"][verdicts.index][flagged], verdicts["incident"][flagged], strict=True
    )
    return {
        "packets": len(verdicts),
        "false_alarms": flagged.sum(),
        "false_incidents": len(set(incidents)),
        "false_positive_rate": flagged.mean(),
        "unknown_rate": (verdicts["label"] == UNKNOWN).mean(),
    }


def _recall(ensemble: Ensemble, examples: pd.DataFrame) -> dict[str, Any]:
    attacks = examples[examples[TRUE_LABEL] != BENIGN]
    learners = replace(ensemble, experts={name: ensemble.experts[name] for name in ensemble.blanks})
    votes = vote_on_table(learners, attacks.drop(columns=TRUE_LABEL), "the model's examples")
    given = named(decide(ensemble.gate, votes).label, votes.classes)
    found = attacks[TRUE_LABEL] == np.asarray(given)
    return {
        "recall": found.mean(),
        "recall_by_class": found.groupby(attacks[TRUE_LABEL]).mean().to_dict(),
    }
