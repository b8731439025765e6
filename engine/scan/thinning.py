"""Thin a cloud to one point a cell, as mapping software does."""

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.sparse.keys import cell_keys


def cells_of(xyz_m: Floats, cell_m: float) -> tuple[Ints, Ints]:
    """Each point's cell, numbered from 0, and one point of each cell. Hashing is several times as fast as sorting."""
    cell, keys = pd.factorize(cell_keys(xyz_m, cell_m))
    a_point = np.empty(len(keys), np.intp)
    a_point[cell] = np.arange(len(cell))
    return cell, a_point
