"""How much each indicator counts: equally, as given, or by the analytic hierarchy process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aegis_core.data_quality.settings import Comparisons, QualitySettings
from aegis_core.errors import AegisError, nearest

MOST_INCONSISTENCY = 0.1
# Saaty's mean consistency index of random matrices, from 3 by 3 up.
_RANDOM_INDEX = (0.58, 0.90, 1.12, 1.24, 1.32, 1.41, 1.45, 1.49, 1.51, 1.48, 1.56, 1.57, 1.59)


@dataclass(frozen=True)
class Weighting:
    weights: dict[str, float]
    about: dict[str, Any]

    def shared_out(self, values: Mapping[str, float | None]) -> dict[str, float]:
        """An indicator that was not measured leaves its weight to the others, in proportion."""
        kept = {name: self.weights.get(name, 0) * (values[name] is not None) for name in values}
        total = sum(kept.values())
        return {name: weight / total if total else 0.0 for name, weight in kept.items()}

    def score(self, values: Mapping[str, float | None]) -> float | None:
        weights = self.shared_out(values)
        if not any(weights.values()):
            return None
        return min(1.0, sum(weight * (values[name] or 0) for name, weight in weights.items()))


def weighting(settings: QualitySettings, indicators: Sequence[str]) -> Weighting:
    """`weights` comes before `ahp`. An indicator that they leave out has no weight."""
    if isinstance(settings.weights, dict):
        chosen = Weighting(settings.weights, {"method": "given"})
    elif settings.ahp and settings.weights is None:
        chosen = by_comparison(settings.ahp)
    else:
        return Weighting(dict.fromkeys(indicators, 1.0), {"method": "equal"})
    for name in chosen.weights:
        if name not in indicators:
            raise AegisError(f"'{name}' is not a scored indicator; {nearest(name, indicators)}")
    if not any(chosen.weights.values()):
        raise AegisError("at least one weight must be above 0")
    return chosen


def by_comparison(comparisons: Comparisons) -> Weighting:
    names, matrix = comparisons.order, _reciprocal_matrix(comparisons)
    size = len(names)
    eigenvalues, vectors = np.linalg.eig(matrix)
    principal = eigenvalues.real.argmax()
    largest, vector = float(eigenvalues[principal].real), np.abs(vectors[:, principal].real)
    ratio = max(0.0, (largest - size) / (size - 1) / _RANDOM_INDEX[size - 3]) if size > 2 else 0.0
    if ratio >= MOST_INCONSISTENCY:
        raise AegisError(
            f"the comparisons contradict one another (consistency ratio {ratio:.3f}; it must be "
            f"under {MOST_INCONSISTENCY}). {_most_at_odds(matrix, names)}"
        )
    weights = dict(zip(names, (vector / vector.sum()).tolist(), strict=True))
    return Weighting(weights, {"method": "ahp", "lambda_max": largest, "consistency_ratio": ratio})


def _reciprocal_matrix(comparisons: Comparisons) -> NDArray[np.float64]:
    names, size = comparisons.order, len(comparisons.order)
    if len(set(names)) < size:
        raise AegisError("'order' names an indicator twice")
    if [len(row) for row in comparisons.matrix] != [size] * size:
        raise AegisError(f"'matrix' must have {size} rows of {size}, as 'order' has {size} names")
    matrix = np.array(comparisons.matrix)
    for row, column in np.argwhere(np.abs(matrix * matrix.T - 1) > 0.05):  # 0.14 passes for 1/7
        raise AegisError(
            f"{names[row]} against {names[column]} is {_saaty(matrix[row, column])}, so "
            + (
                f"the reverse must be {_saaty(1 / matrix[row, column])}, "
                f"not {_saaty(matrix[column, row])}"
                if row != column
                else "the diagonal is not all 1"
            )
        )
    return matrix


def _most_at_odds(matrix: NDArray[np.float64], names: Sequence[str]) -> str:
    """The comparison farthest from what it comes to by way of each third indicator."""
    logs = np.log(matrix)
    sums = logs.sum(axis=1)
    implied = (sums[:, None] - sums[None, :] - 2 * logs) / (len(names) - 2)
    row, column = divmod(int(np.triu(np.abs(logs - implied)).argmax()), len(names))
    return (
        f"Most at odds: {names[row]} against {names[column]} is {_saaty(matrix[row, column])}, "
        f"where the others imply about {_saaty(np.exp(implied[row, column]))}"
    )


def _saaty(value: float) -> str:
    return f"{round(value, 1):g}" if value >= 1 else f"1/{round(1 / value, 1):g}"
