"""`aegis plugins`."""

import json

import typer

import aegis_core
from aegis_core.cli.options import (
    STYLE,
    Json,
    print_table,
)

app = typer.Typer(
    **STYLE, name="plugins", help="The installed extractors, experts, gates and indicators."
)


@app.command("list")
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
    print_table(found[["kind", "name", "distribution"]].assign(about=about))
