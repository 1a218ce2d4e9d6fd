"""Each command parses its options, calls its Python twin and prints the result."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import aegis_core
from aegis_core.cli.messages import complain, progress_bar

_STYLE: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}
app = typer.Typer(
    **_STYLE,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
plugins = typer.Typer(**_STYLE, help="The installed extractors, experts, gates and indicators.")
profiles = typer.Typer(**_STYLE, help="The profiles that wire plugins into ensembles.")

Captures = Annotated[
    list[str], Argument(metavar="CAPTURE...", help="Files, folders, or - for standard input.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Override a profile's key.")
]
BatchSize = Annotated[int, Option(min=1, help="Most packets in a batch. Results are the same.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
_BATCH_SIZE = 1 << 16


def _print_version(asked: bool) -> None:
    if asked:
        print(f"aegis {aegis_core.__version__}")
        raise typer.Exit


@app.callback()
def aegis(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find attacks in captures from 4G and 5G cores, inside the GTP-U tunnels too."""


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
    batch_size: BatchSize = _BATCH_SIZE,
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
    if fail_on_attack and summary["incidents"]:
        raise typer.Exit(1)


@app.command(epilog="Example: aegis features n3.pcap --extractor gtp -o n3.parquet")
def features(
    captures: Captures,
    output: Annotated[Path, Option("-o", "--output", help="A .parquet or .csv file.")],
    extractor: Annotated[str, Option(help="gtp, tunnel, behaviour, or a plugin's.")] = "gtp",
    overrides: Overrides = None,
    batch_size: BatchSize = _BATCH_SIZE,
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


@plugins.command("list")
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
    _print_table(found[["kind", "name", "distribution"]].assign(about=about))


@profiles.command("list")
def list_profiles() -> None:
    """Show the shipped profiles."""
    _print_table(aegis_core.profiles())


@profiles.command("show")
def show_profile(
    profile: Annotated[str, Argument(help="A profile's name or file.")], overrides: Overrides = None
) -> None:
    """Check a profile, and print it with what it extends filled in."""
    import yaml

    print(yaml.safe_dump(aegis_core.profiles(profile, overrides or ()), sort_keys=False), end="")


def _print_table(frame: Any) -> None:
    from rich.console import Console

    from aegis_core.output.terminal import table

    Console().print(table(frame.columns, frame.itertuples(index=False)))


app.add_typer(plugins, name="plugins")
app.add_typer(profiles, name="profiles")
