"""Fewer bands: the means over ranges of wavelength, the most telling bands, PCA or PLS."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from engine.arrays import Bools, Floats, Ints
from engine.errors import PomariumError
from engine.names import Reduction
from engine.trim.cubes.read import Cube
from engine.trim.cubes.reflectance import Reflectance
from engine.trim.picture import BANDS_NM

SAMPLE_VALUES = 4_000_000  # that a reduction is fitted to
MOST_VALUES = 120_000_000  # in a result, which is held in memory
NEAR_NM = 40  # A range with no band of its own makes do with one this near.


@dataclass(frozen=True, eq=False)
class Projection:
    """K new bands from B old ones."""

    weights: Floats  # (B, K)
    centre: Floats | None = None  # (B,), for components; the others are means of bands
    wavelengths_nm: Floats | None = None  # (K,)

    def apply(self, source: Reflectance) -> Floats:
        """(lines, samples, K). An unknown value is left out of a mean, and is taken as usual in a component."""
        lines, samples, _ = source.cube.shape
        if lines * samples * self.weights.shape[1] > MOST_VALUES:
            raise PomariumError(f"{source.cube.path}: keep at most {MOST_VALUES // (lines * samples)} of its bands.")
        used = np.flatnonzero(self.weights.any(axis=1))
        weights, result = self.weights[used].astype(np.float32), np.empty((lines, samples, self.weights.shape[1]), "f4")
        for strip in source.cube.strips():
            values = source.values(strip)[..., used].reshape(-1, len(used))
            known = np.isfinite(values)
            if self.centre is None:
                share = known.astype(np.float32) @ weights
                mixed = np.where(known, values, 0) @ weights / np.where(share > 0, share, np.nan)
            else:
                mixed = np.where(known, values - self.centre[used].astype(np.float32), 0) @ weights
                mixed[~known.any(axis=1)] = np.nan
            result[strip] = mixed.reshape(-1, samples, weights.shape[1])
        return result


def band_means(cube: Cube, ranges_nm: list[tuple[float, float]]) -> Projection | None:
    """None if the cube does not reach one of the ranges. Bad bands are never used."""
    if (nm := cube.wavelengths_nm) is None:
        return None
    low, high = np.transpose(ranges_nm)
    outside_nm = np.where(cube.good[:, None], np.maximum(np.maximum(low - nm[:, None], nm[:, None] - high), 0), np.inf)
    if outside_nm.min(axis=0).max() > NEAR_NM:
        return None
    nearest = outside_nm == outside_nm.min(axis=0)
    weights = nearest / nearest.sum(axis=0)
    return Projection(weights, None, nm @ weights)


def fit_reduction(source: Reflectance, method: Reduction, count: int, wood: Bools | None = None) -> Projection:
    """PLS finds the components that best tell the (lines, samples) `wood` from the rest."""
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.decomposition import PCA

    cube = source.cube
    spectra, pixel = _sample(source)
    bands = np.flatnonzero(
        cube.good & (np.isfinite(spectra).mean(axis=0) > 0.9 * np.isfinite(spectra).mean(axis=0).max())
    )
    whole = np.isfinite(spectra[:, bands]).mean(axis=1) > 0.5 if len(bands) else np.zeros(len(spectra), bool)
    if not count <= min(len(bands), whole.sum() - 1):
        raise PomariumError(f"{cube.path}: it has too few sound bands or pixels to give {count}. Keep fewer.")
    centre, weights = np.zeros(cube.shape[2]), np.zeros((cube.shape[2], count))
    centre[bands] = np.nanmean(spectra[whole][:, bands], axis=0)
    centred = np.nan_to_num(spectra[whole] - centre)[:, bands]
    if method == Reduction.BANDS:  # Each is the band that those before it explain least.
        chosen = np.sort(bands[qr(centred, mode="r", pivoting=True)[1][:count]])
        weights[chosen, np.arange(count)] = 1
        return Projection(weights, None, None if cube.wavelengths_nm is None else cube.wavelengths_nm[chosen])
    if method == Reduction.PCA:
        with np.errstate(invalid="ignore"):  # A blank cube has no variance to share out.
            weights[bands] = PCA(count, random_state=0).fit(centred).components_.T
    elif wood is None or wood.shape != cube.shape[:2] or len(np.unique(wood.ravel()[pixel[whole]])) < 2:
        raise PomariumError(f"{cube.path}: PLS needs a mask of the cube's size, with both wood and background in it.")
    else:
        weights[bands] = PLSRegression(count, scale=False).fit(centred, wood.ravel()[pixel[whole]]).x_rotations_
    return Projection(weights, centre)


def _sample(source: Reflectance) -> tuple[Floats, Ints]:
    lines, samples, bands = source.cube.shape
    count = min(lines * samples, SAMPLE_VALUES // bands)
    pixel = np.sort(np.random.default_rng(0).choice(lines * samples, count, replace=False))
    line, sample = np.divmod(pixel, samples)
    parts = ((strip, (line >= strip.start) & (line < strip.stop)) for strip in source.cube.strips())
    return np.vstack([source.values(strip)[line[own] - strip.start, sample[own]] for strip, own in parts]), pixel


def camera_bands(source: Reflectance) -> Floats:
    """(lines, samples, 3 or 4) red, green, blue and near infrared. A cube that lacks them is shown in grey, by PCA."""
    if colour := band_means(source.cube, list(BANDS_NM)) or band_means(source.cube, list(BANDS_NM[:3])):
        bands = colour.apply(source)
        if not source.calibrated:  # With no reference, the brightest things in view are taken as white.
            bands /= np.maximum(np.quantile(np.nan_to_num(bands[::2, ::2]), 0.99, axis=(0, 1)), 1e-9)
        return bands
    first = fit_reduction(source, Reduction.PCA, 1).apply(source)
    return np.repeat(first - np.nanquantile(first, 0.005), 3, axis=2)
