"""Turn a traced trunk into a `Tree`, with its leaves and fruit."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Floats, Ints, group_means
from engine.names import System
from engine.pruning.light import RAYS, VOXEL_M
from engine.pruning.limbs import Limb
from engine.pruning.skeleton import Skeleton
from engine.pruning.tree import Tree
from engine.simulate.systems import BUILDS
from engine.sparse.keys import cell_keys

# On each metre of limb and shoot. It gives a mature tree about its system's usual leaf area, and a young one less.
LEAF_M2_PER_M = {
    System.TALL_SPINDLE: 0.28,
    System.CENTRAL_LEADER: 0.33,
    System.FRUITING_WALL: 0.5,
    System.OPEN_VASE: 0.6,
    System.UFO: 0.33,
}
LEAF_CELL_M, LEAF_M2_PER_CELL = 0.02, 0.00038  # for each cell of a scan that holds leaf, hidden leaves included
AROUND_M = 0.3
SEEN_STEP_M = 0.07  # any more of a step is a bridge over a gap
ON_WOOD_M = 0.15  # leaves and fruit this near a limb are taken to grow on it


def bare_tree(
    tree_id: int, first_id: int, skeleton: Skeleton, wood_m: Floats, along_row: Floats, soil_m: float, system: System
) -> Tree:
    arrays = flatten(skeleton.trunk)
    node_m, nodes = arrays[0], len(arrays[0])
    around = ((wood_m > node_m.min(axis=0) - AROUND_M) & (wood_m < node_m.max(axis=0) + AROUND_M)).all(axis=1)
    tree = Tree(
        tree_id,
        first_id,
        *arrays,
        loose_m=np.zeros((0, 3)),
        leaf_area_m2=np.zeros(nodes),
        fruit=np.full(nodes, np.nan),
        sky=np.ones((2, nodes, len(RAYS)), np.float16),
        around_m=wood_m[around].astype(np.float32),
        along_row=along_row,
        soil_m=float(soil_m),
        in_leaf=False,
        seen_share=1.0,
        noise_mm=1000 * skeleton.noise_m,
    )
    seen_share = (
        np.minimum(tree.step_m, SEEN_STEP_M).sum() / tree.step_m.sum() * min(0.4 + 0.75 * skeleton.round_share, 1)
    )
    return replace(
        tree, leaf_area_m2=expected_leaves_m2(tree.step_m, tree.node_limb, system), seen_share=float(seen_share)
    )


def with_leaves(tree: Tree, leaves_m: Floats, fruit_m: Floats) -> Tree:
    """The tree with the leaves and fruit that were seen. Its wood is judged against what so many leaves would need."""
    loose_m, area_m2, fruit = _foliage(tree.node_m, tree.node_limb, leaves_m, fruit_m)
    seen_share = float(tree.seen_share * min(tree.leaf_area_m2.sum() / max(area_m2.sum(), 1e-9), 1))
    sky = np.ones((2, len(area_m2), len(RAYS)), np.float16)
    return replace(
        tree, loose_m=loose_m, leaf_area_m2=area_m2, fruit=fruit, sky=sky, in_leaf=True, seen_share=seen_share
    )


def flatten(trunk: Limb) -> tuple[Floats, Ints, Ints, Floats, Floats]:
    """The first five arrays of a `Tree`."""
    limbs = trunk.family()
    sizes = [len(limb.line_m) for limb in limbs]
    first = dict(zip(limbs, np.cumsum(sizes) - sizes, strict=True))
    parent = np.arange(sum(sizes)) - 1
    for limb in limbs:
        for child in limb.children:
            parent[first[child]] = first[limb] + np.linalg.norm(limb.line_m - child.line_m[0], axis=1).argmin()
    return (
        np.vstack([limb.line_m for limb in limbs]),
        parent,
        np.repeat(np.arange(len(limbs)), sizes),
        2000 * np.concatenate([limb.radius_m for limb in limbs]),
        1000 * np.array([limb.diameter_m for limb in limbs]),
    )


def expected_leaves_m2(step_m: Floats, node_limb: Ints, system: System) -> Floats:
    """(N,) the leaves that a bare tree will bear, spread along all its wood but the trunk."""
    area_m2 = LEAF_M2_PER_M[system] * step_m * (node_limb > 0)
    return area_m2 * min(1, BUILDS[system].leaf_area_m2[1] / max(area_m2.sum(), 1e-9))


def _foliage(node_m: Floats, node_limb: Ints, leaves_m: Floats, fruit_m: Floats) -> tuple[Floats, Floats, Floats]:
    """The loose spots, and every spot's leaf area and fruit, from a tree's leaf points and its fruit's centres."""
    leaves_m = leaves_m[np.unique(cell_keys(leaves_m, LEAF_CELL_M), return_index=True)[1]]
    all_m = np.vstack([leaves_m, fruit_m])
    spot = bearing_nodes(node_m, node_limb, all_m)
    loose = np.unique(cell_keys(all_m[spot < 0], VOXEL_M), return_inverse=True)[1]
    loose_m = group_means(all_m[spot < 0], loose)
    spot[spot < 0] = len(node_m) + loose
    leaves, fruit = (
        np.bincount(some, minlength=len(node_m) + len(loose_m)) for some in np.split(spot, [len(leaves_m)])
    )
    return loose_m, LEAF_M2_PER_CELL * leaves, fruit.astype(float)


def bearing_nodes(node_m: Floats, node_limb: Ints, xyz_m: Floats) -> Ints:
    """The node of a limb that each leaf or fruit hangs on; -1 where none is near."""
    nodes = np.flatnonzero(np.diff(node_limb, prepend=0) == 0)
    nodes = nodes[node_limb[nodes] > 0]
    return np.append(nodes, -1)[KDTree(node_m[nodes]).query(xyz_m, distance_upper_bound=ON_WOOD_M)[1]]
