"""Report on windows: on a base cycle, and in between when the score drops or the data drift."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from aegis_core.data_quality.assessment import Assessment, assess
from aegis_core.data_quality.panel import Panel, Verdict
from aegis_core.data_quality.sliding import Span, Window
from aegis_core.plugin.indicator import Dataset, Reference
from aegis_core.tables import Reading

_HISTORY = 10  # windows


def watch(
    panel: Panel,
    windows: Iterable[Window],
    cycle: Span,
    prepare: Callable[[Reading], Dataset],
    quick: bool,
) -> Iterator[Assessment]:
    """Each window gets the quick checks. One that is due, or alarming, gets all and is reported."""
    earlier: deque[pd.DataFrame] = deque(maxlen=_HISTORY)
    before: Verdict | None = None
    previous: Reference | None = None
    due = reported = None
    count = 0
    for window in windows:
        if window.end == reported:
            continue
        data = prepare(window.reading)
        data = replace(data, earlier=earlier or data.earlier, reference=data.reference or previous)
        verdict = panel.measure(data, quick=True)
        is_due = due is None or window.end >= due
        trigger = _alarm(panel, verdict, before) or ("cycle" if is_due else "end" * window.last)
        if not trigger:
            continue
        count, before, reported = count + 1, verdict, window.end
        result = assess(
            panel, data, verdict if quick else panel.measure(data, known=verdict), window.numbers
        )
        result.summary["window"] = _line(count, window, trigger, cycle.timed, result.summary)
        yield result
        previous = Reference.of(f"window {count}", data.table.drop(columns=list(data.dropped)))
        if is_due:
            due = window.end + cycle.size
            earlier.append(data.numbers)


def _alarm(panel: Panel, now: Verdict, before: Verdict | None) -> str | None:
    if before is None:
        return None
    watched = panel.settings.watch
    # An indicator that has only now become measurable, or ceased to be, is no drop.
    both = [name for name in now.values if None not in (now.values[name], before.values[name])]
    was, score = (
        panel.weighting.score({n: each.values[n] for n in both}) for each in (before, now)
    )
    if was is not None and score is not None and was - score >= watched.drop:
        return "drop"
    known = {(defect.kind, name) for _, defect in before.defects for name in defect.columns or [""]}
    for _, defect in now.defects:
        places = {(defect.kind, name) for name in defect.columns or [""]}
        if defect.kind in watched.findings and places - known:
            return defect.kind
    return None


def _line(
    number: int, window: Window, trigger: str, timed: bool, summary: dict[str, Any]
) -> dict[str, Any]:
    ends = {"start": window.start, "end": window.end} if timed else {}
    return {
        "window": number,
        "first_row": int(window.numbers[0]),
        "last_row": int(window.numbers[-1]),
        "rows": len(window.numbers),
        **{key: pd.Timestamp(at, tz="UTC").floor("us").isoformat() for key, at in ends.items()},
        "trigger": trigger,
        "score": summary["score"],
        "indicators": summary["indicators"],
        "findings": list(
            dict.fromkeys(f["kind"] for f in summary["findings"] if f["severity"] != "low")
        ),
    }
