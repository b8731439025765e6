"""Which way is up: by the ground, or else by how the trees grow."""

import numpy as np

from engine.arrays import Floats
from engine.names import Up
from engine.scan.bearings.floor import FAIR, Floor
from engine.scan.bearings.patch import Patch

AXES = {up: np.roll([-1.0 if "-" in up else 1.0, 0, 0], "xyz".index(up[-1])) for up in Up}
SLOPE = np.cos(np.radians(32))  # Ground within this of an axis is a hillside, or the view of a tilted camera.
SURE = 8.0  # the strength of a floor that settles the matter
# Leads in `_score`, which are log odds. The usual way up needs less than the others.
CLEAR_LEAD, USUAL_LEAD, USUAL_LAG = 2.9, 1.0, 1.6


def floor_under(floors: list[Floor], up: Floats) -> Floor | None:
    return max((floor for floor in floors if floor.up @ up > SLOPE), key=lambda floor: floor.strength, default=None)


def sure_floor(floors: list[Floor]) -> Floor | None:
    """One that no floor in another direction comes near."""
    best = max(floors, key=lambda floor: floor.strength, default=None)
    rival = max((floor.strength for floor in floors if best and floor.up @ best.up < SLOPE), default=0)
    return best if best and best.strength >= max(SURE, 3 * rival) else None


def find_up(patch: Patch, floors: list[Floor]) -> Up | None:
    """None if the points leave it open, or if the ground lies across the axes."""
    if floor := sure_floor(floors):
        return next((up for up, axis in AXES.items() if floor.up @ axis > SLOPE), None)
    strengths = {up: floor.strength if (floor := floor_under(floors, axis)) else 0 for up, axis in AXES.items()}
    rival = max(strengths[up] for up in Up if up != Up.Z)
    z_is_tall = np.ptp(np.quantile(patch.xyz[:, 2], [0.01, 0.99])) > 0.8 * patch.sides[1]
    if strengths[Up.Z] >= max(FAIR, 2 * rival) or (z_is_tall and strengths[Up.Z] >= max(FAIR / 2, 5 * rival)):
        return Up.Z
    scores = {up: _score(patch, axis, strengths[up]) for up, axis in AXES.items()}
    second, best = sorted(scores, key=scores.__getitem__)[-2:]
    if scores[best] - scores[second] >= CLEAR_LEAD:
        return best
    box = np.quantile(patch.xyz + patch.middle, [0.01, 0.99], axis=0)
    usual = _cameras_up(box) or Up.Z
    rival_ground = max(strengths.values()) > max(strengths[usual], FAIR / 2) and best != usual
    return usual if not rival_ground and _lies_as_if(usual, box, scores) else None


def is_backdrop(floor: Floor, patch: Patch) -> bool:
    """A wall or a screen behind a tree is as flat as the ground, but faces the camera, which is at the origin."""
    away = -patch.middle @ floor.up
    return bool(floor.up[2] < SLOPE and away > max(0.8 * np.linalg.norm(patch.middle), floor.height))


def _score(patch: Patch, up: Floats, floor_strength: float) -> float:
    """The weights are those of a logistic fit to simulated trees, rows and views, with and without ground."""
    heights = patch.xyz @ up
    low, high = np.quantile(heights, [0.01, 0.99])
    foot, head = heights <= low + 0.15 * (high - low), heights >= high - 0.15 * (high - low)
    outward = patch.xyz - np.outer(heights, up)
    outward -= np.median(outward, axis=0)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True) + 1e-30
    along, standing = patch.directions[:, :, 2], patch.standing(up)
    longest = np.ptp(np.quantile(patch.xyz, [0.01, 0.99], axis=0), axis=0).max()
    return float(
        2.6 * np.log1p(floor_strength)
        + 10 * standing.mean()  # Trunks, posts and shoots stand upright,
        + 6.5 * standing[foot].mean()  # above all at the foot.
        + 2.8 * standing[head].mean()
        + 20 * (patch.woodiness * (along @ up) * (along * outward).sum(axis=1)).mean()  # Limbs rise as they spread.
        + 0.7 * np.log(min(head.mean() / 0.15, 1))  # A crown is fuller than a trunk.
        + 2.2 * np.log(max((high - low) / longest, 0.37))
    )


def _cameras_up(box: Floats) -> Up | None:
    """If z is the depth of a view from the origin: -y where it looks along z, as OpenCV has it, and else y."""
    size, (near, far) = box[1] - box[0], np.sort(np.abs(box[:, 2]))
    in_front = box[:, 2].prod() > 0 and 0.2 * size.max() < near < far < 3 * size.max()
    is_depth = size[2] < min(0.7 * size[1], 1.5 * size[0]) and abs(box[:, 0].mean()) < 0.6 * near
    return (Up.MINUS_Y if box[0, 2] > 0 else Up.Y) if in_front and is_depth else None


def _lies_as_if(usual: Up, box: Floats, scores: dict[Up, float]) -> bool:
    """For what looks much the same any way up, as a wall of leaves does: whether it lies as if the usual way were up.

    Then that is not the depth of the view, and the origin is on the ground below, or is a camera that looks level.
    """
    size = box[1] - box[0]
    tall = {up: size @ np.abs(axis) for up, axis in AXES.items() if usual == Up.Z or not axis[2]}
    upright = [up for up in tall if tall[up] > 1.25 * size.min() or size.max() < 2 * size.min()]
    over_origin = [up for up in upright if (box @ AXES[up]).min() > -0.03 * tall[up]]
    lead = scores[usual] - max(score for up, score in scores.items() if up != usual)
    if lead >= USUAL_LEAD:
        return lead >= 2 * USUAL_LEAD or all(AXES[up] @ AXES[usual] >= 0 for up in over_origin)
    if usual in over_origin:
        rivals = [up for up in over_origin if tall[up] > size.min() and scores[up] > scores[usual] + USUAL_LEAD / 2]
        return lead > -USUAL_LAG and not rivals
    return lead > (0 if usual == Up.Z else USUAL_LEAD / 2) and usual in upright and not over_origin
