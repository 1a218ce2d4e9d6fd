"""Boosted trees as checked, plain data.

LightGBM's and XGBoost's own loaders trust the indices in a file, so a model never reaches them.
"""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from aegis_core.kernels import Records, in_parallel, kernel

LEAF = -1
_NODE = np.dtype(
    [("value", "f8"), *((name, "i4") for name in ("column", "left", "right", "blank"))]
)
_BLOCK = 256  # rows that go down one tree while it is in the cache

# The column, or LEAF; the threshold, or the leaf's value; and the nodes that take values up to the
# threshold, values above it, and blanks.
Node = tuple[int, FiniteFloat, int, int, int]


class Trees(BaseModel):
    format: Literal[1] = 1
    columns: tuple[str, ...] = Field(min_length=1)
    classes: tuple[str, ...] = Field(min_length=2, max_length=1000)
    trees: list[list[Node]] = Field(min_length=1)  # for the classes in turn

    @model_validator(mode="after")
    def _leads_to_leaves(self) -> Self:
        for tree in self.trees:
            if not tree or not all(
                column == LEAF
                or (
                    0 <= column < len(self.columns) and place < min(next_) <= max(next_) < len(tree)
                )
                for place, (column, _, *next_) in enumerate(tree)
            ):
                raise ValueError("a tree is damaged")
        return self

    def probabilities(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        logits = np.zeros((len(values), len(self.classes)))
        in_parallel(_add_leaves, len(values), np.ascontiguousarray(values), *self._packed, logits)
        odds: NDArray[np.float64] = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    @cached_property
    def _packed(self) -> tuple[Records, NDArray[Any]]:
        nodes = [(value, column, *next_) for tree in self.trees for column, value, *next_ in tree]
        return np.array(nodes, _NODE), np.cumsum([0, *map(len, self.trees)])[:-1]


@kernel
def _add_leaves(
    start: int, stop: int, values: Any, nodes: Records, roots: Any, logits: Any
) -> None:
    for block in range(start, stop, _BLOCK):
        for tree, root in enumerate(roots):
            label = tree % logits.shape[1]
            for row in range(block, min(block + _BLOCK, stop)):
                node = nodes[root]
                while node.column != LEAF:
                    value = values[row, node.column]
                    side = node.left if value <= node.value else node.right
                    node = nodes[root + (node.blank if np.isnan(value) else side)]
                logits[row, label] += node.value
