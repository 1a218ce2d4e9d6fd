"""Read a skops file that may be hostile.

skops checks the types in a file, but not their contents. Trees and support vectors are read by
compiled code that checks no index, so theirs are checked here.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import skops.io
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaseEnsemble
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.svm._base import BaseLibSVM
from sklearn.tree._tree import Tree

from aegis_core.errors import AegisError

_MOST_SHARING = 16  # an estimator may keep one array under several names
_CHECKED = (Tree, TreePredictor)
_PLAIN_DATA = (
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.utils._bunch.Bunch",
)
_ADDED_BY_FITTING = (
    "sklearn.calibration",
    "sklearn.dummy",
    "sklearn.ensemble._hist_gradient_boosting.binning",
    "sklearn.isotonic",
    "sklearn.linear_model",
    "sklearn.preprocessing._label",
    "sklearn.svm",
    "sklearn.tree",
)
# Search trees are not checked but dropped: comparing with every row finds the same neighbours.
_DROPPED = (
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
)


def read_skops(path: Path, unfitted: Any, trusted: Iterable[type]) -> Any:
    """It may hold the estimators that `unfitted` does, what fitting adds, and `trusted`."""
    own = [part for part, _ in _parts(unfitted, 0, False, set()) if hasattr(part, "get_params")]
    expected = {*map(type, own), *trusted}
    _check_archive(path)
    names = [f"{kind.__module__}.{kind.__name__}" for kind in (*_CHECKED, *expected)]
    names += [*_PLAIN_DATA, *_DROPPED]
    if others := set(skops.io.get_untrusted_types(file=path)) - set(names):
        raise AegisError(f"{path.name} holds {', '.join(sorted(others))}, which is not trusted")
    stored = skops.io.load(path, names)
    for part, width in _parts(stored, 0, False, set()):
        stranger = isinstance(part, BaseEstimator) and type(part) not in expected
        if stranger and not type(part).__module__.startswith(_ADDED_BY_FITTING):
            raise AegisError(f"{path.name} holds a {type(part).__name__}, which is not trusted")
        if not _is_sound(part, width):
            raise AegisError(f"{path.name} holds a damaged {type(part).__name__}")
        if isinstance(part, KNeighborsClassifier | RadiusNeighborsClassifier):
            part._fit_method, part._tree = "brute", None
    return stored


def _check_archive(path: Path) -> None:
    """skops reads a member once for each node that names it, before it checks anything."""
    size, nodes = path.stat().st_size, list[dict[str, Any]]()
    with ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > size:
            raise AegisError(f"{path.name} is compressed, so it could fill the memory")
        json.loads(archive.read("schema.json"), object_hook=nodes.append)
        named = [archive.getinfo(node["file"]) for node in nodes if node.get("file")]
    if sum(entry.file_size for entry in named) > _MOST_SHARING * size:
        raise AegisError(f"{path.name} repeats its arrays, so it could fill the memory")
    # skops takes the file's word for its class, and scipy does not check its indices.
    if any(node.get("__loader__") == "SparseMatrixNode" for node in nodes):
        raise AegisError(f"{path.name} holds a sparse matrix, which is not trusted")


def _parts(
    thing: Any, width: int, unchecked: bool, seen: set[tuple[int, int]]
) -> Iterator[tuple[Any, int]]:
    """Every object within, with the number of columns that it is sure to be given.

    An ensemble hands rows to its members `unchecked`, whatever width they claim.
    """
    if (id(thing), width) in seen:
        return
    seen.add((id(thing), width))
    if isinstance(thing, BaseEstimator):
        own = vars(thing).get("n_features_in_", 0)
        width = min(own, width) if unchecked else own
        unchecked = isinstance(thing, BaseEnsemble)
    yield thing, width
    inner: Iterable[Any] = getattr(thing, "__dict__", {}).values()
    if isinstance(thing, dict):
        inner = thing.values()
    elif isinstance(thing, list | tuple | set):
        inner = thing
    elif isinstance(thing, np.ndarray) and thing.dtype == object:
        inner = thing.flat
    for each in () if callable(thing) else inner:
        yield from _parts(each, width, unchecked, seen)


def _is_sound(part: Any, width: int) -> bool:
    if isinstance(part, Tree):
        if not 0 < part.node_count == part.capacity or part.value.size < part.node_count:
            return False
        left, right = part.children_left, part.children_right
        return _leads_to_leaves(left != -1, left, right, part.feature, width)
    if isinstance(part, TreePredictor):
        nodes = part.nodes
        return not nodes["is_categorical"].any() and _leads_to_leaves(
            nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"], width
        )
    if not isinstance(part, BaseEstimator):
        return True
    # An attribute could hide the method that checks the input.
    if any(callable(getattr(type(part), name, None)) for name in vars(part)):
        return False
    fitted = isinstance(part, BaseLibSVM) and hasattr(part, "support_")
    return not fitted or _has_whole_vectors(part, width)


def _leads_to_leaves(
    splits: NDArray[np.bool_], left: Any, right: Any, feature: Any, width: int
) -> bool:
    places = np.flatnonzero(splits)
    children, features = np.array([left[places], right[places]]), feature[places]
    sound = (places < children) & (children < len(splits)) & (features >= 0) & (features < width)
    return len(splits) > 0 and bool(sound.all())


def _has_whole_vectors(machine: Any, width: int) -> bool:
    classes, vectors = len(machine._n_support), len(machine.support_)
    pairs = classes * (classes - 1) // 2
    return bool(
        machine.kernel in ("linear", "poly", "rbf", "sigmoid")
        and machine._impl == type(machine)._impl
        and not machine._sparse
        and machine._n_support.min() >= 0
        and machine._n_support.sum() == vectors
        and machine.support_vectors_.shape == (vectors, width)
        and machine._dual_coef_.shape == (classes - 1, vectors)
        and machine._intercept_.shape == (pairs,)
        and len(machine._probA) == len(machine._probB) in (0, pairs)
    )
