"""`aegis quality`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import aegis_core
from aegis_core.cli.messages import complain
from aegis_core.cli.options import Json, Overrides, Quiet, is_quiet
from aegis_core.errors import AegisError

app = typer.Typer()

Label = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help="A table's label.  [default: one named Label, Attack Type or Class]"
    ),
]
Profile = Annotated[str | None, Option("-p", "--profile", help="A profile's name or file.")]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Treat it as a feature, whatever it looks like."),
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="For samples and models.")]


@app.command(epilog="Example: aegis quality flows.csv --label Label --fail-under 0.8")
def quality(
    data: Annotated[
        list[str],
        Argument(metavar="DATA...", help="Tables or captures; - for a table on standard input."),
    ],
    label: Label = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help="The captures' labels.")] = None,
    extractor: Annotated[
        str | None, Option(help="What makes rows of captures.  [default: the profile's, or gtp]")
    ] = None,
    profile: Profile = None,
    reference: Annotated[
        list[str] | None, Option(metavar="DATA", help="Look for drift from this.")
    ] = None,
    model: Annotated[
        str | None, Option("-m", "--model", help="Look for drift from its training data.")
    ] = None,
    keep: Keep = None,
    quick: Annotated[bool, Option("--quick", help="Only the checks that fit no model.")] = False,
    window: Annotated[
        str | None, Option(metavar="SIZE", help="Slide a window of rows (5000) or time (15min).")
    ] = None,
    every: Annotated[
        str | None, Option(metavar="SIZE", help="The base cycle.  [default: the window]")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="The times that windows go by.")
    ] = None,
    follow: Annotated[bool, Option("--follow", help="Wait for the file to grow.")] = False,
    fail_under: Annotated[
        float | None, Option(min=0, max=1, metavar="SCORE", help="Exit 1 on a lower score.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Write results to this folder.")
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
    seed: Seed = 0,
    overrides: Overrides = None,
) -> None:
    """Say whether data is fit to train on, and which rows and columns are at fault."""
    from rich.console import Console

    from aegis_core.commands.quality import worst_so_far
    from aegis_core.data_quality.assessment import check_output
    from aegis_core.data_quality.terminal import show_assessment, show_window

    options: dict[str, Any] = {
        "label": label,
        "labels": labels,
        "extractor": extractor,
        "reference": reference or None,
        "model": model,
        "keep": keep or (),
        "quick": quick,
        "seed": seed,
        "overrides": overrides or (),
    }
    console, live = Console(), bool(window) and (follow or data == ["-"])
    if output:
        check_output(output, window is not None)
    if window is None:
        if every or time or follow:
            raise AegisError("--every, --time and --follow need --window")
        result = aegis_core.quality(data, profile, **options)
    else:
        windows = aegis_core.quality_windows(
            data,
            profile,
            window=window,
            every=every,
            time=time,
            follow=math.inf if follow else 0,
            **options,
        )
        for result in worst_so_far(windows):
            line = result.summary["windows"][-1]
            if not as_json:
                show_window(line, console)
            elif live:
                print(json.dumps(line), flush=True)
            if live and output:  # a stream may never end
                result.write(output)
            if live and _fails(result.score, fail_under):
                break
    if output:
        result.write(output)
    if as_json and not live:
        print(json.dumps(result.summary, indent=1))
    elif not (as_json or is_quiet()):
        show_assessment(result.summary, console)
    if _fails(result.score, fail_under):
        if result.score is None:
            raise AegisError("no indicator with a weight could be measured, so there is no score")
        complain("failed", f"the score, {result.score:.4f}, is under {fail_under}")
        raise typer.Exit(1)


def _fails(score: float | None, least: float | None) -> bool:
    return least is not None and (score is None or not score >= least)
