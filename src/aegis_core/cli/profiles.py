"""`aegis profiles`."""

from typing import Annotated

import typer
from typer import Argument

import aegis_core
from aegis_core.cli.options import STYLE, Overrides, print_table

app = typer.Typer(**STYLE, name="profiles", help="The profiles that wire plugins into ensembles.")


@app.command("list")
def list_profiles() -> None:
    """Show the shipped profiles."""
    print_table(aegis_core.profiles())


@app.command("show")
def show_profile(
    profile: Annotated[str, Argument(help="A profile's name or file.")], overrides: Overrides = None
) -> None:
    """Check a profile, and print it with what it extends filled in."""
    import yaml

    print(yaml.safe_dump(aegis_core.profiles(profile, overrides or ()), sort_keys=False), end="")
