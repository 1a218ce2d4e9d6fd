"""`aegis rules`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import aegis_core
from aegis_suricata.twin import Rules

rules = Rules()
app = typer.Typer(
    help="Check, test and install packs of Suricata rules.",
    no_args_is_help=True,
    rich_markup_mode=None,
    add_completion=False,
)

_PACK = "A pack's name, or a file, folder or archive."
_ABSENT = "cannot be tried: no such rule was loaded"
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Enable, Disable, Modify = (
    Option(f"--{name}", f"--{name}-conf", metavar="FILE", help=f"suricata-update's {name}.conf.")
    for name in ("enable", "disable", "modify")
)


@app.command("list", epilog="Example: aegis rules list")
def list_packs(as_json: Json = False) -> None:
    """Show the shipped and added packs, and those of Python packages."""
    packs = rules()
    if as_json:
        print(json.dumps(packs.to_dict("records"), indent=1))
    else:
        aegis_core.print_table(packs if packs["problem"].any() else packs.drop(columns="problem"))


@app.command(epilog="Example: aegis rules check ./my-pack")
def check(
    packs: Annotated[list[str], Argument(metavar="PACK...", help=_PACK)], as_json: Json = False
) -> None:
    """Print each bad rule as FILE:LINE: reason. Exit 2 if there is one."""
    problems = rules.check(*packs)
    if as_json:
        print(json.dumps({**problems.attrs, "problems": problems.to_dict("records")}, indent=1))
    else:
        for each in problems.to_dict("records"):
            _say(f"{each['place']}: {'warning: ' * (each['level'] == 'warning')}{each['reason']}")
        for line in (*problems.attrs["notes"], *map(_counts, problems.attrs["packs"])):
            _say(line)
    if (problems["level"] == "error").any():
        raise typer.Exit(2)


@app.command("test", epilog="Example: aegis rules test aegis-gtp")
def try_examples(pack: Annotated[str, Argument(help=_PACK)], as_json: Json = False) -> None:
    """Run the examples in a pack's manifest. Exit 2 if one fails."""
    results = rules.test(pack)
    if as_json:
        print(json.dumps({**results.attrs, "examples": results.to_dict("records")}, indent=1))
    else:
        for each in results[~results["passed"]].to_dict("records"):
            fault = "must be quiet, but fired" if each["alerts"] else "must match, but did not"
            _say(f"sid {each['sid']}: '{each['example']}' {fault if each['loaded'] else _ABSENT}")
        untested = len(results.attrs["untested"])
        _say(
            f"{results['passed'].sum():,} of {len(results):,} examples passed."
            + f" Rules with no example: {untested:,}." * bool(untested)
        )
    if not results["passed"].all():
        raise typer.Exit(2)


@app.command(epilog="Examples: aegis rules add et/open; aegis rules add mine URL --disable FILE")
def add(
    words: Annotated[
        list[str],
        Argument(metavar="[NAME] SOURCE", help="A URL, a path, or a source such as et/open."),
    ],
    name: Annotated[str | None, Option(help="The same as NAME.")] = None,
    enable: Annotated[Path | None, Enable] = None,
    disable: Annotated[Path | None, Disable] = None,
    modify: Annotated[Path | None, Modify] = None,
) -> None:
    """Fetch a pack, put it through suricata-update, and keep it under a name."""
    *names, source = words
    if len(names) + bool(name) > 1:
        raise typer.BadParameter("give one source, and at most one name before it")
    added = rules.add(source, name or "".join(names), enable=enable, disable=disable, modify=modify)
    for each in added.to_dict("records"):
        _say(f"{_counts(each)}\nUse it with: aegis score CAPTURE --rules {each['name']}")


@app.command(epilog="Example: aegis rules update et-open")
def update(
    names: Annotated[list[str] | None, Argument(help="Without a name, all.")] = None,
    enable: Annotated[Path | None, Enable] = None,
    disable: Annotated[Path | None, Disable] = None,
    modify: Annotated[Path | None, Modify] = None,
    force: Annotated[bool, Option("--force", help="Even if more rules are refused.")] = False,
) -> None:
    """Fetch added packs again. A list given here replaces the one kept."""
    done = rules.update(*names or (), enable=enable, disable=disable, modify=modify, force=force)
    _say("\n".join(map(_counts, done.to_dict("records"))) or "No pack has been added.")


@app.command(epilog="Example: aegis rules remove et-open")
def remove(name: str) -> None:
    """Delete an added pack."""
    rules.remove(name)
    _say(f"Removed '{name}'.")


def _counts(pack: dict[Any, Any]) -> str:
    line = "{name}: {rules:,} rules, {loaded:,} loaded, {rejected:,} rejected".format_map(pack)
    repeated = pack["rules"] - pack["loaded"] - pack["rejected"]
    return line + f", {repeated:,} repeated" * bool(repeated) + "."


def _say(line: str) -> None:
    print(aegis_core.inert(line))
