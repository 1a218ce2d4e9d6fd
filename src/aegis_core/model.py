"""A model: a folder with what each expert learnt, and the profile that it was trained under."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from aegis_core.errors import AegisError, blaming, naming
from aegis_core.plugin.contracts import Expert
from aegis_core.profile.schema import Profile
from aegis_core.resources import shipped
from aegis_core.version import __version__

FORMAT = 1
_MANIFEST = "model.json"


class _Stored(BaseModel):
    use: str
    folder: Annotated[str, Field(pattern=r"^[\w-]+$")]


class _Manifest(BaseModel):
    format: int
    aegis: str
    name: str
    profile: dict[str, Any]
    experts: dict[str, _Stored]
    training: dict[str, Any]


class Model:
    def __init__(self, source: str | Path) -> None:
        """`source` is a shipped model's name or a folder."""
        names = [path.name for path in shipped("models").iterdir()]
        self.folder = shipped("models") / source if source in names else Path(source)
        with naming(self.folder / _MANIFEST):
            text = (self.folder / _MANIFEST).read_bytes()
        try:
            self.manifest = _Manifest.model_validate_json(text)
        except ValidationError as error:
            cause = error.errors()[0]
            raise AegisError(f"{source}: not a model: {cause['loc']} {cause['msg']}") from None
        if self.manifest.format != FORMAT:
            raise AegisError(f"{source}: model format {self.manifest.format} needs a newer Aegis")
        self.digest = hashlib.sha256(text).hexdigest()[:16]

    def restore(self, name: str, use: str, expert: Expert) -> None:
        stored = self.manifest.experts.get(name)
        if stored is None or stored.use != use:
            raise AegisError(f"the model {self.folder} holds no trained '{use}' named '{name}'")
        with blaming(f"loading {self.folder / stored.folder}"):
            expert.load(self.folder / stored.folder)


def save_model(
    folder: Path,
    name: str,
    profile: Profile,
    experts: Mapping[str, Expert],
    training: dict[str, Any],
) -> None:
    stored = {}
    for number, (expert_name, expert) in enumerate(experts.items()):
        stored[expert_name] = _Stored(
            use=profile.experts[expert_name].use, folder=f"expert-{number}"
        )
        (folder / stored[expert_name].folder).mkdir(parents=True)
        with blaming(f"expert '{expert_name}'"):
            expert.save(folder / stored[expert_name].folder)
    settings = profile.model_dump(exclude_defaults=True, exclude={"model"})
    manifest = _Manifest(
        format=FORMAT,
        aegis=__version__,
        name=name,
        profile=settings,
        experts=stored,
        training=training,
    )
    (folder / _MANIFEST).write_text(json.dumps(manifest.model_dump(), indent=1) + "\n")
