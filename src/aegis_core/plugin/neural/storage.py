"""A network on disk: a JSON description, and bare little-endian float32 values.

The weights file holds no names, shapes or objects. Its length must be what the description
implies, so a hostile file can neither run code nor make us allocate more than its own size.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from aegis_core.errors import AegisError, naming

FORMAT = 1
MOST_COLUMNS, MOST_CLASSES = 20_000, 1_000
DESCRIPTION, WEIGHTS = "network.json", "weights.f32"
_LONGEST_DESCRIPTION = 16 * 2**20
_VALUE = np.dtype("<f4")


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise ValueError("a name is repeated")
    return names


_Names = Annotated[tuple[str, ...], AfterValidator(_distinct)]


class Description(BaseModel):
    format: int
    columns: Annotated[_Names, Field(min_length=1, max_length=MOST_COLUMNS)]
    classes: Annotated[_Names, Field(min_length=1, max_length=MOST_CLASSES)]
    layout: dict[str, Any]  # the options that shape the network


def write_network(folder: Path, description: Description, arrays: Sequence[NDArray[Any]]) -> None:
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=1) + "\n", "utf-8")
    (folder / WEIGHTS).write_bytes(b"".join(array.astype(_VALUE).tobytes() for array in arrays))


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION
    with naming(path):
        if _size(path) > _LONGEST_DESCRIPTION:
            raise AegisError(f"{path}: too large for the description of a network")
        text = path.read_bytes()
    try:
        description = Description.model_validate_json(text)
    except ValidationError as error:
        cause = error.errors()[0]
        raise AegisError(f"{path}: {': '.join(map(str, [*cause['loc'], cause['msg']]))}") from None
    if description.format != FORMAT:
        raise AegisError(f"{path}: format {description.format} needs another version of Aegis")
    return description


def read_weights(folder: Path, shapes: Sequence[Sequence[int]]) -> list[NDArray[np.float32]]:
    path = folder / WEIGHTS
    ends = np.cumsum([np.prod(shape, dtype=np.int64) for shape in shapes])
    with naming(path):
        if (size := _size(path)) != (due := ends[-1] * _VALUE.itemsize):
            raise AegisError(f"{path}: {size:,} bytes, but its network takes {due:,}")
        values = np.fromfile(path, _VALUE).astype(np.float32, copy=False)
    if not np.isfinite(values).all():
        raise AegisError(f"{path}: some weights are not numbers")
    parts = np.split(values, ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _size(path: Path) -> int:
    size = path.stat().st_size
    if not path.is_file():  # a pipe or a device would never end
        raise AegisError(f"{path}: not a regular file")
    return size
