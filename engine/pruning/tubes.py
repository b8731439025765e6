"""Fit a tube to a trunk."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from engine.arrays import Bools, Floats, Ints, group_means, unit
from engine.orchard.spheres import fit_spheres
from engine.orchard.trunks import CALLIPER_HEIGHT_M
from engine.pruning.limbs import Limb
from engine.pruning.lines import across, distances_m, resampled, smoothed

STEP_M = 0.05
ROUNDS, TRIALS = 3, 40
ON_BARK_M = 0.004
SWELLING = 0.3  # of the noise, by which simulated trunks seem wider than they are
BLURRED = 0.3  # noise, as a share of the radius
MOST_POINTS = 6000  # fit a tube as well as more would
GAUGE_M = (-0.1, 0.45)  # the stretch, from the calliper's place, over which a trunk's diameter is judged
LOWEST_HEAD_M, BEND_DEG = 0.25, 17
HEAD = 3.0  # trunk radii


@dataclass(frozen=True, eq=False)
class Tube:
    line_m: Floats  # (S, 3)
    radius_m: Floats  # (S,)
    noise_m: float  # of the points about the bark
    round_share: float = 1.0  # 1 if seen from all sides, and about 0.4 from one
    head_m: float = 0.0  # round its top, within which a vase's scaffolds run together

    def outside_m(self, xyz_m: Floats, reach_m: float = np.inf) -> Floats:
        """How far each point is outside the bark; infinite if further than `reach_m` from the centre line."""
        fine_m = resampled(self.line_m, 0.01)
        radius_m = np.interp(distances_m(fine_m), distances_m(self.line_m), self.radius_m)
        distance_m, near = KDTree(fine_m).query(xyz_m, distance_upper_bound=reach_m)
        outside_m = distance_m - np.append(radius_m, 0)[near]
        if self.head_m:
            return np.minimum(outside_m, np.linalg.norm(xyz_m - self.line_m[-1], axis=1) - self.head_m)
        return outside_m


def fit_tube(way_m: Floats, points_m: Floats, on_trunk: Bools, widest_m: float) -> Tube:
    """Circles along a way over the bark, fitted first to the trunk's points within `widest_m` of it."""
    line_m = smoothed(resampled(way_m, STEP_M), 4)
    boxed = ((points_m > line_m.min(axis=0) - widest_m) & (points_m < line_m.max(axis=0) + widest_m)).all(axis=1)
    points_m, on_trunk = points_m[boxed], on_trunk[boxed]
    distance_m, station = KDTree(line_m).query(points_m, distance_upper_bound=widest_m)
    near = np.isfinite(distance_m)
    near &= np.cumsum(near) % (on_trunk[near].sum() // MOST_POINTS + 1) == 0
    # The way is on the bark, so the far side of the trunk is under twice as far from it as the usual point.
    low = near & on_trunk & (station * STEP_M < 1)
    reach_m = 2 * np.median(distance_m[low]) if low.any() else 0
    points_m, used = points_m[near], ((on_trunk & (distance_m < reach_m)) | (distance_m < 0.035))[near]
    tube = Tube(line_m, np.full(len(line_m), 0.01), 0.003)
    for done in range(1, ROUNDS + 1):
        if used.sum() < 10:
            break
        tube = _refitted(tube.line_m, points_m[used], last=done == ROUNDS)
        used = tube.outside_m(points_m, widest_m) < 0.006 + 2 * tube.noise_m + 0.2 * np.median(tube.radius_m)
    return tube


def below_head(tube: Tube) -> Tube:
    """A vase's trunk ends where its line first bends away or thins, into one of the scaffolds."""
    least = round(LOWEST_HEAD_M / STEP_M) + 1
    heading, step = unit(tube.line_m[1:] - tube.line_m[0]), unit(np.diff(tube.line_m, axis=0))
    bent = (heading * step).sum(axis=1) < np.cos(np.radians(BEND_DEG))
    thinned = tube.radius_m[1:] < 0.75 * np.median(tube.radius_m[: 2 * least])
    stop = least + int(np.append((bent | thinned)[least:], True).argmax()) + 1
    head_m = HEAD * float(np.median(tube.radius_m[:stop]))
    return replace(tube, line_m=tube.line_m[:stop], radius_m=tube.radius_m[:stop], head_m=head_m)


def _refitted(line_m: Floats, points_m: Floats, *, last: bool) -> Tube:
    axes = across(unit(np.gradient(smoothed(line_m, 2), axis=0)))
    seen, station = np.unique(KDTree(line_m).query(points_m)[1], return_inverse=True)
    flat_m = np.einsum("nc,nkc->nk", points_m - line_m[seen][station], axes[seen][station])
    bark = _on_best_circle(flat_m, station) if last else slice(None)
    centre_m, radius_m = fit_circles(flat_m[bark], station[bark])
    error_m = np.linalg.norm(flat_m - centre_m[station], axis=1) - radius_m[station]
    noise_m = 1.48 * float(np.median(np.abs(error_m)))
    round_share = 1 - float(np.median(np.linalg.norm(group_means(unit(flat_m - centre_m[station]), station), axis=1)))
    if last and noise_m > BLURRED * np.median(radius_m):  # No bark shows, only an outline, where points spread r / √3.
        radius_m = np.sqrt(3 * group_means((flat_m - group_means(flat_m, station)[station]) ** 2, station).mean(axis=1))
    centre_m = line_m[seen] + np.einsum("sk,skc->sc", centre_m, axes[seen])
    stations = np.arange(len(line_m))
    shift_m = np.column_stack([np.interp(stations, seen, column) for column in (centre_m - line_m[seen]).T])
    shift_m = ndimage.median_filter(shift_m, (3, 1), mode="mirror")
    radius_m = ndimage.median_filter(np.interp(stations, seen, radius_m), 7, mode="mirror")
    return Tube(smoothed(line_m + shift_m), np.maximum(radius_m, 0.002), noise_m, round_share)


def _on_best_circle(flat_m: Floats, station: Ints) -> Bools:
    """The points near the circle that most of their station's lie on, so that a stake which touches is left out."""
    counts, order = np.bincount(station), np.argsort(station, kind="stable")
    starts = np.cumsum(counts) - counts
    picks = np.random.default_rng(0).random((len(counts), TRIALS, 3)) * counts[:, None, None]
    triples_m = flat_m[order[starts[:, None, None] + picks.astype(int)]]
    powers_m2 = np.square(triples_m).sum(axis=3, keepdims=True)
    chords_m = 2 * (triples_m[:, :, 1:] - triples_m[:, :, :1]) + 1e-9 * np.eye(2)
    centres_m = np.linalg.solve(chords_m, powers_m2[:, :, 1:] - powers_m2[:, :, :1])[..., 0]
    radii_m = np.linalg.norm(triples_m[:, :, 0] - centres_m, axis=2)
    error_m = np.linalg.norm(flat_m[:, None] - centres_m[station], axis=2) - radii_m[station]
    # Nothing is seen inside a trunk, so points there count against a circle.
    support = np.exp(-((error_m / ON_BARK_M) ** 2)) - (error_m < -2.5 * ON_BARK_M)
    best = np.add.reduceat(support[order], starts).argmax(axis=1)
    near = np.abs(error_m[np.arange(len(station)), best[station]]) < 2.5 * ON_BARK_M
    return near | (np.bincount(station, near) < np.maximum(0.4 * counts, 8))[station]


def fit_circles(flat_m: Floats, group: Ints) -> tuple[Floats, Floats]:
    """A circle for each group of (N, 2) points. One that runs off, as on a flat patch, gives way to their spread."""
    middle_m = group_means(flat_m, group)
    spread_m = group_means(np.linalg.norm(flat_m - middle_m[group], axis=1)[:, None], group)[:, 0]
    centre_m, radius_m = fit_spheres(flat_m, group, middle_m)
    sound = (radius_m < 2 * spread_m) & (np.bincount(group) >= 6)
    return np.where(sound[:, None], centre_m, middle_m), np.where(sound, radius_m, spread_m)


def as_limb(tube: Tube, soil_m: float) -> Limb:
    """The trunk, from the soil up, with its diameter at calliper height."""
    line_m, radius_m = tube.line_m, np.maximum(tube.radius_m - SWELLING * min(tube.noise_m, ON_BARK_M), 0.002)
    if line_m[0, 2] > soil_m + 0.02:  # Grass hides the foot.
        line_m, radius_m = np.vstack([[*line_m[0, :2], soil_m], line_m]), np.append(radius_m[0], radius_m)
    height_m = np.maximum.accumulate(line_m[:, 2] - line_m[0, 2]) + np.nan_to_num(line_m[0, 2] - soil_m)
    along_m = distances_m(line_m)
    along_m -= np.interp(CALLIPER_HEIGHT_M, height_m, along_m)
    # Judged mostly from above, less the taper, since a guard or the graft union may reach that high.
    near = (along_m > GAUGE_M[0]) & (along_m < GAUGE_M[1])
    above = along_m > 0
    taper = min(_median_slope(along_m[above], radius_m[above]), 0) if above.sum() > 8 else 0
    return Limb(
        line_m, radius_m, [], 2 * float(np.median((radius_m - taper * along_m)[near] if near.any() else radius_m))
    )


def _median_slope(x: Floats, y: Floats) -> float:
    """Theil and Sen's. Importing scipy.stats for it would add half a second to most commands."""
    run, rise = x[:, None] - x, y[:, None] - y
    return float(np.median(rise[run > 0] / run[run > 0]))
