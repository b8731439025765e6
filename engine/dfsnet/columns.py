"""What is above and below each point. A leader has a stem under it, and a person has no crown overhead."""

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.sparse.keys import pack

CELLS_M = (0.05, 0.16)  # A column is three of these wide.
STOREY_M, LOWEST_M, STOREYS = 0.125, 0.15, 48
NEARBY = 6  # storeys
COLUMN_CUES = 6 * len(CELLS_M)


def column_cues(xyz_m: Floats, height_m: Floats) -> Floats:
    """(N, COLUMN_CUES), each near 1 in size. A column is a word, with a bit for each storey that holds a point."""
    storey = np.clip((height_m - LOWEST_M) / STOREY_M, 0, STOREYS).astype(np.int64)
    bit, few, cues = np.left_shift(height_m > LOWEST_M, storey), (1 << NEARBY) - 1, []
    for cell_m in CELLS_M:
        x, y = np.floor(xyz_m[:, :2] / cell_m).astype(np.int64).T
        cell, keys = pd.factorize(pack(x, y, 0 * x))
        own, finder = np.zeros(len(keys) + 1, np.int64), pd.Index(keys)
        np.bitwise_or.at(own, cell, bit)
        column = own[:-1].copy()
        for dx, dy in np.delete(np.mgrid[-1:2, -1:2].reshape(2, -1).T, 4, axis=0):
            column |= own[finder.get_indexer(keys + pack(dx, dy, 0) - pack(0, 0, 0))]
        column = column[cell]
        above, below = column >> storey + 1, column & (1 << storey) - 1
        cues += [
            np.bitwise_count(above & few) / 2 - 1,
            np.bitwise_count(below << NEARBY >> storey) / 2 - 1,
            np.sqrt(np.bitwise_count(above), dtype=np.float32) - 1.5,
            3 * np.bitwise_count(below) / (storey + 1) - 1,
            np.sqrt(np.frexp(above)[1]) / 2 - 1,  # how far it is to the top
            np.bitwise_count(column & 15) / 1.5 - 1,  # a stem, or a skirt
        ]
    return np.ascontiguousarray(np.array(cues, np.float32).T)


def stem_share(xyz_m: Floats, height_m: Floats) -> Floats:
    """From 0 for a point on a wire to 1 for one whose narrow column is filled from the grass to the knee."""
    storeys = (column_cues(xyz_m, height_m)[:, 5] + 1) * 1.5
    return np.maximum(storeys - 1, 0) / 3
