"""`aegis explain`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import aegis_core
from aegis_core.cli.messages import activity, tell
from aegis_core.cli.options import Json, Quiet

app = typer.Typer()


@app.command(
    epilog="\b\nExamples:\n  aegis explain results --incident 1 --export attack.pcapng\n"
    "  aegis explain results --subscriber 001010000000001"
)
def explain(
    result: Annotated[Path, Argument(metavar="DIR", help="The folder that `score -o` wrote.")],
    packet: Annotated[int | None, Option(help="A frame's number.")] = None,
    incident: Annotated[int | None, Option(help="An incident's id.")] = None,
    subscriber: Annotated[str | None, Option(metavar="IMSI|ADDRESS", help="A subscriber.")] = None,
    row: Annotated[int | None, Option(help="A table's row, from 1.")] = None,
    capture: Annotated[
        str | None, Option(metavar="FILE", help="Which input, or where it is now.")
    ] = None,
    export: Annotated[
        Path | None, Option("-o", "--export", metavar="FILE", help="Write the packets as pcapng.")
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Show every expert's opinion, and why the gate chose as it did."""
    from rich.console import Console

    from aegis_core.explaining.terminal import show_explanation

    with activity("Explaining"):
        told = aegis_core.explain(
            result,
            packet=packet,
            incident=incident,
            subscriber=subscriber,
            row=row,
            capture=capture,
            export_to=export,
        ).summary
    tell(told, as_json, lambda: show_explanation(told, Console()))
