"""`pack.yaml`: what a pack may say about itself."""

from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from aegis_core import AegisError, nearest, read_yaml
from aegis_suricata.rules.variables import Variables

MANIFEST = "pack.yaml"
NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

_Many = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_Port = Annotated[int, Field(ge=0, le=65535)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {nearest(key, cls.model_fields)}")
        return given


class Mapping(_Strict):
    """The label and confidence of the rules that meet every condition given."""

    sid: Annotated[list[int], _Many] = []
    classtype: Annotated[list[str], _Many] = []
    file: str = "*"
    metadata: dict[str, str] = {}
    label: str | None = Field(default=None, pattern=NAME)
    confidence: float | None = Field(default=None, gt=0, le=1)

    def covers(self, sid: int, classtype: str, file: str, metadata: dict[str, str]) -> bool:
        return (
            (sid in self.sid or not self.sid)
            and (classtype in self.classtype or not self.classtype)
            and (fnmatch(file, self.file) or fnmatch(PurePosixPath(file).name, self.file))
            and self.metadata.items() <= metadata.items()
        )


class Example(_Strict):
    capture: str | None = None
    udp: str | None = Field(default=None, pattern=r"^(\s*[0-9a-fA-F]{2})*\s*$", max_length=20_000)
    tcp: str | None = Field(default=None, pattern=r"^[FSRPAU]*$")
    request: str | None = Field(default=None, max_length=10_000)
    ports: tuple[_Port, _Port] | None = None
    fragment: int | None = Field(default=None, ge=8, le=10_000)
    tunnelled: bool = False
    repeat: int = Field(default=1, ge=1, le=10_000)
    seconds: float = Field(default=0, ge=0, le=86_400)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if [self.capture, self.udp, self.tcp, self.request].count(None) != 3:
            raise ValueError("give one of capture, udp, tcp and request")
        return self


class Examples(_Strict):
    match: dict[str, Example] = {}
    quiet: dict[str, Example] = {}


class Manifest(_Strict):
    format: Literal[1] = 1
    name: str | None = Field(default=None, pattern=NAME)
    version: str | None = Field(default=None, max_length=64)
    description: str = ""
    variables: Variables = {}
    labels: list[Mapping] = Field(default=[], max_length=1000)
    examples: dict[int, Examples] = {}


def read_manifest(text: bytes, origin: str) -> Manifest:
    try:
        return Manifest.model_validate(read_yaml(text, origin) or {})
    except ValidationError as error:
        lines = (
            (origin, ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()[:20]
        )
        raise AegisError("\n".join(": ".join(filter(None, line)) for line in lines)) from None
