"""A leafy central leader whose light becomes more even, with steady limbs and air."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from engine.names import System
from engine.scoring.cleaning import dense, hour_start_s, hourly_means, midnight_hour
from engine.scoring.inputs import Pruning, Series, hours_needed
from engine.scoring.score import score_pruning


class Orchard:
    day, longitude = date(2025, 7, 10), -120.3
    uneven, even = (0.10, 0.20, 0.40, 0.70), (0.20, 0.35, 0.50, 0.65)

    def readings(
        self, tau=(uneven, even), sky=(1000, 1000), limbs=((45, 50), (45, 50)), swing=(0.5, 1), day=day, days=(-7, 10)
    ):
        """Hourly rows. Each pair is before and after `day`, but swing is of temperature and humidity."""
        hours = midnight_hour(day) + np.arange(days[0] * 24, (days[1] + 1) * 24)
        after, sign = (hours >= midnight_hour(day) + 12).astype(int), (-1) ** (hours % 2)
        par = np.array(sky)[after]
        series = {
            ("sky", "reference", "par"): par,
            ("sky", "reference", "air_temperature"): 20,
            ("sky", "reference", "relative_humidity"): 60,
            ("air", "canopy", "air_temperature"): 20 + swing[0] * sign,
            ("air", "canopy", "relative_humidity"): 60 + swing[1] * sign,
            **{(f"light {n}", "canopy", "par"): par * x for n, x in enumerate(np.array(tau)[after].T, 1)},
            **{(f"limb {n}", "limb", "branch_angle"): x for n, x in enumerate(np.array(limbs)[after].T, 1)},
        }
        time_s = hour_start_s(hours, self.longitude) + 600
        return pd.concat(
            [
                pd.DataFrame({"sensor": sensor, "role": role, "quantity": quantity, "time_s": time_s, "value": value})
                for (sensor, role, quantity), value in series.items()
            ],
            ignore_index=True,
        )

    def start_s(self, number, day=day):
        return int(hour_start_s(midnight_hour(day) + number * 24, self.longitude))

    def pruning(self, **changes):
        usual = {"day": self.day, "system": System.CENTRAL_LEADER, "latitude": 47, "longitude": self.longitude}
        return Pruning(**usual | {"now_s": self.start_s(11)} | changes)

    def series(self, readings, pruning):
        sensors = []
        for (sensor, role, quantity), rows in readings.groupby(["sensor", "role", "quantity"], sort=False):
            hourly = hourly_means(rows.time_s, rows.value, quantity, pruning.longitude)
            sensors += [Series(sensor, role, quantity, x.start, dense(*hourly, x)) for x in hours_needed(pruning)]
        return sensors

    def score(self, readings, *arguments, **changes):
        pruning = self.pruning(**changes)
        return score_pruning(pruning, self.series(readings, pruning), *arguments)


@pytest.fixture(scope="session")
def tree():
    return Orchard()


@pytest.fixture(scope="session")
def never_pruned(real_data):
    """Three woodland plots as canopy sensors, with each of 105 days from 8 June as a pretend pruning."""
    wide = pd.read_csv(real_data / "loggers" / "never_pruned.csv", parse_dates=["time_utc"])
    rows = wide.melt(["time_utc", "plot"], var_name="quantity").rename(columns={"plot": "sensor"})
    rows = rows.assign(role="canopy", time_s=rows.time_utc.dt.as_unit("s").astype("int64"))
    days = pd.date_range("2018-06-08", periods=105).date
    prunings = [Pruning(day, System.CENTRAL_LEADER, 41.8, -88.0, rows.time_s.max() + 86_400) for day in days]
    return [(pruning, Orchard().series(rows, pruning)) for pruning in prunings]
