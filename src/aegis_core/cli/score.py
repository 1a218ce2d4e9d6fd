"""`aegis score`."""

import os
import signal
import stat
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer
from typer import Argument, Option

import aegis_core
from aegis_core.cli.messages import progress_bar, tell
from aegis_core.cli.options import BATCH_SIZE, BatchSize, Json, Overrides, Quiet

app = typer.Typer()


@app.command(
    epilog="\b\nExamples:\n  aegis score n3.pcap n4.pcap --merge -o results\n"
    "  tcpdump -U -w - | aegis score -\n  aegis score --follow ring/ -o results"
)
def score(
    captures: Annotated[
        list[str] | None,
        Argument(metavar="INPUT...", help="Captures, folders, - for standard input, or tables."),
    ] = None,
    profile: Annotated[
        str | None, Option("-p", "--profile", help="A profile's name or file.  [default: default]")
    ] = None,
    model: Annotated[str | None, Option("-m", "--model", help="A trained model.")] = None,
    rules: Annotated[
        list[str] | None, Option(metavar="PACK", help="Add rules: a file, folder, archive or name.")
    ] = None,
    eve: Annotated[
        Path | None, Option(metavar="FILE", help="Take the alerts of an earlier Suricata run.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Write results to this folder.")
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Write the verdicts as CSV too.")] = False,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    pseudonyms: Annotated[
        Path | None, Option(metavar="KEY_FILE", help="Hide IMSIs and addresses under this key.")
    ] = None,
    merge: Annotated[bool, Option("--merge", help="The captures are one network's.")] = False,
    follow: Annotated[
        str | None, Option(metavar="DIR", help="Score a folder's captures as they are written.")
    ] = None,
    segment: Annotated[
        float, Option(min=1, metavar="SECONDS", help="How often a stream's outputs rotate.")
    ] = 300,
    jobs: Annotated[int, Option("-j", "--jobs", min=1, help="Captures to score at once.")] = 1,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Score on this dask.distributed scheduler.")
    ] = None,
    as_json: Json = False,
    quiet: Quiet = False,
    fail_on_attack: Annotated[
        bool, Option("--fail-on-attack", help="Exit 1 on any incident.")
    ] = False,
    overrides: Overrides = None,
    batch_size: BatchSize = BATCH_SIZE,
) -> None:
    """Say which subscriber or peer did what, with the evidence."""
    if bool(follow) == bool(captures):
        raise typer.BadParameter("give either inputs or --follow DIR")
    live = bool(follow) or (captures == ["-"] and not eve and _is_piped())
    streaming: dict[str, Any] = {}
    if live:
        announce = (lambda _: None) if as_json else _print_event
        streaming = {"follow": bool(follow), "announce": announce, "stop": _stop_on_signals()}
    try:
        with progress_bar("Scoring", shown=not live) as progress:
            summary = aegis_core.score(
                follow or captures or [],
                profile,
                model=model,
                rules=rules or (),
                eve=eve,
                output=output,
                overrides=overrides or (),
                merge=merge,
                csv=csv,
                report=report,
                pseudonyms=pseudonyms,
                jobs=jobs,
                cluster=cluster,
                segment=segment,
                batch_size=batch_size,
                keep_verdicts=False,
                progress=progress,
                **streaming,
            ).summary
    except aegis_core.PartlyScored as partly:
        _show(partly.result.summary, as_json, live)
        raise
    _show(summary, as_json, live)
    if fail_on_attack and summary["status"] == "attacks found":
        raise typer.Exit(1)


def _show(summary: dict[str, Any], as_json: bool, live: bool) -> None:
    from rich.console import Console

    from aegis_core.output.terminal import show_summary

    # A stream's standard output is all EVE.
    tell(summary, as_json, lambda: show_summary(summary, Console(stderr=live)))


def _is_piped() -> bool:
    mode = os.fstat(0).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _print_event(event: dict[str, Any]) -> None:
    from aegis_core.output import eve

    print(eve.line(event), end="", flush=True)


def _stop_on_signals() -> Event:
    """The first Ctrl-C finishes the outputs. A second gives up."""
    stop = Event()

    def handle(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
