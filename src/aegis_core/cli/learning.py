"""`aegis train` and `aegis evaluate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import aegis_core
from aegis_core.cli.messages import activity, tell
from aegis_core.cli.options import Json, Overrides, Quiet

app = typer.Typer()

Data = Annotated[list[str], Argument(metavar="DATA...", help="Captures, tables, or their folders.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The label column of tables.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="The labels of captures, as a CSV.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Keep rows with one value together.")]
Time = Annotated[str | None, Option(metavar="COLUMN", help="Hold out the latest rows.")]
Keep = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Learn from it, though it may leak.")
]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Do not learn from it.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="For the splits and the experts.")]


@app.command(epilog="Example: aegis train flows.csv --label Label -o flows.model")
def train(
    data: Data,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")],
    profile: Annotated[
        str | None,
        Option("-p", "--profile", help="[default: catboost for tables, default for captures]"),
    ] = None,
    label: Label = None,
    labels: Labels = None,
    benign: Annotated[
        bool, Option("--benign", help="The captures hold no attack: adapt a model to them.")
    ] = False,
    model: Annotated[
        str | None, Option("-m", "--model", help="The model to adapt.  [default: default]")
    ] = None,
    group: Group = None,
    time: Time = None,
    keep: Keep = None,
    drop: Drop = None,
    seed: Seed = 0,
    overrides: Overrides = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train a profile on your own traffic."""
    from aegis_core.evaluation.terminal import show_training

    with activity("Training"):
        trained = aegis_core.train(
            data,
            profile,
            output=output,
            label=label,
            labels=labels,
            benign=benign,
            model=model,
            group=group,
            time=time,
            keep=keep or (),
            drop=drop or (),
            seed=seed,
            overrides=overrides or (),
        )
    summary = {**trained.summary, "model": str(output)}
    tell(summary, as_json, lambda: show_training(summary))


@app.command(epilog="Example: aegis evaluate runs/ --labels labels.csv -p default -p she-cb")
def evaluate(
    data: Data,
    profiles: Annotated[
        list[str] | None, Option("-p", "--profile", help="Repeat it to compare on the same splits.")
    ] = None,
    label: Label = None,
    labels: Labels = None,
    test: Annotated[
        list[str] | None, Option(metavar="DATA", help="Test on this, and train on all the rest.")
    ] = None,
    model: Annotated[
        str | None, Option("-m", "--model", help="Test this model on all the data.")
    ] = None,
    split: Annotated[
        str | None, Option(help="For captures: capture, or packet, which flatters.")
    ] = None,
    group: Group = None,
    time: Time = None,
    train_share: Annotated[float, Option(help="The share of the data to train on.")] = 0.7,
    seed: Seed = 0,
    repeats: Annotated[int, Option(min=1, help="Splits, with consecutive seeds.")] = 1,
    open_set: Annotated[
        bool, Option("--open-set", help="Also leave each attack out of training in turn.")
    ] = False,
    keep: Keep = None,
    drop: Drop = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Write results to this folder.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Measure profiles on data that they were not trained on."""
    from aegis_core.evaluation.terminal import show_evaluation

    with activity("Evaluating"):
        evaluation = aegis_core.evaluate(
            data,
            profiles or (),
            label=label,
            labels=labels,
            test=test or None,
            model=model,
            split=split,
            group=group,
            time=time,
            train_share=train_share,
            seed=seed,
            repeats=repeats,
            open_set=open_set,
            keep=keep or (),
            drop=drop or (),
            overrides=overrides or (),
            output=output,
        )
    tell(evaluation.summary, as_json, lambda: show_evaluation(evaluation.summary))
