"""A model: what each expert learnt, and the profile that it was trained under.

It is a zip archive of plain data, or the same unpacked, as the shipped ones are.
"""

import hashlib
import io
import json
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated, Any
from weakref import finalize

import pandas as pd
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from aegis_core.encoding import Encoding
from aegis_core.errors import AegisError, blaming, naming
from aegis_core.output.staging import staged_file
from aegis_core.plugin.contracts import Expert, Gate
from aegis_core.profile.loading import Draft, Overrides, read_profile
from aegis_core.profile.schema import Profile, Use
from aegis_core.resources import shipped
from aegis_core.version import __version__

FORMAT = 1
LARGEST = 2 << 30  # bytes, unpacked
MOST_FILES = 10_000
MOST_CELLS = 100_000_000
OPINIONS, EXAMPLES = "opinions.parquet", "examples.parquet"
_MANIFEST, _GATE = "model.json", "gate"


class Stored(BaseModel):
    use: str
    folder: Annotated[str, Field(pattern=r"^[\w-]+$")]
    encoded: bool = False  # it reads flows through the model's encoding


class Manifest(BaseModel):
    format: int = FORMAT
    aegis: str = __version__
    libraries: dict[str, str] = {}
    name: str
    profile: dict[str, Any]
    classes: list[str] = []
    encoding: Encoding | None = None
    experts: dict[str, Stored]
    gate: Use | None = None  # the one whose learning is stored
    training: dict[str, Any]


class Model:
    def __init__(self, source: str | Path) -> None:
        """`source` is a shipped model's name, a file or a folder."""
        self.source = source
        names = [path.name for path in shipped("models").iterdir()]
        self._path = shipped("models") / source if source in names else Path(source)
        with naming(source), ExitStack() as stack:
            root: Path | zipfile.Path = self._path
            if not self._path.is_dir():
                root = zipfile.Path(stack.enter_context(_opened(self._path)))
            text = (root / _MANIFEST).read_bytes() if (root / _MANIFEST).is_file() else None
        if text is None:
            raise AegisError(f"{source}: not a model: it holds no {_MANIFEST}")
        try:
            if (stated := _Versioned.model_validate_json(text).format) != FORMAT:
                raise AegisError(f"{source}: model format {stated} needs a newer Aegis")
            self.manifest = Manifest.model_validate_json(text)
        except ValidationError as error:
            cause = error.errors()[0]
            raise AegisError(f"{source}: not a model: {cause['loc']} {cause['msg']}") from None

    @cached_property
    def folder(self) -> Path:
        """An archive is unpacked only when more than its manifest is wanted."""
        with naming(self.source):
            if self._path.is_dir():
                for path in self._path.rglob("*"):
                    if not (path.is_file() or path.is_dir()):  # reading a pipe would never end
                        raise AegisError(f"{path}: a model holds only plain files")
                return self._path
            folder = Path(mkdtemp(prefix="aegis-"))
            finalize(self, shutil.rmtree, folder, ignore_errors=True)
            with _opened(self._path) as archive:
                archive.extractall(folder)
        return folder

    @cached_property
    def digest(self) -> str:
        whole = hashlib.sha256()
        for path in _files(self.folder):
            whole.update(path.read_bytes())
        return whole.hexdigest()[:16]

    def restore(self, name: str, use: str, expert: Expert) -> Stored:
        stored = self.manifest.experts.get(name)
        if stored is None or stored.use != use:
            raise AegisError(f"the model {self.source} holds no trained '{use}' named '{name}'")
        folder = self.folder / stored.folder
        with blaming(f"{self.source}: loading '{name}'"):
            expert.load(folder)
        return stored

    def restore_gate(self, gate: Gate) -> None:
        with blaming(f"{self.source}: loading the gate"):
            gate.load(self.folder / _GATE)

    def table(self, name: str) -> pd.DataFrame | None:
        """`OPINIONS` or `EXAMPLES`, if the model keeps them."""
        if not (self.folder / name).is_file():
            return None
        with blaming(f"{self.source}: reading {name}"):
            file = pq.ParquetFile(io.BytesIO((self.folder / name).read_bytes()))
            if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
                raise AegisError(f"it may have {MOST_CELLS:,} cells at most")
            table: pd.DataFrame = file.read().to_pandas(ignore_metadata=True)
        return table


class _Versioned(BaseModel):
    format: int


def choose_profile(
    profile: str | Path | None, model: str | Path | None, fallback: str, overrides: Overrides = ()
) -> Draft:
    """The profile named, else the model's own, else `fallback`."""
    if profile or not model:
        return read_profile(profile or fallback, overrides)
    manifest = Model(model).manifest
    draft = Draft(manifest.name)
    draft.overlay(manifest.profile, str(model))
    draft.override(overrides)
    return draft


def save_model(
    folder: Path,
    name: str,
    profile: Profile,
    experts: Mapping[str, Expert],
    training: dict[str, Any],
    *,
    encoding: Encoding | None = None,
    encoded: frozenset[str] = frozenset(),
    gate: Gate | None = None,
    tables: Mapping[str, pd.DataFrame | None] | None = None,
) -> None:
    stored = {}
    for number, (expert_name, expert) in enumerate(experts.items()):
        place = folder / f"expert-{number}"
        place.mkdir(parents=True)
        with blaming(f"expert '{expert_name}'"):
            expert.save(place)
        use = profile.experts[expert_name].use
        stored[expert_name] = Stored(use=use, folder=place.name, encoded=expert_name in encoded)
    if gate:
        (folder / _GATE).mkdir()
        with blaming("the gate"):
            gate.save(folder / _GATE)
    for file, table in (tables or {}).items():
        if table is not None:
            table.to_parquet(folder / file, index=False, compression="zstd")
    manifest = Manifest(
        libraries={each: version(each) for each in ("catboost", "numpy", "scikit-learn")},
        name=name,
        profile=profile.model_dump(mode="json", exclude_defaults=True, exclude={"model"}),
        classes=sorted({label for expert in experts.values() for label in expert.classes}),
        encoding=encoding,
        experts=stored,
        gate=profile.gate if gate else None,
        training=training,
    )
    (folder / _MANIFEST).write_text(json.dumps(manifest.model_dump(mode="json"), indent=1) + "\n")


@contextmanager
def staged_model(path: Path) -> Iterator[Path]:
    """Yields a folder, which becomes the archive `path`. Only a model is ever replaced."""
    with staged_file(path) as draft, TemporaryDirectory(prefix="aegis-") as folder:
        if path.exists() and not (
            zipfile.is_zipfile(path) and zipfile.Path(path, _MANIFEST).exists()
        ):
            raise AegisError(f"{path}: it exists and is not a model; choose another name")
        draft.touch()  # an unwritable place is better known before training than after
        yield Path(folder)
        with zipfile.ZipFile(draft, "w") as archive:
            for file in _files(Path(folder)):
                entry = zipfile.ZipInfo(file.relative_to(folder).as_posix())  # undated
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise AegisError(f"{path}: not a model: it is no zip archive, or is cut short")
        with blaming(f"{path}: unpacking"), zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            if len(entries) > MOST_FILES or sum(entry.file_size for entry in entries) > LARGEST:
                raise AegisError(f"a model may have {MOST_FILES:,} files and {LARGEST:,} bytes")
            for name in map(PurePosixPath, archive.namelist()):
                if name.is_absolute() or ".." in name.parts:
                    raise AegisError(f"'{name}' lies outside the archive")
            yield archive
