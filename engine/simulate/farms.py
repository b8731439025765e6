"""Farms whose trees answer to what is cut from them, with crews that err and sensors that score the result."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.random import Generator

from engine.arrays import Bools
from engine.scoring.cleaning import midnight_hour
from engine.scoring.inputs import BASELINE_DAYS, GOOD_ANGLES_DEG, LAST_DAY, Pruning, Series
from engine.scoring.score import History, score_pruning
from engine.simulate.canopy_sensors import Kit, sense_sky, sense_tree
from engine.simulate.foliage import Work, prune_crown
from engine.simulate.weather import Weather, simulate_weather
from engine.trim.scheme.reading import Reading

DAY_ZERO, LATITUDE = date(2025, 5, 20), 47.0
FIRST_DAY, DAYS = DAY_ZERO - timedelta(BASELINE_DAYS), BASELINE_DAYS + 1 + LAST_DAY
KIT = Kit(lights=6, limbs=4, roughness=0.6)
TOO_LONG_M = 0.8  # No default rule looks at a limb's length.
AIMED_WOOD = 25  # %: cutting so much faulty wood, and no other, is a well-aimed pruning


@dataclass(frozen=True)
class Orchard:
    long_limb_harm: float  # the share of a pruning's effect that each long limb left standing undoes
    made: float = 0.85  # of the planned cuts
    strays: float = 0.08  # of the other limbs, which the crew cuts too

    def crew(self, rng: Generator, reading: Reading, planned: Bools) -> Bools:
        done = rng.random(len(planned)) < np.where(planned, self.made, self.strays)
        return done & ~(reading.limbs.borne @ done)

    def scored(self, rng: Generator, weather: Weather, reading: Reading, done: Bools) -> History:
        """The more faulty wood a pruning takes, the better aimed it is at the crown's dark parts."""
        wood, faulty = reading.limbs["wood"] * done, np.isin(reading.limbs.rows, list(reading.faulted))
        removed, aim = float(wood.sum()) / 100, min(float(wood[faulty].sum()) / AIMED_WOOD, 1)
        felt = (1 - self.long_limb_harm) ** int((too_long(reading) & ~done).sum())
        work = Work(3.4 * rng.lognormal(0, 0.1), min(removed, 0.6) * felt, 2 * aim * felt - 1, aim * felt)
        crown = prune_crown(rng, work, GOOD_ANGLES_DEG[reading.rules.system])
        since_cut = np.arange(DAYS * 24).reshape(DAYS, 24) / 24 - BASELINE_DAYS - 0.5
        channels = sense_tree(rng, weather, crown, KIT, since_cut, np.ones_like(since_cut)) | sense_sky(rng, weather)
        first_hour = midnight_hour(FIRST_DAY)
        now_s = (first_hour + DAYS * 24) * 3600
        pruning = Pruning(DAY_ZERO, reading.rules.system, LATITUDE, 0, now_s, removed_share=removed)
        return score_pruning(pruning, [Series(*key, first_hour, x.ravel()) for key, x in channels.items()])


def too_long(reading: Reading) -> Bools:
    return reading.limbs.flags[:, 0] & (reading.limbs["length"] > TOO_LONG_M)


def season_weather(rng: Generator) -> Weather:
    return simulate_weather(rng, FIRST_DAY, DAYS, LATITUDE)
