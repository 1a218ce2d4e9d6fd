"""The tables that studies run on."""

from pathlib import Path

import pandas as pd

from aegis_core import AegisError
from aegis_core.data_quality.datasets import label_column

PUBLIC = Path(__file__).resolve().parents[4] / "shared/data/flows"


def public_table(name: str) -> Path:
    if not (PUBLIC / name).is_file():
        raise AegisError(f"{PUBLIC / name}: it is absent; name tables of your own")
    return PUBLIC / name


def label_of(table: pd.DataFrame, source: Path) -> str:
    if label := label_column(table, None, str(source)):
        return label
    raise AegisError(f"{source}: name its label with --label")
