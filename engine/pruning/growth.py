"""Grow limbs out from the trunks, and throw out what only looks like one."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, unit
from engine.pruning.limbs import Limb, attach, split_into_axes
from engine.pruning.lines import across
from engine.pruning.pieces import GAP_M, LONGEST_GAP_M, Pieces, join_pieces
from engine.pruning.tubes import Tube, fit_circles

AT_BARK_M = 0.045  # a piece this near a trunk can start a limb at no cost
SHORTEST_LIMB_M = 0.1  # outside the trunk's bark
STAKE_M = 0.13  # long wood that never gets further than this from the bark may be a stake
SCRAP_M = 0.4  # anything shorter on a trunk, or on a limb and looking like leaf, must be convincing
STRAY_M = 0.15  # of limb for each piece; more is a line drawn through stray points
TWIN_M = 0.1  # from the bark; a fork further out is a true one
THIN_SHARE = 0.42  # of the usual limb's diameter
MISS_M = 0.02  # a limb's line, drawn backwards, comes this near the trunk's
DOUBT = 0.7  # added to the cost of a start that looks like other wood brushing the trunk
POINTS_A_PIECE = 60  # fit a circle as well as more would


@dataclass(frozen=True, eq=False)
class Cloud:
    """N points of wood."""

    xyz_m: Floats  # (N, 3)
    piece: Ints  # (N,); -1 for none
    leafy: Bools  # (N,), taken for leaf by the network
    noise_m: float
    in_orchard: bool  # among wires and drip lines, which a specimen lacks


def grow_limbs(trunks: list[Limb], tubes: list[Tube], pieces: Pieces, cloud: Cloud) -> None:
    """Twice, since only a whole limb shows whether it starts on the trunk or just brushes it."""
    outside_m = np.array([tube.outside_m(pieces.xyz_m, LONGEST_GAP_M) for tube in tubes])
    owner, outside_m = outside_m.argmin(axis=0), outside_m.min(axis=0)
    axes_m = np.vstack([tube.line_m for tube in tubes])
    outward = unit(unit(pieces.xyz_m - axes_m[KDTree(axes_m).query(pieces.xyz_m)[1]]) + 2 * pieces.tangent)
    gap_m = np.maximum(outside_m - AT_BARK_M - 2 * cloud.noise_m, 0)
    start_cost = np.where(gap_m > 0, 0.9 + 1.5 * gap_m / GAP_M, 0.0)
    leafy = np.bincount(cloud.piece + 1, cloud.leafy)[1:] / np.bincount(cloud.piece + 1)[1:]
    for last in (False, True):
        order, parent = join_pieces(pieces, start_cost, outward)
        axes = split_into_axes(order, parent, pieces.xyz_m, pieces.cells, outward)
        axes = [axis for axis in axes if last or outside_m[axis[0]] < LONGEST_GAP_M / 2]
        xyz_m, radius_m = _sections(pieces, axes, cloud)
        borne: dict[int, tuple[Limb, Limb]] = {}  # a piece's limb, and that limb's bearer
        for trunk in trunks:
            trunk.children = []
        for axis in axes:
            trunk = trunks[owner[axis[0]]]
            if parent[axis[0]] >= 0 and parent[axis[0]] not in borne:
                continue
            bearer, above = borne.get(parent[axis[0]], (trunk, trunk))
            limb = None
            if bearer is not trunk and above is trunk and outside_m[axis[0]] < TWIN_M + 3 * bearer.diameter_m:
                twin = attach(axis, xyz_m, radius_m, trunk)
                limb, bearer = (twin, trunk) if twin and _is_twin(twin, bearer) else (None, bearer)
            if limb is None and (last or bearer is trunk):
                limb = attach(axis, xyz_m, radius_m, bearer)
            if limb and bearer is not trunk and limb.clear_m < SCRAP_M / 2 and leafy[axis].mean() > 0.5:
                limb = None  # a tuft of old leaves
            if limb and len(axis) * STRAY_M < limb.length_m:
                limb = None
            if limb:
                bearer.children.append(limb)
            borne |= dict.fromkeys(axis, (limb, bearer) if limb else (bearer, above))
        for trunk in trunks:
            for limb in _weed(trunk, cloud):
                start_cost[limb.pieces[:4]] += DOUBT


def _is_twin(limb: Limb, other: Limb) -> bool:
    """Two limbs that start side by side seem at first to be one."""
    alike = limb.diameter_m > other.diameter_m / 2 and limb.clear_m > 0.25
    return alike and limb.miss_m < 0.012 + 0.3 * limb.diameter_m


def _weed(trunk: Limb, cloud: Cloud) -> list[Limb]:
    """Leave the trunk only its true limbs, lowest first. Returns all that were doubtful, whether they stay or not."""
    limbs, noise_m = [limb for limb in trunk.children if _stands_out(limb, cloud.in_orchard)], cloud.noise_m
    thin_m = THIN_SHARE * np.median([limb.diameter_m for limb in limbs] or [0])
    doubtful = [x for x in trunk.children if x not in limbs or x.diameter_m < thin_m or x.miss_m > MISS_M + noise_m]
    thick = [limb for limb in limbs if limb.diameter_m > 0.04]
    limbs = [limb for limb in limbs if not any(_is_side_of(limb, other) for other in thick)]
    limbs = [limb for limb in limbs if not (cloud.in_orchard and _is_scrap(limb, thin_m, noise_m))]
    trunk.children = sorted(limbs, key=lambda limb: limb.line_m[0, 2])
    return doubtful


def _stands_out(limb: Limb, in_orchard: bool) -> bool:
    """Long wood that keeps close to the trunk is a stake, unless it rises out of the trunk itself."""
    if limb.length_m < 3 * limb.clear_m or limb.clear_m > STAKE_M:
        return limb.clear_m > SHORTEST_LIMB_M
    rises = limb.clear_m > 0.06 and limb.line_m[-1, 2] > limb.line_m[0, 2] + 0.3
    return rises and (limb.miss_m < 0.012 or not in_orchard)


def _is_scrap(limb: Limb, thin_m: float, noise_m: float) -> bool:
    """Of wire, of drip line, or of another limb's shoot."""
    chord_m = limb.line_m[-1] - limb.line_m[1]
    short, level = limb.length_m < SCRAP_M, abs(chord_m[2]) < 0.12 * np.linalg.norm(chord_m)
    return (short and limb.diameter_m < thin_m) or ((short or level) and limb.miss_m > 1.5 * MISS_M + noise_m)


def _is_side_of(limb: Limb, other: Limb) -> bool:
    """A thick limb that is seen in strips gives a line for each strip."""
    if len(limb.line_m) >= len(other.line_m):
        return False
    apart_m = np.linalg.norm(limb.line_m[1:, None] - other.line_m, axis=2).min(axis=1)
    return bool((apart_m < 0.75 * other.diameter_m).mean() > 0.6)


def _sections(pieces: Pieces, axes: list[list[int]], cloud: Cloud) -> tuple[Floats, Floats]:
    """The centre and radius of each piece, from a circle fitted square to its axis."""
    tangent = pieces.tangent.copy()
    for axis in (np.array(axis) for axis in axes if len(axis) > 2):
        places = np.arange(len(axis))
        tangent[axis] = (
            pieces.xyz_m[axis.take(places + 2, mode="clip")] - pieces.xyz_m[axis.take(places - 2, mode="clip")]
        )
    chance = POINTS_A_PIECE / np.bincount(cloud.piece + 1)[cloud.piece + 1]
    used = (cloud.piece >= 0) & (np.random.default_rng(0).random(len(chance)) < chance)
    square, piece = across(unit(tangent)), cloud.piece[used]
    flat_m = np.einsum("nc,nkc->nk", cloud.xyz_m[used] - pieces.xyz_m[piece], square[piece])
    centre_m, radius_m = fit_circles(flat_m, piece)
    radius_m = np.sqrt(np.maximum(radius_m**2 - 0.3 * cloud.noise_m**2, 0.0015**2))  # Noise thickens thin wood.
    return pieces.xyz_m + np.einsum("pk,pkc->pc", centre_m, square), radius_m
