"""Read a result's summary.json, which someone else may have sent.

It can choose no more than a profile can: installed plugins, their options, and local files to read.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aegis_core.errors import AegisError, naming
from aegis_core.output.results import FORMAT
from aegis_core.output.staging import SUMMARY
from aegis_core.output.wording import Summary

_STREAM = (
    "a stream's segments cannot be explained, for their verdicts rest on packets that came "
    "before; score its files together, with --merge, and explain that result"
)


class _Part(BaseModel):
    """The fields that an explanation starts from, so that a damaged one is named."""

    model_config = ConfigDict(strict=True)


class _Input(_Part):
    name: str
    packets: int
    rows: int = 0


class _Frame(_Part):
    capture: str
    packet: int


class _Incident(_Part):
    id: int
    first: _Frame


class _Provenance(_Part):
    profile: dict[str, Any]
    model: str | None
    rules: list[str]
    eve: str | None
    merge: bool
    folder: str
    pseudonyms: str | None


class _Summary(_Part):
    profile: str
    model: dict[str, Any] | None
    captures: list[_Input] = Field(min_length=1)
    experts: dict[str, dict[str, Any]]
    incidents: list[_Incident]
    provenance: _Provenance


def read_summary(folder: Path) -> Summary:
    path = folder / SUMMARY
    if not path.exists() and any(folder.glob("segment-*")):
        raise AegisError(f"{folder}: {_STREAM}")
    with naming(path):
        text = plain_file(path).read_bytes()
    try:
        summary: Summary = json.loads(text)
        if (stated := summary["format"]) != FORMAT:
            raise AegisError(f"{folder}: result format {stated} needs a newer Aegis")
        # A pipe that ended before its first rotation was hashed, and is as good as a file.
        if "withdrawn" in summary and not any("xxh128" in each for each in summary["captures"]):
            raise AegisError(f"{folder}: {_STREAM}")
        how = _Summary.model_validate(summary).provenance
        named = list(_texts(summary["provenance"]))
    except ValidationError as error:
        fault = error.errors()[0]
        raise AegisError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise AegisError(f"{folder}: not a result of `aegis score`") from None
    if how.pseudonyms:
        raise AegisError(
            f"{folder}: it is pseudonymous, and an explanation would not be; "
            "score the capture without --pseudonyms, and explain that result"
        )
    # Any plugin's option may be a path.
    for name in named:
        for each in name, os.path.expanduser(name), Path(how.folder, name):  # noqa: PTH111
            if _is_special(each):
                raise AegisError(f"{path}: it names {each}, a pipe or a device")
    return summary


def plain_file(path: Path) -> Path:
    if _is_special(path):
        raise AegisError(f"{path}: it is a pipe or a device")
    return path


def _is_special(path: str | Path) -> bool:
    """Reading it may never end. Unlike Path's, these tests raise on no name."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))  # noqa: PTH110, PTH112, PTH113


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
