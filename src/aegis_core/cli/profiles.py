"""`aegis profiles`."""

import json
from typing import Annotated

import typer
from typer import Argument

import aegis_core
from aegis_core.cli.options import STYLE, Overrides, print_table

app = typer.Typer(**STYLE, name="profiles", help="The profiles that wire plugins into ensembles.")


@app.command("list", epilog="Example: aegis profiles list")
def list_profiles() -> None:
    """Show the shipped profiles."""
    print_table(aegis_core.profiles())


@app.command("show", epilog="Example: aegis profiles show default --set gate.use=stacking")
def show_profile(
    profile: Annotated[str, Argument(help="A profile's name or file.")], overrides: Overrides = None
) -> None:
    """Check a profile, and print it with what it extends filled in."""
    import yaml

    print(yaml.safe_dump(aegis_core.profiles(profile, overrides or ()), sort_keys=False), end="")


@app.command(epilog="Example: aegis profiles check site.yaml")
def check(
    profile: Annotated[str, Argument(help="A profile's name or file.")], overrides: Overrides = None
) -> None:
    """List everything that is wrong with a profile. Exit 2 if anything is."""
    aegis_core.profiles(profile, overrides or ())
    print(aegis_core.inert(f"{profile}: sound"))


@app.command(epilog="Example: aegis profiles schema > aegis-profile.schema.json")
def schema() -> None:
    """Print a JSON Schema of profiles, for an editor."""
    print(json.dumps(aegis_core.profile_schema(), indent=1))
