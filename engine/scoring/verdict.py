"""The three criteria side by side, and the verdict that they give."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools
from engine.scoring.angle import Angle, judge_angle
from engine.scoring.grid import Grid
from engine.scoring.inputs import VERDICT_DAY, Pruning, Thresholds
from engine.scoring.light import Light, judge_light
from engine.scoring.microclimate import Microclimate, judge_microclimate
from engine.scoring.names import Verdict

CRITERIA = "light", "angle", "microclimate"


@dataclass(frozen=True, eq=False)
class Evidence:
    """Window 0 is the days before the pruning, and window d ends on day d."""

    light: Light
    angle: Angle
    air: Microclimate
    passes: Bools  # (criteria, windows)
    fails: Bools
    too_open: Bools  # (windows,)
    removed_too_much: bool


def gather_evidence(grid: Grid, pruning: Pruning, limits: Thresholds) -> Evidence:
    light, angle, air = judge_light(grid), judge_angle(grid, pruning, limits), judge_microclimate(grid)
    passes = np.stack([light.passes(limits), angle.passes(limits), air.passes(limits)])
    fails = ~np.isnan([light.g, angle.q, air.r_t]) & ~passes
    removed_too_much = round(pruning.removed_share or 0, 6) > round(limits.most_removed_share, 6)
    return Evidence(light, angle, air, passes, fails, light.too_open(limits), removed_too_much)


def rests_on_air(evidence: Evidence) -> bool:
    """The only change that day 10 shows is in the microclimate, whose swings can cross their limits by chance."""
    light, angle, air = evidence.passes[:, VERDICT_DAY] & [True, *evidence.fails[1:, 0]]
    return bool(air and not (light or angle))


def verdict(evidence: Evidence, day: int, *, waiting: bool) -> Verdict:
    """As it stands once `day` is finished. The first match wins, and day 10 settles it."""
    window = min(max(day, 0), VERDICT_DAY)
    if evidence.removed_too_much or evidence.too_open[window]:
        return Verdict.OVER_PRUNED
    if waiting:
        return Verdict.WAITING
    if window < VERDICT_DAY:
        return Verdict.NOT_ENOUGH_DATA
    passes, fails = evidence.passes[:, window], evidence.fails[:, window]
    if fails.sum() >= 2:
        return Verdict.NOT_EFFECTIVE
    if passes.sum() < 2:
        return Verdict.NOT_ENOUGH_DATA
    return Verdict.EFFECTIVE if passes[0] or (passes & evidence.fails[:, 0]).any() else Verdict.NO_CHANGE
