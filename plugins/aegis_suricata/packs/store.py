"""`aegis rules add`, `update`, `remove` and `list`: the packs in Aegis's own data folder.

A pack's folder holds its versions and a link to the good one, so an update happens in one step.
"""

import fcntl
import http.client
import json
import logging
import os
import re
import shutil
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import urlsplit

from aegis_core import AegisError, __version__, nearest
from aegis_suricata.packs.archives import LARGEST_PACK
from aegis_suricata.packs.checking import judge
from aegis_suricata.packs.finding import CURRENT, installed, named_packs, open_named, store
from aegis_suricata.packs.manifest import NAME
from aegis_suricata.packs.pack import Pack, from_bytes, open_pack, read_file
from aegis_suricata.packs.updating import LISTS, indexed_url, updated
from aegis_suricata.rules.rule import lines_of
from aegis_suricata.rules.ruleset import RuleSet, in_order
from aegis_suricata.running.program import Program

FORMAT = 1
_RECORD = "source.json"
_MOST_SHOWN = 20

Lists = Mapping[str, str | Path | None]  # the user's enable, disable and modify files


def add(source: str, name: str | None, lists: Lists) -> dict[str, Any]:
    version = Program.find().version
    if "://" not in source:
        known, path = source, Path(source).expanduser()
        source = str(path.absolute()) if path.exists() else indexed_url(known, version)
        name = name or (None if path.exists() else known.replace("/", "-"))
    pack = _fetch(source)
    name = name or pack.name
    if not re.fullmatch(NAME, name):
        raise AegisError(f"'{name}' cannot name a pack; use letters, digits and . _ -")
    with _locked():
        if name in named_packs():
            raise AegisError(f"there is a pack '{name}' already; update it, or give another name")
        return _install(name, source, pack, _read_lists(lists), None)


def update(name: str, lists: Lists, force: bool) -> dict[str, Any]:
    with _locked():
        record = _record(name)
        kept = {each: read_file(_folder(name) / CURRENT / f"{each}.conf") for each in LISTS}
        try:
            pack, tolerated = _fetch(record["source"]), None if force else record["rejected"]
            return _install(name, record["source"], pack, kept | _read_lists(lists), tolerated)
        except AegisError as error:
            raise AegisError(f"{error}\nthe pack '{name}' stays as it was") from None


def remove(name: str) -> None:
    with _locked():
        (_folder(name) / CURRENT).unlink()
        shutil.rmtree(store() / name)


def listing() -> Iterator[dict[str, Any]]:
    for name, offers in named_packs().items():
        for offer in offers:
            row = {"name": name, "version": "", "rules": 0, "source": offer.source, "updated": ""}
            try:
                pack = open_named(name, offer)
                row["version"] = pack.manifest.version or ""
                row["rules"] = sum(1 for file in pack.rule_files for _ in lines_of(pack.text(file)))
                if offer.source == "installed":
                    record = _record(name)
                    row |= {"source": _shown(record["source"]), "updated": record["updated"]}
                yield {**row, "problem": ""}
            except AegisError as error:
                yield {**row, "problem": str(error)}


def _install(
    name: str, source: str, pack: Pack, lists: dict[str, bytes], tolerated: list[str] | None
) -> dict[str, Any]:
    files = updated(pack, lists, Program.find().version)
    judge(ruleset := RuleSet([Pack(name, pack.origin, files, pack.lone)]))
    rejected = in_order(ruleset.rejected)
    lines = list(map(str, rejected[:_MOST_SHOWN]))
    if not ruleset.rules:
        raise AegisError("\n".join([f"{pack.origin}: no rule could be loaded", *lines]))
    if tolerated is not None and (new := [p for p in rejected if p.digest not in tolerated]):
        ending = f"{len(new):,} rules are newly refused; --force takes the pack without them"
        raise AegisError("\n".join([*map(str, new[:_MOST_SHOWN]), ending]))
    for line in lines:
        logging.getLogger("aegis").warning("rule not loaded: %s", line)

    record = {"format": FORMAT, "source": source, "rejected": [each.digest for each in rejected]}
    record["updated"] = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    contents = {f"pack/{file}": content for file, content in files.items()}
    contents |= {f"{each}.conf": lists.get(each, b"") for each in LISTS}
    _publish(store() / name, {**contents, _RECORD: json.dumps(record).encode()})
    return {**ruleset.account({})[0], "name": name}


def _publish(folder: Path, contents: Mapping[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)
    earlier = (folder / CURRENT).resolve()  # a run may be reading it
    version = Path(mkdtemp(dir=folder))  # private: a URL may hold a secret
    try:
        for name, content in contents.items():
            (version / name).parent.mkdir(parents=True, exist_ok=True)
            (version / name).write_bytes(content)
        (version / CURRENT).symlink_to(version.name)
        (version / CURRENT).replace(folder / CURRENT)
    finally:
        for each in folder.iterdir():
            if each.resolve() not in (earlier, (folder / CURRENT).resolve()):
                shutil.rmtree(each)


def _fetch(source: str) -> Pack:
    if "://" not in source:
        return open_pack(Path(source))
    try:
        if (parts := urlsplit(source)).scheme not in ("http", "https", "file"):
            raise ValueError("a URL must start with https://, http:// or file://")
        if parts.scheme == "file":
            return open_pack(Path(urllib.request.url2pathname(parts.path)))
        request = urllib.request.Request(source, headers={"User-Agent": f"aegis/{__version__}"})
        with urllib.request.urlopen(request, timeout=60) as response:
            data = response.read(LARGEST_PACK + 1)
            if response.length and len(data) <= LARGEST_PACK:
                raise ValueError("the download was cut short")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise AegisError(f"{_shown(source)}: {getattr(error, 'reason', error)}") from None
    name = parts.path.rpartition("/")[2] or "download"
    return from_bytes(data, name, name)


def _shown(source: str) -> str:
    """A subscription's secret may be anywhere in a URL but its host and its file's name."""
    found = re.fullmatch(r"(https?://)(?:[^/]*@)?([^/?#]*)([^?#]*/)?([^/?#]*).*", source)
    if not found:
        return source
    return f"{found[1]}{found[2]}{'/' if found[3] in (None, '/') else '/.../'}{found[4]}"


def _read_lists(lists: Lists) -> dict[str, bytes]:
    contents = {name: read_file(Path(path)) for name, path in lists.items() if path}
    return {name: text.removeprefix(b"\xef\xbb\xbf") for name, text in contents.items()}


def _folder(name: str) -> Path:
    if name not in installed():
        raise AegisError(f"no pack '{name}' was added; {nearest(name, installed())}")
    return store() / name


def _record(name: str) -> dict[str, Any]:
    path = _folder(name) / CURRENT / _RECORD
    try:
        if (record := json.loads(read_file(path)))["format"] == FORMAT:
            return {key: record[key] for key in ("source", "rejected", "updated")}
    except (ValueError, LookupError, TypeError):
        pass
    raise AegisError(f"{path}: damaged, or of another version; remove the pack and add it again")


@contextmanager
def _locked() -> Iterator[None]:
    try:
        store().mkdir(parents=True, exist_ok=True)
        lock = os.open(store(), os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)
    except OSError as error:
        raise AegisError(f"{error.filename or store()}: {error.strerror}") from None
