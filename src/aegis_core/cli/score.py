"""`aegis score`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import aegis_core
from aegis_core.cli.messages import complain, progress_bar
from aegis_core.cli.options import (
    BATCH_SIZE,
    BatchSize,
    Captures,
    Json,
    Overrides,
)

app = typer.Typer()


@app.command(epilog="Example: aegis score n3.pcap n4.pcap --merge -o results")
def score(
    captures: Captures,
    profile: Annotated[
        str | None, Option("-p", "--profile", help="A profile's name or file.  [default: default]")
    ] = None,
    model: Annotated[str | None, Option("-m", "--model", help="A trained model.")] = None,
    rules: Annotated[
        list[Path] | None, Option(help="Add a file or folder of Suricata rules.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Write results to this folder.")
    ] = None,
    merge: Annotated[bool, Option("--merge", help="The captures are one network's.")] = False,
    as_json: Json = False,
    fail_on_attack: Annotated[
        bool, Option("--fail-on-attack", help="Exit 1 on any incident.")
    ] = False,
    overrides: Overrides = None,
    batch_size: BatchSize = BATCH_SIZE,
) -> None:
    """Say which subscriber or peer did what, with the evidence."""
    from rich.console import Console

    from aegis_core.output.terminal import show_summary

    with progress_bar("Scoring") as progress:
        summary = aegis_core.score(
            captures,
            profile,
            model=model,
            rules=[path.absolute() for path in rules or ()],
            output=output,
            overrides=overrides or (),
            merge=merge,
            batch_size=batch_size,
            keep_verdicts=False,
            progress=progress,
        ).summary
    for warning in summary["warnings"]:
        complain("warning", warning)
    if as_json:
        print(json.dumps(summary, indent=1))
    else:
        show_summary(summary, Console())
    if fail_on_attack and summary["status"] == "attacks found":
        raise typer.Exit(1)
