"""The height of the ground, wherever the scan shows it."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.arrays import Floats

CELL_M = 0.25
LEAST_SAMPLES = 8  # in a cell; fewer may be leaves taken for grass
REACH_M = 1.2


class Ground:
    def __init__(self, samples_m: Floats, cell_m: float = CELL_M, least_samples: int = LEAST_SAMPLES) -> None:
        """From (S, 3) points on the soil and in the grass."""
        samples = pd.DataFrame(samples_m, columns=["x", "y", "z"])
        cells = samples.groupby([samples.x // cell_m, samples.y // cell_m])
        filled = cells.size() >= least_samples
        self._cells = KDTree(cells[["x", "y"]].mean()[filled].to_numpy())
        self._soil_m = np.append(cells.z.quantile(0.15)[filled].to_numpy(), np.nan)

    def height_m(self, xy_m: Floats) -> Floats:
        """The soil's z under each of (N, 2) places; NaN where no ground was seen nearby."""
        near = self._cells.query(xy_m, k=7, distance_upper_bound=REACH_M)[1]
        soil_m = pd.DataFrame(self._soil_m[near])
        return soil_m.median(axis=1).where(soil_m.count(axis=1) >= 4).to_numpy(float)
