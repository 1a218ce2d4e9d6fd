"""Repair as a step of training."""

import numpy as np
import pandas as pd

from aegis_core.data_quality.repairing import repair_dataset
from aegis_core.data_quality.settings import RepairSettings
from aegis_core.plugin.indicator import Dataset

_LABEL = "\0label"  # no feature has this name


def repair_rows(
    rows: pd.DataFrame, labels: "pd.Series[str]", settings: RepairSettings, seed: int
) -> tuple[pd.DataFrame, "pd.Series[str]", dict[str, float]]:
    """Training rows and their labels, repaired; and what scoring must fill blanks with.

    Synthetic rows have the index -1.
    """
    table = rows.reset_index(drop=True).assign(**{_LABEL: pd.Categorical(labels)})
    repaired = repair_dataset(Dataset(table, _LABEL, seed=seed), settings)
    fills = {
        name: float(fill.value)
        for name, fill in repaired.fills.items()
        if name in rows.select_dtypes("number")
    }
    table = repaired.table.set_axis(np.where(repaired.synthetic, -1, rows.index[repaired.origin]))
    return (
        table.drop(columns=_LABEL).fillna(fills),
        pd.Series(table[_LABEL].astype("str"), name=labels.name),
        fills,
    )
