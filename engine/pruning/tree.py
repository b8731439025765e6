"""One tree, with all that planning needs and nothing of the cloud."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from engine.arrays import Bools, Floats, Ints, unit
from engine.pruning.lines import from_vertical_deg, points_at, summed_from_root

CHORD_M = 0.3  # a limb's direction is that of its first 30 cm
LEAF_REACH_M = 0.08
SAME_BASE_M, SAME_DEG = 0.12, 35
LIMB_COLUMNS = ["limb_id", "tree_id", "parent_id", "order", "x", "y", "z", "diameter_mm", "length_m", "angle_deg"]


@dataclass(frozen=True, eq=False)
class Tree:
    """N nodes on L limbs, in the scan's local metres.

    Limb 0 is the trunk. A limb's nodes run from its parent's centre line to its tip, and come after its parent's.
    Leaves and fruit sit on K spots: the N nodes, then the places in a leafy crown where no wood could be seen.
    """

    tree_id: int
    first_limb_id: int  # ids are unique in a scan, and count up from the trunk's
    node_m: Floats  # (N, 3)
    node_parent: Ints  # (N,), -1 for the foot
    node_limb: Ints  # (N,), from 0 to L - 1
    node_diameter_mm: Floats  # (N,)
    diameter_mm: Floats  # (L,), at the base; for the trunk, 40 cm above the soil
    loose_m: Floats  # (K - N, 3)
    leaf_area_m2: Floats  # (K,), measured in leaf and expected when dormant
    fruit: Floats  # (K,), NaN when dormant, in bloom or with fruit too small to count
    sky: Floats  # (2, K, 40), the share of each ray that the neighbours let by, before and after their own plans
    around_m: Floats  # (M, 3), all the wood seen round the tree, whoever's it is
    along_row: Floats  # (2,), a unit vector; NaN for a lone tree
    soil_m: float  # NaN where the scan shows no ground
    in_leaf: bool
    seen_share: float  # of the wood, roughly
    noise_mm: float  # of the points about the trunk's bark
    flat: bool = False  # It is from a picture, so every y is 0.
    scaled: bool = True  # If not, its metres are a guess that no rule or reason may rest on.

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path, allow_pickle=False, **{field.name: getattr(self, field.name) for field in fields(self)}
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            return cls(**{name: array if array.ndim else array.item() for name, array in file.items()})

    @cached_property
    def first_node(self) -> Ints:
        """(L + 1,): limb i has the nodes from first_node[i] up to first_node[i + 1]."""
        return np.searchsorted(self.node_limb, np.arange(len(self.diameter_mm) + 1))

    @cached_property
    def parent(self) -> Ints:
        """(L,) rows of limbs; -1 for the trunk."""
        return np.append(-1, self.node_limb[self.node_parent[self.first_node[1:-1]]])

    @cached_property
    def order(self) -> Ints:
        return summed_from_root(np.ones(len(self.parent)), self.parent).astype(int) - 1

    @cached_property
    def scaffold(self) -> Ints:
        """(L,) the limb on the trunk that bears each limb, or is it."""
        return summed_from_root(np.arange(len(self.order)) * (self.order == 1) * 1.0, self.parent).astype(int)

    @cached_property
    def collar_m(self) -> Floats:
        """(L,) from each limb's base to its parent's bark."""
        return np.append(0, self.node_diameter_mm[self.node_parent[self.first_node[1:-1]]] / 2000)

    @cached_property
    def step_m(self) -> Floats:
        """(N,) from the node before on the same limb."""
        step_m = np.linalg.norm(self.node_m - self.node_m[self.node_parent], axis=1)
        step_m[self.first_node[:-1]] = 0
        return step_m

    @cached_property
    def along_m(self) -> Floats:
        """(N,) from its limb's base."""
        total_m = np.cumsum(self.step_m)
        return total_m - total_m[self.first_node[self.node_limb]]

    @cached_property
    def length_m(self) -> Floats:
        return self.along_m[self.first_node[1:] - 1]

    @cached_property
    def base_m(self) -> Floats:
        return self.node_m[self.first_node[:-1]]

    @cached_property
    def direction(self) -> Floats:
        """(L, 3) unit chords."""
        return unit(np.vstack([points_at(line_m, np.array([CHORD_M])) for line_m in self.polylines()]) - self.base_m)

    @property
    def angle_deg(self) -> Floats:
        return from_vertical_deg(self.direction)

    @property
    def limb_ids(self) -> Ints:
        return self.first_limb_id + np.arange(len(self.diameter_mm))

    @property
    def spot_m(self) -> Floats:
        """(K, 3) where the leaves are. Those of a node stand off it, each to another side."""
        turn = np.arange(len(self.node_m))[:, None] * [0.819, 0.671, 0.550]  # steps that never repeat
        return np.vstack([self.node_m + LEAF_REACH_M * unit(turn % 1 - 0.5), self.loose_m])

    def polylines(self) -> list[Floats]:
        """Each limb's (S, 3) centre line, in the order of `limb_ids`."""
        return [self.node_m[start:stop] for start, stop in pairwise(self.first_node)]

    def beyond(self, node: int) -> Bools:
        """(N,) the node and all that grows from it."""
        limbs = np.zeros(len(self.parent), bool)
        own = self.node_limb[node]
        joins = self.node_parent[self.first_node[:-1]]
        borne = (self.parent == own) & (joins >= node)
        while borne.any():
            limbs |= borne
            borne = np.append(borne, False)[self.parent]
        taken = limbs[self.node_limb]
        taken[node : self.first_node[own + 1]] = True
        return taken

    def limbs(self) -> pd.DataFrame:
        """LIMB_COLUMNS, then the direction (dx, dy, dz) and each limb's own leaf_area_m2 and fruit."""
        nodes = len(self.node_m)
        values = (
            self.limb_ids,
            self.tree_id,
            pd.Series(self.parent + self.first_limb_id, dtype="Int64").mask(self.parent < 0),
            self.order,
            *self.base_m.T,
            self.diameter_mm.round(1),
            self.length_m.round(3),
            self.angle_deg.round(1),
        )
        return pd.DataFrame(dict(zip(LIMB_COLUMNS, values, strict=True))).assign(
            **dict(zip(("dx", "dy", "dz"), self.direction.T.round(3), strict=True)),
            leaf_area_m2=np.bincount(self.node_limb, self.leaf_area_m2[:nodes]).round(3),
            fruit=np.bincount(self.node_limb, self.fruit[:nodes]),
        )

    def find_limb(self, base_m: Floats, direction: Floats) -> int | None:
        """The id of the limb that starts there and points that way, as after the scan is processed again."""
        apart = np.linalg.norm(self.base_m - base_m, axis=1) / SAME_BASE_M
        turned = np.degrees(np.arccos(np.clip(self.direction @ unit(np.asarray(direction)), -1, 1))) / SAME_DEG
        unlike = np.where((apart < 1) & (turned < 1), apart + turned, np.inf)
        return int(self.limb_ids[unlike.argmin()]) if np.isfinite(unlike).any() else None
