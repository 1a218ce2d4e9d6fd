"""What a person reads in the terminal after `train` and `evaluate`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console

from aegis_core.output.terminal import say, table
from aegis_core.output.wording import counted

_OPEN_SET = {
    "auroc": "AUROC",
    "oscr": "OSCR",
    "recall": "recall at 1%",
    "called_benign": "called benign",
}


def show_training(summary: dict[str, Any]) -> None:
    if "adapted_from" in summary:
        _say(f"Adapted to {summary['rows']:,} benign packets. On held-out traffic and attacks:")
        keys = ("false_alarms", "false_incidents", "false_positive_rate", "unknown_rate", "recall")
        rows = (
            (key.replace("_", " "), summary["before"][key], summary["after"][key]) for key in keys
        )
        _show(("", "before", "after"), rows)
    else:
        _say(f"Trained '{summary['profile']}' on {summary['rows']:,} rows.")
        _show(("class", "rows"), summary["classes"].items())
        _show_dropped(summary)
    for name, reason in summary["did_not_run"].items():
        _say(f"Expert '{name}' did not run: {reason}")
    _say(f"Wrote {summary['model']}. Use it with: aegis score INPUT -m {summary['model']}")


def show_evaluation(summary: dict[str, Any]) -> None:
    results, split, repeats = summary["results"], summary["split"], summary["repeats"]
    _say(f"{summary['rows']:,} rows. Split: {split}" + f", {repeats} times" * (repeats > 1) + ".")
    _show_dropped(summary)
    rows = []
    for name, figures in results.items():
        rows.append((name, *_headline(figures)))
        for key in ("without_repeated_rows", "split_by_capture"):
            if key in figures:
                rows.append((f"  {key.replace('_', ' ')}", *_headline(figures[key])))
    _show(("profile", "accuracy", "95% interval", "macro-F1", "false pos."), rows)

    for name, figures in results.items():
        ece, brier = (_figure(figures["calibration"][key]) for key in ("ece", "brier"))
        _say(
            f"\n{name}, on {counted(figures['rows'], figures['unit'])}: "
            f"unknown {_figure(figures['unknown_rate'])}, ECE {ece}, Brier {brier}; "
            f"trained in {figures['train_seconds']:.1f} s, "
            f"tested in {figures['test_seconds']:.1f} s"
        )
        if found := figures.get("incidents"):
            _say(
                "Found {found} of {attacks} attacks, with {false} false incidents.".format(**found)
            )
        _show(
            ("class", "precision", "recall", "support", "most taken for"),
            (
                (label, own["precision"], own["recall"], own["support"], _mistaken(figures, label))
                for label, own in figures["per_class"].items()
            ),
        )
        if open_set := figures.get("open_set"):
            classes = {**open_set["left_out"], "mean": open_set}.items()
            _show(
                ("left out", *_OPEN_SET.values()),
                ((label, *(own[key] for key in _OPEN_SET)) for label, own in classes),
            )


def _headline(figures: dict[str, Any]) -> tuple[object, ...]:
    interval = " to ".join(map(_figure, figures.get("intervals", {}).get("accuracy") or ()))
    return figures["accuracy"], interval, figures["macro_f1"], figures["false_positive_rate"]


def _mistaken(figures: dict[str, Any], label: str) -> str:
    labels, matrix = figures["confusion"]["labels"], figures["confusion"]["matrix"]
    given = zip(matrix[labels.index(label)], labels, strict=True)
    count, other = max((pair for pair in given if pair[1] != label), default=(0, ""))
    return f"{other} ({count:,})" if count else ""


def _show_dropped(summary: dict[str, Any]) -> None:
    columns = defaultdict(list)
    for column, reason in summary["dropped_because"].items():
        columns[reason].append(column)
    for reason, names in columns.items():
        _say(f"Dropped ({reason}): {', '.join(names)}")


def _figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else str(value)


def _show(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    Console().print(table(headers, ([*map(_figure, row)] for row in rows)))


def _say(line: str) -> None:
    say(Console(), line)
