"""Farms whose trees answer to what is cut from them, with crews that err and sensors that score the result."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.random import Generator

from engine.arrays import Bools, Floats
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
TOO_LONG_M = 0.7
AIMED_WOOD = 25  # %: cutting so much faulty wood, and no other, is a well-aimed pruning


@dataclass(frozen=True)
class Orchard:
    long_limb_harm: float  # for its wood, where a limb that breaks a rule does 1; 0 if the rules are right
    made: float = 0.85  # of the planned cuts
    strays: float = 0.06  # of the other limbs, which the crew cuts too

    def harm(self, reading: Reading) -> Floats:
        """(C,) what each limb costs its tree. No default rule looks at a limb's length."""
        faulty = np.isin(reading.limbs.rows, list(reading.faulted))
        return reading.limbs["wood"] * (faulty + self.long_limb_harm * too_long(reading))

    def crew(self, rng: Generator, reading: Reading, planned: Bools) -> Bools:
        done = rng.random(len(planned)) < np.where(planned, self.made, self.strays)
        return done & ~(reading.limbs.borne @ done)

    def scored(self, rng: Generator, weather: Weather, reading: Reading, done: Bools) -> History:
        """The more of its harm a pruning takes, the better aimed it is at the crown's dark parts."""
        harm, removed = self.harm(reading), float(reading.limbs["wood"] @ done) / 100
        relief = min(float(harm @ done) / (AIMED_WOOD * (1 + self.long_limb_harm / 2)), 1)
        work = Work(3.4 * rng.lognormal(0, 0.1), min(removed, 0.6), 2.2 * relief - 1, relief)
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
