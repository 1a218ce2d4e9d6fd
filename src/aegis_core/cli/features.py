"""`aegis features`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import aegis_core
from aegis_core.cli.messages import progress_bar
from aegis_core.cli.options import BATCH_SIZE, BatchSize, Captures, Overrides, Quiet

app = typer.Typer()


@app.command(epilog="Example: aegis features n3.pcap --extractor gtp -o n3.parquet")
def features(
    captures: Captures,
    output: Annotated[Path, Option("-o", "--output", help="A .parquet or .csv file.")],
    extractor: Annotated[
        str, Option(help="gtp, tunnel, behaviour, cic, argus, or a plugin's.")
    ] = "gtp",
    overrides: Overrides = None,
    quiet: Quiet = False,
    batch_size: BatchSize = BATCH_SIZE,
) -> None:
    """Write one extractor's table."""
    with progress_bar("Extracting") as progress:
        aegis_core.features(
            captures,
            extractor,
            output=output,
            overrides=overrides or (),
            batch_size=batch_size,
            progress=progress,
        )
