"""`aegis plugins`."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

import aegis_core
from aegis_core.cli.options import (
    STYLE,
    Json,
    print_table,
)

app = typer.Typer(
    **STYLE, name="plugins", help="The installed extractors, experts, gates and indicators."
)


@app.command("list", epilog="Example: aegis plugins list --json")
def list_plugins(as_json: Json = False) -> None:
    """Show each plugin with its source and options, or why it cannot be used."""
    found = aegis_core.plugins()
    if as_json:
        print(json.dumps(found.to_dict("records"), indent=1, default=str))
        return
    options = [", ".join(f"{k}={v}" for k, v in each.items()) for each in found["options"]]
    about = [
        f"{text}\n{more}".strip()
        for text, more in zip(found["summary"] + found["problem"], options, strict=True)
    ]
    print_table(found[["kind", "name", "distribution", "state"]].assign(about=about))


@app.command(epilog="Example: aegis plugins new expert oversized")
def new(
    kind: Annotated[str, Argument(help="expert, gate, extractor or indicator.")],
    name: Annotated[str, Argument(help="What profiles will call it.")],
) -> None:
    """Make a folder with a working plugin, a profile and a test."""
    folder = aegis_core.new_plugin(kind, name)
    print(f"Made {folder}/. Next: pip install --editable ./{folder} && aegis plugins check {name}")


@app.command(epilog="Example: aegis plugins check catboost --set iterations=20")
def check(
    name: Annotated[str, Argument(help="An installed plugin.")],
    options: Annotated[
        list[str] | None, Option("--set", metavar="OPTION=VALUE", help="One of its options.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Hold a plugin to the contracts. Exit 2 if it breaks one."""
    from aegis_core.profile.loading import Draft
    from aegis_core.testing import check_plugin

    (given := Draft(name)).override(options or ())
    results = check_plugin(name, given.settings)
    if as_json:
        print(json.dumps(results.to_dict("records"), indent=1))
    else:
        print_table(results)
    if (results["result"] == "failed").any():
        raise typer.Exit(2)
