"""A pack is a set of named files, whether it came as one file, a folder or an archive."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from aegis_core import AegisError
from aegis_suricata.packs.archives import LARGEST_PACK, check_size, unpack
from aegis_suricata.packs.manifest import MANIFEST, Manifest, read_manifest

_SUFFIXES = re.compile(r"(\.(rules|tar|gz|tgz|bz2|xz|zip))+$", re.IGNORECASE)


class Pack:
    """Nothing outside `files` can be read on its behalf."""

    def __init__(
        self, name: str, origin: str, files: Mapping[str, Path | bytes], lone: bool = False
    ) -> None:
        self.origin = origin  # as the user would name it
        self.files = {name: file for name, file in sorted(files.items()) if not _is_hidden(name)}
        self.lone = lone
        self.rule_files = [n for n in self.files if lone or n.lower().endswith(".rules")]
        self._read: dict[str, bytes] = {}
        self._size = 0
        # An archive often has one folder around everything, or around the pack proper.
        manifests = [PurePosixPath(n) for n in self.files if PurePosixPath(n).name == MANIFEST]
        if len(manifests) > 1:
            raise AegisError(f"{origin}: it holds {len(manifests)} packs; give each by itself")
        self.root = manifests[0].parent if manifests else PurePosixPath()
        self.manifest = Manifest()
        for path in map(str, manifests):
            self.manifest = read_manifest(self.read(path), self.place(path))
        self.name = self.manifest.name or _SUFFIXES.sub("", name)

    def read(self, name: str) -> bytes:
        if name not in self._read:
            file = self.files[name]
            content = file if isinstance(file, bytes) else read_file(file)
            self._size += len(content)
            _check(self.origin, self._size)
            self._read[name] = content
        return self._read[name]

    def find(self, name: str, beside: str = "") -> str | None:
        """The file that a rule file, or the manifest, means by this name."""
        folders = PurePosixPath(beside).parent, self.root
        paths = (os.path.normpath(folder / name) for folder in folders)
        return next((path for path in paths if path in self.files), None)

    def place(self, name: str) -> str:
        return self.origin if self.lone else f"{self.origin.rstrip('/')}/{name}"

    def text(self, name: str) -> str:
        text = self.read(name).decode("utf-8-sig", "surrogateescape")
        if "\0" in text:
            raise AegisError(
                f"{self.place(name)}: not a tar or zip archive, nor a text file of rules. "
                "If it is text, save it as UTF-8"
            )
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def digest(self) -> str:
        """Equal for two copies of a pack's rules and manifest, however they are wrapped."""
        parts = sorted(hashlib.sha256(self.read(name)).digest() for name in self.rule_files)
        meaning = repr((self.manifest.variables, self.manifest.labels)).encode()
        return hashlib.sha256(b"".join([*parts, meaning])).hexdigest()[:16]


def open_pack(path: Path, origin: str | None = None) -> Pack:
    origin = origin or str(path)
    if path.is_dir():
        return Pack(path.resolve().name, origin, dict(_walk(path)))
    return from_bytes(read_file(path), path.name, origin)


def from_bytes(data: bytes, name: str, origin: str) -> Pack:
    _check(origin, len(data))
    if (files := unpack(data, name, origin)) is not None:
        return Pack(name, origin, files)
    return Pack(name, origin, {f"{_SUFFIXES.sub('', name).lstrip('.')}.rules": data}, lone=True)


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(min(path.stat().st_size or LARGEST_PACK, LARGEST_PACK) + 1)
    except OSError as error:
        raise AegisError(f"{path}: {error.strerror}") from None


def _walk(top: Path) -> Iterator[tuple[str, Path]]:
    def refuse(error: OSError) -> None:
        raise AegisError(f"{error.filename}: {error.strerror}")

    inside, count = top.resolve(), 0
    for parent, folders, names in os.walk(top, onerror=refuse):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        _check(str(top), 0, count := count + len(folders) + len(names))
        for path in (Path(parent, name) for name in [*folders, *names] if not _is_hidden(name)):
            holds_rules = path.is_dir() or path.suffix.lower() == ".rules"
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(inside):
                if holds_rules or path.name == MANIFEST:
                    raise AegisError(f"{path}: it is a link out of its pack")
            elif path.is_file():
                yield path.relative_to(top).as_posix(), path
            elif holds_rules and not path.is_dir():
                raise AegisError(f"{path}: not a plain file")


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "__pycache__")) for part in name.split("/"))


def _check(origin: str, size: int, files: int = 0) -> None:
    try:
        check_size(size, files)
    except AegisError as error:
        raise AegisError(f"{origin}: {error}") from None
