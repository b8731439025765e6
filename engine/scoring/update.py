"""The running score, y ← α·y + (1 − α)·f(D), after equation 11 of the Trim-SegTransformer paper."""

import math

import numpy as np

from engine.arrays import Floats
from engine.scoring.inputs import Thresholds

WEIGHTS = np.array([0.5, 0.25, 0.25])  # light, angle, microclimate
OVER_PRUNED_CAP = 0.25


def daily_value(g: Floats, q: Floats, r_t: Floats, r_h: Floats, limits: Thresholds) -> Floats:
    """f(D): the weighted mean of the known parts, each of which is 0.5 at its threshold.

    At the default thresholds, s_L = 2g, s_A = 2.5q − 1.5 and s_M = 1 − max(R_T / 4, R_H / 10).
    """
    s_light = 0.5 * g / limits.light_gain
    s_angle = 0.5 + 2.5 * (q - limits.good_limb_share)
    s_microclimate = 1 - 0.5 * np.maximum(r_t / limits.temperature_range_c, r_h / limits.humidity_range_points)
    parts = np.column_stack([s_light, s_angle, s_microclimate]).clip(0, 1)
    known = ~np.isnan(parts)
    weight = known @ WEIGHTS
    return np.where(known, parts, 0) @ WEIGHTS / np.where(weight > 0, weight, np.nan)


def running_score(f: Floats, start: float = math.nan) -> tuple[Floats, Floats]:
    """α and y for each day. A day whose f is NaN changes nothing, and has no α.

    α_n = 0.6 + 0.3·exp(−n / 10), where n counts the earlier valid days. With no start, the first f is taken whole.
    """
    alphas, scores, y, n = [], [], start, 0
    for value in f.tolist():
        alpha = math.nan
        if not math.isnan(value):
            if math.isnan(y):
                y = value
            else:
                alpha = 0.6 + 0.3 * math.exp(-n / 10)
                y = alpha * y + (1 - alpha) * value
            n += 1
        alphas.append(alpha)
        scores.append(y)
    return np.array(alphas), np.array(scores)
