"""Prunings whose true effect is known, with the readings that follow them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
from numpy.random import Generator

from engine.arrays import Floats
from engine.names import System
from engine.scoring.cleaning import hour_start_s, midnight_hour
from engine.scoring.inputs import BASELINE_DAYS, GOOD_ANGLES_DEG, LAST_DAY, Pruning, Series
from engine.scoring.names import Quantity, Role
from engine.simulate.canopy_sensors import Channels, Kit, sense_sky, sense_tree
from engine.simulate.foliage import CLEAR_CASES, Case, Crown, prune_crown, random_work
from engine.simulate.weather import simulate_weather

DEMO_KIT = Kit()


@dataclass(frozen=True, eq=False)
class Season:
    pruning: Pruning
    sensors: list[Series]
    crown: Crown  # the hidden truth


def random_season(seed: int, days: int = LAST_DAY) -> Season:
    """Any climate, tree, crew and set of sensors, with their faults. A quarter of the prunings are dormant."""
    rng = np.random.default_rng([seed, 5])
    system, latitude, dormant = list(System)[rng.integers(len(System))], rng.uniform(34, 54), rng.random() < 0.25
    zero = date(2025, 5, 10) + timedelta(int(rng.integers(0, 20) if dormant else rng.integers(15, 100)))
    work, first_day = random_work(rng), zero - timedelta(BASELINE_DAYS)
    crown = prune_crown(rng, work, GOOD_ANGLES_DEG[system])
    lights = int(rng.choice([0, 2, 3, 4, 5, 6, 8, 12], p=[0.06, 0.03, 0.22, 0.26, 0.1, 0.22, 0.08, 0.03]))
    limbs, airs = int(rng.choice([0, 0, 2, 2, 2, 3, 4, 6])), int(rng.choice([0, 1, 1, 1, 2, 3]))
    kit = Kit(lights, limbs, airs, lights * (dormant and rng.random() < 0.6), rng.uniform(0.5, 1.4))

    # Last season's week, which stands before a dormant pruning, is simulated in the place of days −7 to −1.
    weather = simulate_weather(rng, first_day, BASELINE_DAYS + 1 + days, latitude, rng.uniform(-1, 1))
    since_cut = _days_since(first_day, len(weather.par), zero)
    leaf = np.exp(rng.normal(0.002, 0.003) * 40 * np.tanh(since_cut / 40))
    if dormant:
        leaf = np.exp(0.004 * np.where(since_cut < 0, since_cut + 12, 40 * np.tanh(since_cut / 40)))
        leaf *= np.where(since_cut < 0, rng.lognormal(0, 0.1), 1)
    sky = {key: x for key, x in sense_sky(rng, weather).items() if rng.random() < (0.8 if key[2] == "par" else 0.95)}
    channels = _with_faults(rng, sense_tree(rng, weather, crown, kit, since_cut, leaf) | sky)

    first_hour = midnight_hour(first_day)
    sensors = [Series(*key, first_hour, x.ravel()) for key, x in channels.items()]
    if dormant and (not kit.controls or rng.random() < 0.3):
        old = (x for x in sensors if x.quantity == Quantity.PAR)
        sensors += [replace(x, first_hour=first_hour - 353 * 24, means=x.means[: BASELINE_DAYS * 24]) for x in old]
    scanned_deg = crown.angle_deg + rng.normal(0, 4, crown.angle_deg.shape) if rng.random() < 0.15 else np.empty((2, 0))
    pruning = Pruning(
        day=date(2025, 2, 15) if dormant else zero,
        system=system,
        latitude=latitude,
        longitude=0,
        now_s=(first_hour + weather.par.size) * 3600,
        leaf_out=zero if dormant else None,
        removed_share=work.removed_share * rng.lognormal(0, 0.2) if rng.random() < 0.25 else None,
        scan_angles_deg=tuple(scanned_deg[1]),
        scan_angles_before_deg=tuple(scanned_deg[0]),
    )
    return Season(pruning, sensors, crown)


def season_readings(
    trees: Mapping[str, tuple[Case, date]],
    first_day: date,
    last_day: date,
    *,
    system: System,
    latitude: float,
    longitude: float,
    kit: Kit = DEMO_KIT,
    station: str = "station",
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hourly readings from trees in leaf, each with its case and pruning day, and from one station that they share.

    Returns:
        Readings (time [UTC], sensor, quantity, value), and sensors (sensor, tree, role). The station has no tree.
    """
    rng, days = np.random.default_rng([seed, 6]), (last_day - first_day).days + 1
    weather = simulate_weather(rng, first_day, days, latitude, cloudiness=-0.3)
    channels: list[tuple[str, str | None, Role, Quantity, Floats]]
    channels = [(station, None, *key[1:], x) for key, x in sense_sky(rng, weather).items()]
    leaf = np.exp(0.05 * np.tanh(_days_since(first_day, days, first_day) / 40))
    for tree, (case, day) in trees.items():
        crown = prune_crown(rng, CLEAR_CASES[case], GOOD_ANGLES_DEG[system])
        sensed = sense_tree(rng, weather, crown, kit, _days_since(first_day, days, day), leaf)
        channels += [(f"{tree} {name}", tree, role, quantity, x) for (name, role, quantity), x in sensed.items()]
    table = pd.DataFrame([x[:4] for x in channels], columns=["sensor", "tree", "role", "quantity"]).astype("str")
    times = pd.to_datetime(hour_start_s(midnight_hour(first_day) + np.arange(days * 24), longitude), unit="s", utc=True)
    readings = table[["sensor", "quantity"]].take(np.arange(len(table)).repeat(len(times))).reset_index(drop=True)
    readings.insert(0, "time", times.ceil("h").take(np.tile(np.arange(len(times)), len(table))))
    readings["value"] = np.concatenate([x[4].ravel() for x in channels]).round(2)
    return readings, table[["sensor", "tree", "role"]].drop_duplicates(ignore_index=True)


def _days_since(first_day: date, days: int, noon_of: date) -> Floats:
    return np.arange(days * 24).reshape(days, 24) / 24 - (noon_of - first_day).days - 0.5


def _with_faults(rng: Generator, channels: Channels) -> Channels:
    """Lost messages, outages, late starts and deaths, each of which takes all of a sensor's quantities."""
    (days, _), lost = next(iter(channels.values()), np.empty((0, 0))).shape, {}
    hour, loss = np.arange(days * 24), rng.uniform(0, 0.35) ** 2
    for name, role, _ in channels:
        outage, death = rng.uniform(0, len(hour)), rng.exponential(24 * (900 if role == Role.REFERENCE else 300))
        start = rng.uniform(0, 24 * 9) * (rng.random() < 0.04)
        absent = (hour < start) | (hour > death) | ((hour > outage) & (hour < outage + rng.exponential(30)))
        lost[name] = (absent | (rng.random(len(hour)) < loss)).reshape(days, 24)
    return {key: np.where(lost[key[0]], np.nan, x) for key, x in channels.items()}
