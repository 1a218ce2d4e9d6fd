"""`aegis train`."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aegis_core.errors import AegisError
from aegis_core.learning import splits
from aegis_core.learning.adapting import adapt
from aegis_core.learning.fitting import Fitter
from aegis_core.learning.opening import captures_in, open_corpus
from aegis_core.model import choose_profile, staged_model
from aegis_core.output.wording import plain
from aegis_core.profile.loading import Overrides, read_profile
from aegis_core.tables import Sources


@dataclass
class Trained:
    path: Path  # give it to `score` as `model`
    summary: dict[str, Any]  # also kept in the model


def train(
    data: Sources,
    profile: str | Path | None = None,
    *,
    output: str | Path,
    label: str | None = None,
    labels: str | Path | None = None,
    benign: bool = False,
    model: str | Path | None = None,
    group: str | None = None,
    time: str | None = None,
    keep: Collection[str] = (),
    drop: Collection[str] = (),
    seed: int = 0,
    overrides: Overrides = (),
) -> Trained:
    """Train a profile on tables with a `label` column, or on captures with a `labels` file.

    With `benign`, the captures hold no attack, and `model` (or the default one) is adapted to them.
    """
    splits.check_seed(seed)
    if benign and (label or labels or group or time or keep or drop):
        raise AegisError("--benign takes captures alone: they need no labels and have no columns")
    if model and not benign:
        raise AegisError("-m names the model that --benign adapts; training starts afresh")
    with staged_model(Path(output)) as folder:
        if benign:
            draft = choose_profile(profile, model, "default", overrides)
            fitted, summary = adapt(captures_in(data), draft, model, seed)
        else:
            draft = read_profile(profile or ("catboost" if label else "default"), overrides)
            draft.validate()
            corpus = open_corpus(
                data, label=label, labels=labels, group=group, time=time, keep=keep, drop=drop
            )
            fitter = Fitter(corpus, corpus.everything(), splits.honest(corpus.cases), seed)
            fitted = fitter.fit(draft, for_keeps=True)
            summary = {
                "data": [Path(name).name for name in corpus.sources],
                "rows": len(corpus.cases),
                "classes": corpus.cases["label"].value_counts().sort_index().to_dict(),
                "dropped_columns": list(fitted.dropped),
                "dropped_because": fitted.dropped,
                "quality": fitted.defects,
                "warnings": corpus.notes,
            }
        ensemble = fitted.ensemble
        if not (ensemble.blanks or ensemble.gate.learns):
            raise AegisError(f"nothing in the profile '{draft.name}' learns")
        summary = plain(
            {"profile": draft.name, "seed": seed, **summary, "did_not_run": ensemble.absent}
        )
        fitted.save(folder, summary)
    return Trained(Path(output), summary)
