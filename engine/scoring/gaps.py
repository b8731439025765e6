"""Statistics along the last axis that skip NaN. NumPy's own are slow on small arrays, and warn of empty rows."""

import numpy as np

from engine.arrays import Bools, Floats, Ints


def count(values: Floats) -> Ints:
    return (values == values).sum(-1)


def only(kept: Bools, values: Floats | float) -> Floats:
    return np.where(kept, values, np.nan)


def mean(values: Floats, least: int = 1) -> Floats:
    """NaN where there are fewer than `least` values."""
    present = values == values
    ones = np.ones(values.shape[-1])  # A product sums short rows several times faster than sum().
    number = present @ ones
    return (np.where(present, values, 0) @ ones) / only(number >= least, number)


def deviation(values: Floats, least: int = 2) -> Floats:
    """The sample standard deviation."""
    number = count(values)
    return np.sqrt(mean((values - mean(values)[..., None]) ** 2, least) * number / np.maximum(number - 1, 1))


def lowest(values: Floats) -> Floats:
    return np.fmin.reduce(values, -1, initial=np.nan)


def highest(values: Floats) -> Floats:
    return np.fmax.reduce(values, -1, initial=np.nan)


def quantiles(values: Floats, *shares: float) -> Floats:
    """Linearly interpolated, with one leading row for each share."""
    *shape, width = values.shape
    if not values.size:
        return np.full((len(shares), *shape), np.nan)
    ordered = np.sort(values, -1).ravel()  # NaN sorts last.
    place = np.multiply.outer(shares, np.maximum(count(values).ravel() - 1, 0))
    below = place.astype(np.intp)
    share, index = place - below, below + np.arange(0, values.size, width)
    low, high = ordered[index], ordered[index + (share > 0)]
    return (low + (high - low) * share).reshape(len(shares), *shape)


def median(values: Floats, least: int = 1) -> Floats:
    middle = quantiles(values, 0.5)[0]
    return middle if least == 1 else only(count(values) >= least, middle)


def rounded(values: Floats) -> Floats:
    """Figures are rounded before they meet a threshold, so that one exactly on it falls on the stated side."""
    return values.round(6)
