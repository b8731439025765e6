"""Hourly weather of a temperate fruit district, in solar time."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from engine.arrays import Floats

FULL_SUN_PAR = 2100


@dataclass(frozen=True, eq=False)
class Weather:
    """Each array is (days, 24)."""

    first_day: date
    sun_height: Floats  # the sine of its elevation, 0 at night
    par: Floats  # µmol/m²/s
    beam_share: Floats  # The rest is diffuse.
    temp_c: Floats
    humidity: Floats  # %
    wind_m_s: Floats


def wander(rng: Generator, shape: tuple[int, ...], memory: float) -> Floats:
    """Unit normal noise in which each value along the last axis keeps this share of the one before."""
    shocks = rng.standard_normal(shape)
    shocks[..., 1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def saturation_kpa(temp_c: Floats) -> Floats:
    """Vapour pressure of saturated air (Tetens)."""
    return 0.6108 * np.exp(17.27 * temp_c / (temp_c + 237.3))


def simulate_weather(rng: Generator, first_day: date, days: int, latitude: float, cloudiness: float = 0) -> Weather:
    """`cloudiness` runs from about −1 (a desert) to 1 (a wet coast). Cloud, heat and wind come in spells."""
    year_angle = 2 * np.pi * (first_day.timetuple().tm_yday + np.arange(days)[:, None] - 172) / 365
    declination, north = np.radians(23.44) * np.cos(year_angle), np.radians(latitude)
    hour_angle = np.radians(15 * (np.arange(24) - 11.5))
    height = np.sin(north) * np.sin(declination) + np.cos(north) * np.cos(declination) * np.cos(hour_angle)
    height = np.maximum(height, 0)
    dull, warm, windy = wander(rng, (3, days), 0.55)[..., None]
    passing, eddies, gusts = wander(rng, (3, days * 24), 0.8).reshape(3, days, 24)
    cloud = 1 / (1 + np.exp(0.4 - 1.3 * cloudiness - 1.8 * dull - 0.9 * passing))
    par = FULL_SUN_PAR * height**1.15 * (1 - 0.88 * cloud**2)

    def smooth(daily: Floats) -> Floats:
        return np.interp(np.arange(days * 24), np.arange(days) * 24 + 12, daily[:, 0]).reshape(days, 24)

    mean_c = smooth(11 + 10 * np.sign(latitude) * np.cos(year_angle - 0.45) + 2.5 * warm - dull)
    swing_c = smooth(7.5 - 5 * cloud.mean(1, keepdims=True))
    temp_c = mean_c + swing_c * np.cos(hour_angle - 0.7) + 0.5 * eddies
    dew_point_c = mean_c - swing_c - 1.5 + 2 * cloudiness
    humidity = np.minimum(100 * saturation_kpa(dew_point_c) / saturation_kpa(temp_c), 100)
    wind_m_s = (1.2 + 1.3 * height) * np.exp(0.4 * windy + 0.3 * gusts)
    return Weather(first_day, height, par, 0.85 * (1 - cloud) ** 1.3, temp_c, humidity, wind_m_s)
