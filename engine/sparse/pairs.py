"""Neighbour pairs in the order that the numba kernel wants them, found by merging sorted keys."""

from typing import NamedTuple

import numpy as np
from numba import njit

from engine.arrays import Ints

BLOCK = 512  # outputs whose rows stay in cache while every offset passes over them
ROWS = 6  # pairs that share one load of the weights
PAST_THE_END = np.iinfo(np.int64).max


class Pairs(NamedTuple):
    """Run `block * offsets + offset` is rows `starts[run]` to `starts[run + 1]`, a multiple of ROWS.

    Runs are padded with pairs from source 0 to the spare target BLOCK.
    """

    source: Ints  # (P,) int32
    target: Ints  # (P,) int16, counted from the start of the block
    starts: Ints  # (runs + 1,)


def find_pairs(source_keys: Ints, target_keys: Ints, steps: Ints) -> Pairs:
    blocks = -(-len(target_keys) // BLOCK)
    # Room for a full grid. Pages that are never written take no memory.
    room = len(steps) * (min(len(source_keys), len(target_keys)) + ROWS * blocks) + 1
    pairs = Pairs(np.empty(room, np.int32), np.empty(room, np.int16), np.zeros(blocks * len(steps) + 1, np.int64))
    _merge(np.append(source_keys, PAST_THE_END), target_keys, steps, *pairs)
    return pairs


@njit(cache=True, nogil=True)
def _merge(source_keys: Ints, target_keys: Ints, steps: Ints, source: Ints, target: Ints, starts: Ints) -> None:
    """Each offset keeps a cursor in the source keys, which only moves forward.

    An offset just above the last in z starts from where that one ended for the same target, and seldom
    has to move: this spares two thirds of the branches that the CPU cannot predict.
    """
    cursors, beyond = np.zeros(len(steps), np.uint64), np.empty(BLOCK, np.uint64)
    one = np.uint64(1)  # Unsigned indices spare numba's check for negative ones.
    used = np.uint64(0)
    for block in range((len(starts) - 1) // len(steps)):
        keys = target_keys[block * BLOCK : (block + 1) * BLOCK]
        for k in range(len(steps)):
            j, step = cursors[k], steps[k]
            follows = k > 0 and 0 < step - steps[k - 1] < 1024
            for i in range(len(keys)):
                wanted = keys[i] + step
                if follows:
                    j = beyond[i]
                while source_keys[j] < wanted:
                    j += one
                found = np.uint64(source_keys[j] == wanted)
                source[used], target[used], beyond[i] = j, i, j + found
                used += found
            while used % np.uint64(ROWS):
                source[used], target[used] = 0, BLOCK
                used += one
            cursors[k], starts[block * len(steps) + k + 1] = j, used
