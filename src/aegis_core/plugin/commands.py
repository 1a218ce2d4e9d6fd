"""Commands that plugins add, through the entry-point group `aegis.commands`.

An entry point names a module. Its `app`, a Typer, becomes `aegis NAME`, and its attribute `NAME`
becomes the Python twin, `aegis_core.NAME`. `aegis --help` imports the module, so it must be light.
"""

from typing import TYPE_CHECKING, Any

from aegis_core.errors import AegisError, blaming

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


def added_commands() -> dict[str, list["EntryPoint"]]:
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entry_points(group="aegis.commands"), key=lambda entry: entry.name):
        found.setdefault(entry.name, []).append(entry)
    return found


def source_of(entry: "EntryPoint") -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value


def load_command(entries: list["EntryPoint"], attribute: str) -> Any:
    name, sources = entries[0].name, " and ".join(sorted(map(source_of, entries)))
    if len(entries) > 1:
        raise AegisError(f"the command '{name}' is registered by {sources}; uninstall one")
    with blaming(f"command '{name}' from {sources}"):
        return getattr(entries[0].load(), attribute)
