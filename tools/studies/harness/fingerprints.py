"""Tell whether anything that a result depends on has changed."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aegis_core.errors import naming


def fingerprint(*values: Any) -> str:
    """Of plain data, arrays and frames. A `Path` counts by its name and contents, not its place."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=_plain).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        with naming(value):
            if value.is_dir():
                return [value.name, sorted(value.iterdir())]
            status = value.stat()
            return [value.name, _contents(value.absolute(), status.st_size, status.st_ctime_ns)]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        frame = pd.DataFrame(value)
        rows = pd.util.hash_pandas_object(frame).to_numpy()
        return [list(frame.columns), hashlib.sha256(rows.tobytes()).hexdigest()]
    raise TypeError(f"a study cannot tell when a {type(value).__name__} changes")


@cache
def _contents(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
