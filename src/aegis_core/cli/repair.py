"""`aegis repair`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import aegis_core
from aegis_core.cli.messages import tell
from aegis_core.cli.options import Json, Overrides, Quiet
from aegis_core.cli.quality import Keep, Label, Profile, Seed

app = typer.Typer()


@app.command(
    epilog="Example: aegis repair flows.csv --label Label -o repaired.csv --set repair.outliers=iqr"
)
def repair(
    tables: Annotated[list[str], Argument(metavar="TABLE...", help="They are never changed.")],
    output: Annotated[
        Path, Option("-o", "--output", help="A .csv or .parquet file. The log goes beside it.")
    ],
    label: Label = None,
    profile: Profile = None,
    keep: Keep = None,
    as_json: Json = False,
    seed: Seed = 0,
    overrides: Overrides = None,
    quiet: Quiet = False,
) -> None:
    """Write a table to train on, without duplicates and blanks, and a log of each change."""
    from rich.console import Console

    from aegis_core.data_quality.terminal import show_repair

    summary = aegis_core.repair(
        tables,
        profile,
        label=label,
        keep=keep or (),
        output=output,
        seed=seed,
        overrides=overrides or (),
    ).summary
    tell(summary, as_json, lambda: show_repair(summary, Console()))
