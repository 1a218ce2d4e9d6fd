"""Did the data arrive, and in time?"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aegis_core import AegisError, Dataset, Defect, Indicator, Measurement
from aegis_core.tables import find_column, read_times
from aegis_micem.shared import rows_of


class Timeliness(Indicator):
    """The ideal delay over the mean actual one, at most 1."""

    def __init__(
        self,
        ideal: Annotated[float, Field(gt=0)] = 0.01,  # seconds
        delay: str | None = None,  # a table's column of seconds
        between: tuple[str, str] | None = None,  # or its columns of times sent and received
    ) -> None:
        self.ideal, self.delay, self.between = ideal, delay, between

    def measure(self, data: Dataset) -> Measurement:
        columns, delays = self._delays(data)
        late, causes = None, {}
        if np.isfinite(delays).any():
            actual, late = float(delays[np.isfinite(delays)].mean()), delays > self.ideal
        elif data.transport and data.transport.delays:
            causes = dict(data.transport.delays)
            actual = sum(causes.values())
        elif data.transport:
            return Measurement(lacks="no GTP-U echo was answered, and no frame came late")
        else:
            return Measurement(lacks="no column of delays is named in its options")
        details = {"ideal": self.ideal, "actual": actual, **causes}
        if actual <= self.ideal:
            return Measurement(1.0, details=details)
        message = f"the mean delay is {actual:.3g} s, where {self.ideal:g} s is ideal"
        advice = "Look for a congested link or collector, or for clocks that disagree."
        defect = Defect("delay", message, advice, columns, late, details=causes)
        return Measurement(self.ideal / actual, [defect], details)

    def _delays(self, data: Dataset) -> tuple[list[str], NDArray[np.float64]]:
        if self.delay:
            name, delays = _numbers(data, self.delay, "delay")
            return [name], delays
        if self.between:
            names = [find_column(data.table, name, "between") for name in self.between]
            sent, received = (read_times(data.table[name], "between") for name in names)
            return names, np.asarray((received - sent).dt.total_seconds(), np.float64)
        return [], np.empty(0)


class Transmission(Indicator):
    """The share of what was sent that arrived whole."""

    def __init__(
        self,
        failed: str | None = None,  # a table's column of failures
        sent: str | None = None,  # and of attempts; without it, each row is one
    ) -> None:
        if sent and not failed:
            raise AegisError("'sent' needs 'failed'")
        self.failed, self.sent = failed, sent

    def measure(self, data: Dataset) -> Measurement:
        columns, rows = [], None
        if self.failed:
            name, failures = _numbers(data, self.failed, "failed")
            sent = float(
                np.nansum(_numbers(data, self.sent, "sent")[1]) if self.sent else len(data)
            )
            columns, rows = [name], failures > 0
            causes = {f"in {rows_of(rows)}": float(failures[rows].sum())}
        elif data.transport:
            sent, causes = data.transport.sent, dict(data.transport.failed)
        else:
            return Measurement(lacks="no column of failures is named in its options")
        failed = sum(causes.values())
        if not 0 < sent < np.inf or failed == np.inf:
            return Measurement(lacks="nothing was sent, or the counts are not finite")
        details = {"sent": sent, "failed": failed, **({} if self.failed else causes)}
        if not failed:
            return Measurement(1.0, details=details)
        told = ", ".join(f"{count:,.0f} {cause}" for cause, count in causes.items() if count)
        defect = Defect(
            "loss",
            f"of {sent:,.0f} sent, {failed:,.0f} did not arrive whole: {told}",
            "Counts and rates made from these data are too low. "
            "Capture with a larger buffer and the full snap length.",
            columns,
            rows,
            "medium" if failed >= 0.01 * sent else "low",
            details,
        )
        return Measurement(max(0.0, 1 - failed / sent), [defect], details)


def _numbers(data: Dataset, name: str, option: str) -> tuple[str, NDArray[np.float64]]:
    column = data.table[find_column(data.table, name, option)]
    if column.dtype.kind not in "iuf":
        raise AegisError(f"{option}: '{column.name}' does not hold numbers")
    return str(column.name), column.to_numpy(float)
