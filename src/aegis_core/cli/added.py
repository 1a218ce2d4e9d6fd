"""The commands that plugins add. They are looked for only when no built-in one will do."""

from functools import cached_property
from typing import Any

import typer
from typer.core import TyperGroup

from aegis_core.errors import AegisError
from aegis_core.plugin.commands import added_commands, load_command


class Commands(TyperGroup):
    @cached_property
    def _added(self) -> dict[str, Any]:
        return added_commands()

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*self.commands, *self._added]))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in self.commands or cmd_name not in self._added:
            return self.commands.get(cmd_name)
        try:
            app = load_command(self._added[cmd_name], "app")
        except AegisError as error:
            app = _broken(error)
        command = typer.main.get_command(app)
        command.name = cmd_name
        return command


def _broken(error: AegisError) -> typer.Typer:
    """Stands in for it, so that `aegis --help` still works."""
    app = typer.Typer(add_completion=False)
    anything = {"ignore_unknown_options": True, "allow_extra_args": True}

    @app.command(help="Broken: run it to see why.", context_settings=anything)
    def fail() -> None:
        raise error

    return app
