"""The study's cells. Each gives rows of `method`, `figure`, `truth`, `label` and `value`."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from aegis_core import BENIGN, UNKNOWN, Expert, Votes
from aegis_core.evaluation import metrics
from aegis_core.evaluation.outcome import Outcome, judge
from aegis_core.learning.fitting import Fitter
from aegis_core.learning.splits import CAPTURE
from aegis_core.plugin.opinion import in_order
from aegis_core.profile.ensemble import Ensemble
from studies.gtp_aegis.methods import CATBOOST, Methods, draft
from studies.gtp_aegis.sample import Sample

_TIMED_PACKETS = 100_000
_SHUFFLES = 3

Row = dict[str, Any]


def trial(
    sample: Sample,
    methods: Methods,
    share: int,
    seed: int,
    split: str = CAPTURE,
    without: str | None = None,
    unseen: bool = False,
) -> list[Row]:
    """`without` leaves a class out of training. `unseen` also tests on the unseen families."""
    train, test = sample.split(split, share, seed)
    fitter = Fitter(sample, train & (sample.rows["label"] != without).to_numpy(), split, seed)
    rows = []
    for name, method in methods.items():
        ensemble = fitter.fit(draft(method, sample.settings)).ensemble
        outcome = judge(sample, ensemble, test | (sample.unseen & unseen))
        rows += [{"method": name, **row} for row in _figures(outcome)]
    return rows


def _row(figure: str, value: float | None, truth: str = "", label: str = "") -> Row:
    return {"figure": figure, "truth": truth, "label": label, "value": np.float64(value)}


def _figures(outcome: Outcome) -> Iterator[Row]:
    labels = metrics.labels_of(outcome.verdicts)
    (matrix,) = metrics.confusion(outcome.verdicts, labels)
    classes = {
        name: own for name, own in metrics.per_class(matrix, labels).items() if own["support"]
    }
    caught, flagged = matrix[1:, 1:-1].sum(), matrix[:, 1:-1].sum()
    calibration = metrics.calibration(outcome)
    overall = metrics.headline(matrix) | {
        "weighted_f1": sum(own["f1"] * own["support"] for own in classes.values()) / matrix.sum(),
        "binary_recall": caught / max(matrix[1:].sum(), 1),
        "binary_precision": caught / flagged if flagged else None,
        "decided_by_ncre": (outcome.verdicts["decided_by"] == "ncre").mean(),
        **{name: calibration[name] for name in ("ece", "brier")},
    }
    yield from (_row(figure, value) for figure, value in overall.items())
    for truth, own in classes.items():
        given = dict(zip(labels, matrix[labels.index(truth)], strict=True))
        yield _row("recall", own["recall"], truth)
        yield _row("f1", own["f1"], truth)
        yield _row("flagged", 1 - (given[BENIGN] + given[UNKNOWN]) / own["support"], truth)
        yield from (_row("count", count, truth, label) for label, count in given.items() if count)


def importance(sample: Sample, share: int, seed: int) -> list[Row]:
    """The accuracy that CatBoost loses on other captures when one feature is shuffled; and what
    it gains when the features are robustly scaled, which the paper found to be nothing."""
    train, test = sample.split(CAPTURE, share, seed)
    ensemble = Fitter(sample, train, CAPTURE, seed).fit(draft(CATBOOST, sample.settings)).ensemble
    expert, dice = ensemble.experts["catboost"], np.random.default_rng(seed)
    rows, truth = sample.lesson(ensemble, "catboost", test, seed)

    def accuracy(expert: Expert, rows: pd.DataFrame) -> float:
        opinion: Any = expert.judge(rows)
        return float((np.array(opinion.classes)[opinion.table.argmax(axis=1)] == truth).mean())

    whole, found = accuracy(expert, rows), []
    for name, column in rows.items():
        shuffled = [rows.assign(**{str(name): dice.permutation(column)}) for _ in range(_SHUFFLES)]
        loss = whole - sum(accuracy(expert, each) for each in shuffled) / _SHUFFLES
        found.append(_row("importance", loss, label=str(name)))

    lesson, labels = sample.lesson(ensemble, "catboost", train, seed)
    numbers = lesson.drop(
        columns=ensemble.profile.experts["catboost"].options.get("categorical", [])
    )
    median, spread = (
        numbers.median(),
        (numbers.quantile(0.75) - numbers.quantile(0.25)).replace(0, 1),
    )
    scaled = [each.assign(**(each[numbers.columns] - median) / spread) for each in (lesson, rows)]
    (twin := ensemble.blanks["catboost"](seed)).fit(scaled[0], labels)
    return [*found, _row("scaling", accuracy(twin, scaled[1]) - whole)]


def latency(sample: Sample, methods: Methods, share: int, seed: int) -> list[Row]:
    """CPU time from features to verdicts, in one batch, as the paper times it."""
    train, test = sample.split(CAPTURE, share, seed)
    fitter = Fitter(sample, train, CAPTURE, seed)
    rows = sample.rows[test].sample(_TIMED_PACKETS, replace=True, random_state=0, ignore_index=True)
    found = []
    for name, method in methods.items():
        ensemble = fitter.fit(draft(method, sample.settings)).ensemble
        seconds = np.median([_time(ensemble, rows) for _ in range(3)])
        found.append({"method": name, **_row("microseconds", 1e6 * seconds / len(rows))})
    return found


def _time(ensemble: Ensemble, rows: pd.DataFrame) -> float:
    start = time.process_time()
    experts = ensemble.experts
    opinions: Any = {name: each.judge(rows[list(each.needs)]) for name, each in experts.items()}
    classes = in_order(label for each in experts.values() for label in each.classes)
    ensemble.gate.decide(Votes.from_opinions(opinions, rows.index, classes))
    return time.process_time() - start
