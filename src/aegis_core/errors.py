"""The one error that users see, and the words that help them fix it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class AegisError(Exception):
    """Bad input or a failed run. The message names the file or plugin, and the cause."""


class Unavailable(AegisError):
    """An expert's program is not installed. A profile may mark such an expert `optional`."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """The end of an "unknown name" message: the closest valid name, or else all of them."""
    names = sorted(valid)
    if close := get_close_matches(name.lower(), names, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from {', '.join(names)}" if names else "none is available"


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turn whatever a plugin raises into an error that names it."""
    try:
        yield
    except AegisError as error:
        raise type(error)(f"{culprit}: {error}") from error
    except (Exception, SystemExit) as error:
        raise AegisError(f"{culprit} failed: {type(error).__name__}: {error}") from error


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Turn an operating-system error into one that names the user's file."""
    try:
        yield
    except OSError as error:
        raise AegisError(f"{path}: {error.strerror or error}") from error
