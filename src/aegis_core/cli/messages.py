"""What every command says: its result, its messages and its progress."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aegis_core.cli.options import is_quiet


def complain(kind: str, message: str) -> None:
    from aegis_core.output.wording import inert

    for line in inert(message).splitlines():
        print(f"aegis: {kind}: {line}", file=sys.stderr)


def tell(summary: dict[str, Any], as_json: bool, show: Callable[[], None]) -> None:
    """How a command ends: its warnings, then JSON, or else what `show` prints."""
    for warning in summary["warnings"]:
        complain("warning", warning)
    if as_json:
        print(json.dumps(summary, indent=1))
    elif not is_quiet():
        show()


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain("note" if record.levelno < logging.WARNING else "warning", record.getMessage())


@contextmanager
def progress_bar(activity: str, shown: bool = True) -> Iterator[Callable[[int, int], None] | None]:
    if not (shown and sys.stderr.isatty()) or is_quiet():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


@contextmanager
def activity(name: str) -> Iterator[None]:
    """For work of unknown length: a spinner beside the last message of `aegis.progress`."""
    from rich.console import Console
    from rich.text import Text

    logger, handler = logging.getLogger("aegis.progress"), logging.Handler()
    with Console(stderr=True, quiet=is_quiet()).status(name) as status:
        handler.emit = lambda record: status.update(Text(record.getMessage()))  # type: ignore[method-assign]
        logger.handlers, logger.propagate = [handler], False
        try:
            yield
        finally:
            logger.handlers, logger.propagate = [], True
