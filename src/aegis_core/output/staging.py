"""Make outputs appear whole or not at all, and never over files that Aegis did not write."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from aegis_core.errors import AegisError, naming

SUMMARY, REPORT = "summary.json", "report.html"


_OPTIONAL = (
    REPORT,
    "verdicts.csv",
    "trend.png",
)  # an earlier result's would pass for the new one's


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    with naming(path):
        if path.exists() and not path.is_file():
            raise AegisError(f"{path}: it exists and is not a plain file")
        draft = _draft_in(path.parent).with_suffix(path.suffix)
        try:
            yield draft
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def staged_folder(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yields where to write `names`. An earlier result is replaced, and other files are left."""
    with naming(folder):
        _refuse_strangers(folder, names)
        draft = _draft_in(folder)
        draft.mkdir()
        try:
            yield draft
            folder.parent.mkdir(parents=True, exist_ok=True)
            _publish(draft, folder, names)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def check_folder(folder: Path, names: Sequence[str]) -> None:
    """Fail now, where `staged_folder` would fail later."""
    with naming(folder):
        _refuse_strangers(folder, names)
        (draft := _draft_in(folder)).mkdir()
        draft.rmdir()


def _draft_in(folder: Path) -> Path:
    """A hidden name in the folder, or in the nearest one above it that exists yet."""
    home = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    return home / f".aegis-{token_hex(4)}"


def _publish(draft: Path, folder: Path, names: Sequence[str]) -> None:
    if not folder.exists():
        with suppress(OSError):  # another run got there first
            draft.rename(folder)
            return
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for stale in {*_refuse_strangers(folder, names)} & {*_OPTIONAL} - {*names}:
            (folder / stale).unlink(missing_ok=True)
        for name in names:
            (draft / name).replace(folder / name)
    finally:
        os.close(lock)


def _refuse_strangers(folder: Path, names: Sequence[str]) -> list[str]:
    """Returns the files of the earlier result."""
    if folder.exists() and not folder.is_dir():
        raise AegisError(f"{folder}: it exists and is not a folder")
    ours: list[str] = []
    with suppress(OSError, ValueError, KeyError, TypeError):
        summary = json.loads((folder / SUMMARY).read_bytes())
        ours = list(summary["files"]) if summary["aegis"] else []
    for name in names:
        if name not in ours and os.path.lexists(folder / name):
            raise AegisError(
                f"{folder / name}: Aegis did not write this file; choose another folder"
            )
    return ours
