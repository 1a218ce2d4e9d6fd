"""The checks of `aegis plugins check`, for a plugin's own tests.

def test_it_conforms():
    assert_conforms(MyExpert)
"""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import pandas as pd

from aegis_core.errors import AegisError, blaming, nearest
from aegis_core.plugin.options import check_options
from aegis_core.plugin.registry import KINDS, Registry
from aegis_core.testing.benches import BENCHES, Bench, Inapplicable
from aegis_core.testing.samples import sample_capture, sample_table

__all__ = ["CHECKS", "assert_conforms", "check_plugin", "sample_capture", "sample_table"]

CHECKS = (
    "missing columns",
    "empty input",
    "valid probabilities",
    "input unchanged",
    "repeatability",
    "any batch size",
    "save and load",
    "rows a second",
)
SLOWEST = 1000  # rows a second
_BATCH_SIZES = (1, 7, 250)
_ROWS_ONE_BY_ONE = 60


def check_plugin(
    plugin: type | str, options: Mapping[str, Any] | None = None, *, slowest: float = SLOWEST
) -> pd.DataFrame:
    """A row for each check, whose `result` is passed, failed or not applicable.

    `plugin` is a class, or an installed plugin's name.
    """
    rows = []
    for each in _classes(plugin) if isinstance(plugin, str) else [plugin]:
        kind = next((kind for kind, base in KINDS.items() if issubclass(each, base)), None)
        if kind is None:
            raise AegisError(f"{each.__name__} is no {', '.join(KINDS)}")
        given, problems = check_options(each, options or {})
        if problems:
            raise AegisError("\n".join(f"{plugin}: {key}: {why}" for key, why in problems.items()))
        with TemporaryDirectory(prefix="aegis-") as scratch:
            bench = BENCHES[kind](lambda each=each, given=given: each(**given), Path(scratch))  # type: ignore[misc]
            rows += [(kind, check, *_try(bench, check, slowest)) for check in CHECKS]
    return pd.DataFrame(rows, columns=["kind", "check", "result", "detail"])


def assert_conforms(
    plugin: type | str, options: Mapping[str, Any] | None = None, *, slowest: float = SLOWEST
) -> None:
    results = check_plugin(plugin, options, slowest=slowest)
    if len(failed := results[results["result"] == "failed"]):
        raise AssertionError("\n".join(failed["check"] + ": " + failed["detail"]))


def _classes(name: str) -> list[type]:
    registry = Registry()
    if not (kinds := [kind for kind, listed in registry.listings if listed == name]):
        causes = "".join(f" Also, {cause}." for *_, cause in registry.broken)
        names = {listed for _, listed in registry.listings}
        raise AegisError(f"no plugin is named '{name}'; {nearest(name, names)}{causes}")
    return [registry.load(kind, name) for kind in kinds]


def _try(bench: Bench, check: str, slowest: float) -> tuple[str, str]:
    try:
        with blaming("it"):
            return "passed", _run(bench, check, slowest) or ""
    except Inapplicable as why:
        return "not applicable", str(why).removeprefix("it: ")
    except AegisError as error:
        return "failed", str(error).removeprefix("it: ")


def _run(bench: Bench, check: str, slowest: float) -> str | None:
    match check:
        case "missing columns":
            bench.try_declared_columns()
        case "empty input":
            bench.try_nothing()
        case "valid probabilities":
            bench.validate()
        case "input unchanged":
            if bench.changes_input():
                raise AegisError("it changed what it was given, which others read too")
        case "repeatability":
            _agree(bench.output(), bench.output(), "a second run")
            _agree(bench.output(), bench.output(bench.ready()), "a second instance")
        case "any batch size":
            for size in _BATCH_SIZES:
                rows = min(bench.rows, _ROWS_ONE_BY_ONE * size)
                cut = bench.output(batch_size=size, rows=rows)
                _agree(bench.output(rows=rows), cut, f"batches of {size}")
        case "save and load":
            _agree(bench.output(), bench.output(bench.reloaded()), "a saved and loaded copy")
        case "rows a second":
            bench.output()  # it may compile
            began = perf_counter()
            bench.output()
            if (speed := bench.rows / (perf_counter() - began)) < slowest:
                raise AegisError(f"{speed:,.0f} is under {slowest:,.0f}; work on whole columns")
            return f"{speed:,.0f}, on {bench.rows:,} rows, with the host's work"
    return None


def _agree(one: list[pd.DataFrame], other: list[pd.DataFrame], what: str) -> None:
    try:
        for mine, theirs in zip(one, other, strict=True):
            pd.testing.assert_frame_equal(mine, theirs, check_dtype=False, rtol=1e-5, atol=1e-6)
    except (AssertionError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise AegisError(f"{what} gave another result: {cause}") from None
