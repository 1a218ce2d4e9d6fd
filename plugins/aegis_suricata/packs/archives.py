"""Read an archive that may be hostile. It is unpacked in memory, so no entry is ever a path."""

import bz2
import gzip
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

from aegis_core import AegisError

LARGEST_PACK = 256 << 20  # unpacked; Emerging Threats Open is a sixth of this
MOST_FILES = 20_000

_ZIP = (b"PK\3\4", b"PK\5\6")
_COMPRESSIONS: dict[bytes, Callable[[BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)

Entry = tuple[str, int, Callable[[], bytes] | None]  # name, size, and a reader if it is a file


def unpack(data: bytes, name: str, origin: str) -> dict[str, bytes] | None:
    """The files of a zip or tar archive, or of a compressed file `name`. None for anything else."""
    try:
        if data.startswith(_ZIP):
            return _gather(_zip_entries(data))
        opener = next((o for magic, o in _COMPRESSIONS.items() if data.startswith(magic)), None)
        if opener:
            data = opener(BytesIO(data)).read(LARGEST_PACK + 1)
            check_size(len(data))
        if data[257:262] == b"ustar":
            return _gather(_tar_entries(data))
        return {name.partition(".")[0] + ".rules": data} if opener else None
    except AegisError as error:
        raise AegisError(f"{origin}: {error}") from None
    except (*_DAMAGE, tarfile.TarError, zipfile.BadZipFile) as error:
        raise AegisError(f"{origin}: the archive cannot be read: {error}") from None


def check_size(size: int, files: int = 0) -> None:
    if size > LARGEST_PACK or files > MOST_FILES:
        limits = f"{LARGEST_PACK >> 20} MB unpacked and {MOST_FILES:,} files"
        raise AegisError(f"a pack may have {limits} at most")


def _gather(entries: Iterator[Entry]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    total = 0
    for count, (name, size, read) in enumerate(entries, 1):
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise AegisError(f"its entry '{name}' lies outside the pack")
        check_size(total := total + size, count)
        if read and files.setdefault(str(path), content := read()) != content:
            raise AegisError(f"it has two different entries named '{name}'")
    return files


def _zip_entries(data: bytes) -> Iterator[Entry]:
    archive = zipfile.ZipFile(BytesIO(data))
    for entry in archive.infolist():
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise AegisError(f"its entry '{entry.filename}' is a link")
        # zipfile does not bound what the other methods unpack.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise AegisError(f"its entry '{entry.filename}' is not compressed with deflate")

        def read(entry: zipfile.ZipInfo = entry) -> bytes:
            return archive.open(entry).read(entry.file_size + 1)

        yield entry.filename, entry.file_size, None if entry.is_dir() else read


def _tar_entries(data: bytes) -> Iterator[Entry]:
    with tarfile.open(fileobj=BytesIO(data), mode="r:") as archive:
        for entry in archive:
            if not (entry.isfile() or entry.isdir()) or entry.size < 0:
                raise AegisError(f"its entry '{entry.name}' is a link or a device")
            file = archive.extractfile(entry)
            yield entry.name, entry.size, file.read if file else None
        # tarfile takes a cut or damaged header for the end.
        if data[archive.offset : archive.offset + tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
            raise AegisError("the archive is cut short or damaged")
