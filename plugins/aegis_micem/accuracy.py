"""Are the values believable?"""

import numpy as np

from aegis_core import Dataset, Defect, Indicator, Measurement
from aegis_core.tables import OutlierMethod, outlyingness
from aegis_micem.shared import most_first, rows_of, some, union


class Accuracy(Indicator):
    """Rows without an outlier: by 3 sigma, Tukey's fences or an isolation forest."""

    def __init__(self, method: OutlierMethod = "sigma") -> None:
        self.method = method
        self.fits_model = method == "forest"

    def measure(self, data: Dataset) -> Measurement:
        if not data.numbers.size:
            return Measurement(lacks="there are no numeric features")
        distance, counts = outlyingness(data.numbers, self.method, data.seed)
        masks = ((name, np.isinf(data.numbers[name].to_numpy())) for name in data.numbers.columns)
        infinite = {name: mask for name, mask in masks if mask.any()}
        endless = union(infinite.values(), len(data))
        outlying = (distance > 1) | endless
        defects = []
        if infinite:
            defects.append(
                Defect(
                    "infinities",
                    f"{some(infinite)}: infinite in {rows_of(endless)}",
                    "Usually a rate over no time. Training reads them as blanks; "
                    "`aegis repair` fills them.",
                    list(infinite),
                    endless,
                    "medium",
                    {name: int(mask.sum()) for name, mask in infinite.items()},
                )
            )
        if (outlying & ~endless).any():
            counts = most_first(counts)
            defects.append(
                Defect(
                    "outliers",
                    f"outliers in {rows_of(outlying)}" + f", most in {some(counts)}" * bool(counts),
                    "Traffic has long tails and floods are outliers by nature: "
                    "look before you remove any.",
                    list(counts),
                    outlying,
                    "low",
                    counts,
                )
            )
        return Measurement(1 - float(outlying.mean()), defects, {"method": self.method})
