"""From what the user typed to a pack."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import platformdirs

from aegis_core import AegisError, nearest, shipped
from aegis_suricata.packs.pack import Pack, open_pack

CURRENT = "current"  # in an installed pack's folder, a link to its last good version


class Offer(NamedTuple):
    source: str  # "shipped", "installed", or a distribution
    locate: Callable[[], Path]


def store() -> Path:
    """Where `aegis rules add` keeps packs."""
    return Path(os.environ.get("AEGIS_DATA") or platformdirs.user_data_dir("aegis")) / "rules"


def installed() -> list[str]:
    return [path.parent.name for path in sorted(store().glob(f"*/{CURRENT}"))]


def named_packs() -> dict[str, list[Offer]]:
    offers = defaultdict(list)
    for path in sorted(shipped("rules").iterdir()):
        offers[path.name].append(Offer("shipped", path.absolute))
    for name in installed():
        offers[name].append(Offer("installed", (store() / name / CURRENT / "pack").resolve))
    for entry in entry_points(group="aegis.rules"):
        source = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
        offers[entry.name].append(Offer(source, partial(_locate, entry, source)))
    return dict(offers)


def find_pack(given: str | Path) -> Pack:
    """Text is a pack's name if there is such a pack, and otherwise a path."""
    named, path = named_packs(), Path(given).expanduser()
    if isinstance(given, str) and given in named:
        if len(offers := named[given]) > 1:
            rivals = " and ".join(offer.source for offer in offers)
            raise AegisError(f"{given}: two packs have this name ({rivals}); remove one")
        pack = open_named(given, offers[0])
        if path.exists() and path.resolve() != Path(pack.origin).resolve():
            logging.getLogger("aegis").warning(
                "'%s' is the pack of that name; write ./%s for the one here", given, given
            )
        return pack
    if "://" in str(given):
        raise AegisError(f"{given}: only 'aegis rules add' fetches a pack; then give its name")
    if not (given and os.path.exists(path)):  # noqa: PTH110 (Path.exists raises on a long name)
        raise AegisError(
            f"{given}: no such rule pack, file or folder; {nearest(str(given), named)}"
        )
    return open_pack(path)


def open_named(name: str, offer: Offer) -> Pack:
    pack = open_pack(offer.locate())
    pack.name = name
    return pack


def _locate(entry: EntryPoint, source: str) -> Path:
    """The entry point names a package that holds the rules, a path, or a function giving one."""
    try:
        found = entry.load()
        if isinstance(found, ModuleType):
            return Path(next(iter(found.__path__)))
        return Path(found() if callable(found) else found)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise AegisError(f"the pack '{entry.name}' from {source} failed: {cause}") from error
