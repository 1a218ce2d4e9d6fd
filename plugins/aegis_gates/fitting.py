"""The one optimiser behind the gates that learn. It is deterministic, and needs no scikit-learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOOR = 1e-4  # no probability counts as smaller, so that one confident mistake cannot rule a fit
_MOST_STEPS = 100

Array = NDArray[Any]


def minimised(
    loss: Callable[[Array], tuple[float, Array]], shape: tuple[int, ...], bound: float = 100
) -> Array:
    """The parameters that minimise `loss`, which also gives its gradient.

    A standard normal prior holds them near 0 where the data says little.
    """
    from scipy.optimize import Bounds, minimize

    def penalised(flat: Array) -> tuple[float, Array]:
        value, gradient = loss(flat.reshape(shape))
        return value + flat @ flat / 2, gradient.ravel() + flat

    found = minimize(
        penalised,
        np.zeros(np.prod(shape)),
        jac=True,
        bounds=Bounds(-bound, bound),
        options={"maxiter": _MOST_STEPS, "ftol": 1e-6},
    )
    return np.asarray(found.x).reshape(shape)


def logistic_regression(features: Array, offset: Array, truth: Array, importance: Array) -> Array:
    """Coefficients, by class and feature, to add to the logits in `offset`. Rows are columns."""
    right = np.arange(len(offset))[:, None] == truth

    def log_loss(coefficients: Array) -> tuple[float, Array]:
        logits = offset + coefficients @ features
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        total = odds.sum(axis=0)
        value = importance @ (np.log(total) - (logits * right).sum(axis=0))
        return value, (importance * (odds / total - right)) @ features.T

    return minimised(log_loss, (len(offset), len(features)))
