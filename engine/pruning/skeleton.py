"""From the wood points of a few neighbouring trees to each one's trunk and limbs."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Bools, Floats, Ints, unit
from engine.names import Part, System
from engine.pruning.growth import Cloud, grow_limbs
from engine.pruning.limbs import Limb
from engine.pruning.pieces import slice_wood
from engine.pruning.trunks import trace_trunks
from engine.pruning.tubes import as_limb, below_head, fit_tube
from engine.pruning.web import weave


@dataclass(frozen=True, eq=False)
class Wood:
    """N points, and the feet of the T trees among them."""

    xyz_m: Floats  # (N, 3)
    part: Ints  # (N,), what the network calls them
    is_wood: Bools  # (N,)
    feet_m: Floats  # (T, 3)
    soil_m: Floats  # (T,); NaN where the scan shows no ground
    widest_m: float  # of a trunk
    up: Floats  # (3,), the way that leaders run
    squeeze: Floats  # (3, 3), which takes out a depth camera's smear while the wood is traced


@dataclass(frozen=True, eq=False)
class Skeleton:
    trunk: Limb  # which bears the rest
    noise_m: float
    round_share: float  # of the trunk: 1 if seen from all sides, and about 0.4 from one


def find_skeletons(wood: Wood, system: System) -> list[Skeleton | None]:
    """One for each tree; None where no trunk can be traced."""
    points_m = wood.xyz_m @ wood.squeeze
    up, leader = unit(wood.up @ wood.squeeze), system not in (System.OPEN_VASE, System.UFO)
    stems = wood.is_wood | (wood.part == Part.POLE)
    trace = partial(trace_trunks, points_m[stems], wood.part[stems], wood.feet_m @ wood.squeeze)
    ways = trace(up if leader else None)
    if not leader and all(way_m is None for way_m in ways):  # The network saw no trunk to follow.
        ways = trace(up)
    tubes = {
        tree: fit_tube(way_m, points_m[stems], wood.part[stems] == Part.TRUNK, wood.widest_m)
        for tree, way_m in enumerate(ways)
        if way_m is not None
    }
    if not tubes:
        return [None] * len(ways)
    if system is System.OPEN_VASE:
        tubes = {tree: below_head(tube) for tree, tube in tubes.items()}
    points_m = points_m[wood.is_wood]
    web = weave(points_m)
    noise_m = float(np.median([tube.noise_m for tube in tubes.values()]))
    outside_m = np.min([t.outside_m(web.xyz_m, t.radius_m.max() + 0.05) for t in tubes.values()], axis=0)
    pieces = slice_wood(web, outside_m < 0.008 + 2 * noise_m)
    trunks = [as_limb(tube, wood.soil_m[tree]) for tree, tube in tubes.items()]
    if len(pieces.cells):
        leafy, in_orchard = wood.part[wood.is_wood] == Part.LEAF, len(ways) > 1 or bool(np.isfinite(wood.soil_m[0]))
        cloud = Cloud(points_m, pieces.of_cell[web.of_point], leafy, noise_m, in_orchard)
        grow_limbs(trunks, list(tubes.values()), pieces, cloud)
    for limb in (limb for trunk in trunks for limb in trunk.family()):
        limb.line_m = limb.line_m @ np.linalg.inv(wood.squeeze)
    noise_m /= np.linalg.det(wood.squeeze)
    found = {tree: Skeleton(trunk, noise_m, tubes[tree].round_share) for tree, trunk in zip(tubes, trunks, strict=True)}
    return [found.get(tree) for tree in range(len(ways))]
