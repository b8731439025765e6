"""From the wood points of a few neighbouring trees to each one's trunk and limbs."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, unit
from engine.names import Part, System
from engine.orchard.trunks import CALLIPER_HEIGHT_M
from engine.pruning.limbs import Limb, attach, split_into_axes
from engine.pruning.lines import across, distances_m
from engine.pruning.pieces import GAP_M, LONGEST_GAP_M, Pieces, join_pieces, slice_wood
from engine.pruning.trunks import Tube, below_head, fit_circles, fit_tube, trace_trunks
from engine.pruning.web import weave

SHORTEST_LIMB_M = 0.1  # outside the trunk's bark
STAKE_M = 0.13  # long wood that never gets further than this from the bark is a stake
THIN_SHARE = 0.45  # of the usual limb's diameter
MISS_M = 0.02
TW = (0.5, 0.012, 0.25)
NEAR_M = 0.045
NK = 0.3
DROP = (0.4, 0.4, 0.03)
DOUBT = 0.7  # added to the cost of a start that looks like other wood brushing the trunk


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


def find_skeletons(wood: Wood, system: System) -> list[tuple[Limb, float] | None]:
    """Each tree's trunk, which bears its limbs, and the noise of its points; None where no trunk can be traced."""
    points_m = wood.xyz_m @ wood.squeeze
    up = None if system in (System.OPEN_VASE, System.UFO) else unit(wood.up @ wood.squeeze)
    stems = wood.is_wood | (wood.part == Part.POLE)
    ways = trace_trunks(points_m[stems], wood.part[stems], wood.feet_m @ wood.squeeze, up)
    points_m, on_trunk = points_m[wood.is_wood], wood.part[wood.is_wood] == Part.TRUNK
    web = weave(points_m)
    tubes = {
        tree: fit_tube(way_m, points_m, on_trunk, wood.widest_m)
        for tree, way_m in enumerate(ways)
        if way_m is not None
    }
    if not tubes:
        return [None] * len(ways)
    if system is System.OPEN_VASE:
        tubes = {tree: below_head(tube) for tree, tube in tubes.items()}
    noise_m = float(np.median([tube.noise_m for tube in tubes.values()]))
    outside_m = np.min([t.outside_m(web.xyz_m, t.radius_m.max() + 0.05) for t in tubes.values()], axis=0)
    pieces = slice_wood(web, outside_m < 0.008 + 2 * noise_m)
    trunks = [_trunk(tube, wood.soil_m[tree]) for tree, tube in tubes.items()]
    if len(pieces.cells):
        _grow_limbs(trunks, list(tubes.values()), pieces, points_m, pieces.of_cell[web.of_point], noise_m)
    for limb in (limb for trunk in trunks for limb in trunk.family()):
        limb.line_m = limb.line_m @ np.linalg.inv(wood.squeeze)
    noise_m /= np.linalg.det(wood.squeeze)
    found = dict(zip(tubes, trunks, strict=True))
    return [(found[tree], noise_m) if tree in found else None for tree in range(len(ways))]


def _trunk(tube: Tube, soil_m: float) -> Limb:
    line_m, radius_m = tube.line_m, tube.radius_m
    if line_m[0, 2] > soil_m + 0.02:  # Grass hides the foot.
        line_m, radius_m = np.vstack([[*line_m[0, :2], soil_m], line_m]), np.append(radius_m[0], radius_m)
    height_m = np.maximum.accumulate(line_m[:, 2] - line_m[0, 2]) + np.nan_to_num(line_m[0, 2] - soil_m)
    along_m = distances_m(line_m)
    near = np.abs(along_m - np.interp(CALLIPER_HEIGHT_M, height_m, along_m)) < 0.2
    return Limb(line_m, radius_m, [], 2 * float(np.median(radius_m[near] if near.any() else radius_m)))


def _grow_limbs(
    trunks: list[Limb], tubes: list[Tube], pieces: Pieces, points_m: Floats, of_point: Ints, noise_m: float
) -> None:
    """Twice, since only a whole limb shows whether it starts on the trunk or just brushes it."""
    outside_m = np.array([tube.outside_m(pieces.xyz_m, LONGEST_GAP_M) for tube in tubes])
    owner, outside_m = outside_m.argmin(axis=0), outside_m.min(axis=0)
    axes_m = np.vstack([tube.line_m for tube in tubes])
    outward = unit(unit(pieces.xyz_m - axes_m[KDTree(axes_m).query(pieces.xyz_m)[1]]) + 2 * pieces.tangent)
    gap_m = np.maximum(outside_m - NEAR_M - 2 * noise_m, 0)
    start_cost = np.where(gap_m > 0, 0.9 + 1.5 * gap_m / GAP_M, 0.0)
    for last in (False, True):
        order, parent = join_pieces(pieces, start_cost, outward)
        axes = split_into_axes(order, parent, pieces.xyz_m, pieces.cells, outward)
        xyz_m, radius_m = _sections(pieces, axes, points_m, of_point, noise_m)
        limb_of: dict[int, tuple[Limb, Limb]] = {}  # a piece's limb, and that limb's bearer
        for trunk in trunks:
            trunk.children = []
        for axis in axes:
            trunk = trunks[owner[axis[0]]]
            bearer, above = limb_of.get(parent[axis[0]], (trunk, trunk))
            limb = None
            if bearer is not trunk and above is trunk and outside_m[axis[0]] < 0.1 + 3 * bearer.diameter_m:
                limb = attach(axis, xyz_m, radius_m, trunk)  # Two limbs that start side by side seem to be one.
                if limb and _is_twin(limb, bearer):
                    bearer = trunk
                else:
                    limb = None
            if limb is None and (last or bearer is trunk):
                limb = attach(axis, xyz_m, radius_m, bearer)
            if limb:
                bearer.children.append(limb)
            limb_of |= dict.fromkeys(axis, (limb, bearer) if limb else (bearer, above))
        for trunk in trunks:
            usual_m = np.median([limb.diameter_m for limb in trunk.children if _is_limb(limb)] or [0])
            for limb in trunk.children:
                if not _is_limb(limb) or limb.diameter_m < THIN_SHARE * usual_m or limb.miss_m > MISS_M + noise_m:
                    start_cost[limb.pieces[:4]] += DOUBT
            limbs = [limb for limb in trunk.children if _is_limb(limb) and not _is_litter(limb, usual_m, noise_m)]
            trunk.children = sorted(limbs, key=lambda limb: limb.line_m[0, 2])


def _is_limb(limb: Limb) -> bool:
    """Long wood that keeps close to the trunk is a stake, unless it rises out of the trunk itself."""
    if limb.length_m < 3 * limb.clear_m or limb.clear_m > STAKE_M:
        return limb.clear_m > SHORTEST_LIMB_M
    return limb.clear_m > 0.06 and limb.miss_m < 0.012 and limb.line_m[-1, 2] > limb.line_m[0, 2] + 0.3


def _is_litter(limb: Limb, usual_m: float, noise_m: float) -> bool:
    """A scrap of wire, drip line or another limb's shoot."""
    return limb.length_m < DROP[0] and (limb.diameter_m < DROP[1] * usual_m or limb.miss_m > DROP[2] + noise_m)


def _is_twin(limb: Limb, other: Limb) -> bool:
    return (
        limb.diameter_m > TW[0] * other.diameter_m and limb.miss_m < TW[1] + 0.3 * limb.diameter_m and limb.clear_m > TW[2]
    )


def _sections(
    pieces: Pieces, axes: list[list[int]], points_m: Floats, of_point: Ints, noise_m: float
) -> tuple[Floats, Floats]:
    """The centre and radius of each piece, from a circle fitted square to its axis."""
    tangent = pieces.tangent.copy()
    for axis in axes:
        if len(axis) > 2:
            places = np.arange(len(axis))
            line_m = pieces.xyz_m[axis]
            tangent[axis] = line_m[np.minimum(places + 2, len(axis) - 1)] - line_m[np.maximum(places - 2, 0)]
    square, piece = across(unit(tangent)), of_point[of_point >= 0]
    flat_m = np.einsum("nc,nkc->nk", points_m[of_point >= 0] - pieces.xyz_m[piece], square[piece])
    centre_m, radius_m = fit_circles(flat_m, piece)
    radius_m = np.sqrt(np.maximum(radius_m**2 - NK * noise_m**2, 0.0015**2))  # Noise thickens thin wood.
    return pieces.xyz_m + np.einsum("pk,pkc->pc", centre_m, square), radius_m
