"""`aegis evaluate`."""

import json
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd

from aegis_core.data_quality.repairing import log_of
from aegis_core.errors import AegisError
from aegis_core.evaluation.metrics import HEADLINE
from aegis_core.evaluation.protocol import Protocol
from aegis_core.learning import splits
from aegis_core.learning.corpus import Corpus
from aegis_core.learning.opening import open_corpus
from aegis_core.model import Model, choose_profile
from aegis_core.output.staging import REPORT, SUMMARY, staged_folder
from aegis_core.output.wording import plain
from aegis_core.profile.loading import Overrides
from aegis_core.report.studying import write_evaluation
from aegis_core.tables import Sources
from aegis_core.version import __version__

FORMAT = 1
SPLITS, PREDICTIONS = "splits.parquet", "predictions.parquet"
FILES = (SPLITS, PREDICTIONS, REPORT, SUMMARY)


@dataclass
class Evaluation:
    summary: dict[str, Any]  # what summary.json holds
    splits: pd.DataFrame  # each case's part in each repeat
    predictions: pd.DataFrame  # each test case's verdict, and every expert's probabilities

    @property
    def results(self) -> pd.DataFrame:
        """A row of headline figures for each profile."""
        return pd.DataFrame(self.summary["results"]).T[list(HEADLINE)].astype(float)


def evaluate(
    data: Sources,
    profiles: Sequence[str | Path] | str | Path = (),
    *,
    label: str | None = None,
    labels: str | Path | None = None,
    test: Sources | None = None,
    model: str | Path | None = None,
    split: str | None = None,
    group: str | None = None,
    time: str | None = None,
    train_share: float = 0.7,
    seed: int = 0,
    repeats: int = 1,
    open_set: bool = False,
    keep: Collection[str] = (),
    drop: Collection[str] = (),
    overrides: Overrides = (),
    output: str | Path | None = None,
) -> Evaluation:
    """Train each profile on part of the data, and test it on the rest.

    With `test`, all of `data` is trained on. With `model`, nothing is trained.
    """
    began = perf_counter()
    splits.check_seed(seed)
    if not (0 < train_share < 1 and repeats >= 1):
        raise AegisError("the training share lies between 0 and 1, and repeats count from 1")
    if model and (test is not None or split or open_set or repeats > 1):
        raise AegisError("a model is tested once, on all of the data: it needs no split or repeats")
    named = [profiles] if isinstance(profiles, str | Path) else list(dict.fromkeys(profiles))
    fallback = "catboost" if label else "default"
    drafts = [choose_profile(each, model, fallback, overrides) for each in named or [""]]
    stems = [draft.name for draft in drafts]
    for draft, given in zip(drafts, named, strict=False):
        draft.validate()
        draft.name = draft.name if stems.count(draft.name) == 1 else str(given)

    with ExitStack() as stack:
        folder = stack.enter_context(staged_folder(Path(output), FILES)) if output else None
        encoding = Model(model).manifest.encoding if model else None
        columns: dict[str, Any] = {"group": group, "time": time, "keep": keep, "drop": drop}
        text = encoding.text if encoding else ()
        corpus = open_corpus(data, test, label=label, labels=labels, text=text, **columns)
        by = "none" if model else splits.choose(corpus.cases, split)
        protocol = Protocol(corpus, drafts, by, train_share, range(seed, seed + repeats))
        results = protocol.test(model) if model else protocol.run(open_set)
        summary = {
            "format": FORMAT,
            "aegis": __version__,
            "data": corpus.sources,
            "rows": len(corpus.cases),
            "classes": corpus.cases["label"].value_counts().sort_index().to_dict(),
            "split": by,
            "split_details": protocol.details,
            "seed": seed,
            "repeats": repeats,
            "dropped_columns": list(protocol.dropped),
            "dropped_because": protocol.dropped,
            "results": results,
            "warnings": list(
                dict.fromkeys([*corpus.notes, *protocol.warnings, *_repaired(corpus)])
            ),
            "seconds": perf_counter() - began,
            "files": list(FILES) if output else [],
        }
        evaluation = Evaluation(plain(summary), protocol.splits(), protocol.predictions())
        if folder:
            evaluation.splits.to_parquet(folder / SPLITS, index=False)
            evaluation.predictions.to_parquet(folder / PREDICTIONS, index=False)
            write_evaluation(folder, evaluation.summary)
            (folder / SUMMARY).write_text(json.dumps(evaluation.summary, indent=1) + "\n")
    return evaluation


def _repaired(corpus: Corpus) -> list[str]:
    """A synthetic row lies between real ones, and the hardest benign rows are gone."""
    cases = corpus.cases
    tested = cases["source"][cases["test"]] if "test" in cases else cases["source"]
    return [
        f"{name}: `aegis repair` made it, so testing on it flatters; evaluate the original with "
        "a profile that has `repair:`, such as -p quality"
        for name in (corpus.sources[place] for place in tested.unique())
        if log_of(Path(name)).is_file()
    ]
