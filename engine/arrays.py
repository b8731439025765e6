"""Array types, and the grouping idioms that the engine shares."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Arrays = dict[str, NDArray[Any]]


def group_means(values: NDArray[Any], group: Ints, groups: int = 0) -> Floats:
    """Mean of the (N, C) values for each group number, as (groups, C); 0 for an empty group."""
    sums = np.column_stack([np.bincount(group, column, groups) for column in values.T])
    return sums / np.maximum(np.bincount(group, minlength=groups), 1)[:, None]


def members(group: Ints, groups: int) -> list[Ints]:
    """Row numbers of each group from 0 to `groups` - 1, in their first order."""
    order = np.argsort(group, kind="stable")
    edges = np.searchsorted(group[order], np.arange(groups + 1))
    return [order[start:stop] for start, stop in pairwise(edges)]


def unit(vectors: Floats) -> Floats:
    """The (..., 3) vectors scaled to length 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
