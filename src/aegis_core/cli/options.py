"""What several commands share."""

import logging
from typing import Annotated, Any

from typer import Argument, Option

STYLE: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}

Captures = Annotated[
    list[str], Argument(metavar="CAPTURE...", help="Files, folders, or - for standard input.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Override a profile's key.")
]
BatchSize = Annotated[int, Option(min=1, help="Most packets in a batch. Results are the same.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
BATCH_SIZE = 1 << 16


def is_quiet() -> bool:
    """--quiet may come before a command's name or after it."""
    return logging.getLogger("aegis").level > logging.INFO


def _hush(quiet: bool) -> bool:
    if quiet:
        logging.getLogger("aegis").setLevel(logging.WARNING)
    return quiet


Quiet = Annotated[
    bool, Option("-q", "--quiet", callback=_hush, help="Print only warnings, errors and JSON.")
]


def print_table(frame: Any) -> None:
    from rich.console import Console

    from aegis_core.output.terminal import table

    Console().print(table(frame.columns, frame.itertuples(index=False)))
