"""Arithmetic on columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]
MICROSECONDS = 1e6  # in a second


def ratio(amount: Numbers, per: Numbers) -> Numbers:
    """0 where there is nothing to divide by."""
    quotient: Numbers = np.divide(amount, per, out=np.zeros(len(per)), where=per > 0)
    return quotient
