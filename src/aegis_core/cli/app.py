"""Each command parses its options, calls its Python twin and prints the result."""

from typing import Annotated

import typer
from typer import Option

import aegis_core
from aegis_core.cli import explain, features, learning, plugins, profiles, quality, repair, score
from aegis_core.cli.added import Commands
from aegis_core.cli.options import STYLE, Quiet

app = typer.Typer(
    **STYLE,
    cls=Commands,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (score, explain, features, learning, quality, repair, plugins, profiles):
    app.add_typer(command.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"aegis {aegis_core.__version__}")
        raise typer.Exit


@app.callback()
def aegis(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    """Find attacks in captures from 4G and 5G cores, inside the GTP-U tunnels too."""
