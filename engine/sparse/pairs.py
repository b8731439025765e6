"""Neighbour pairs in the order that the numba kernel wants them, found by merging sorted keys."""

from typing import NamedTuple

import numpy as np
from numba import njit

from engine.arrays import Ints

BLOCK = 512  # outputs whose rows stay in cache while every offset passes over them
ROWS = 6  # pairs that share one load of the weights
LOOK_AHEAD = 4  # keys that a cursor compares at once, with no branch for the CPU to mispredict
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
    room = len(steps) * (min(len(source_keys), len(target_keys)) + ROWS * blocks) + 1  # for a full grid
    pairs = Pairs(np.empty(room, np.int32), np.empty(room, np.int16), np.zeros(blocks * len(steps) + 1, np.int64))
    # An offset just above the last in z starts from where that one ended, and needs no cursor of its own.
    rise = np.diff(steps, prepend=steps[0])
    rise[(rise < 0) | (rise > 1023)] = 0
    _merge(
        np.append(source_keys, [PAST_THE_END] * (LOOK_AHEAD + 1)), target_keys, steps, rise, steps[rise == 0], *pairs
    )
    for rows in (pairs.source, pairs.target):
        rows.resize(pairs.starts[-1], refcheck=False)  # In place, so that the rest is given back.
    return pairs


@njit(cache=True, nogil=True)
def _merge(
    source_keys: Ints, target_keys: Ints, steps: Ints, rise: Ints, leads: Ints, source: Ints, target: Ints, starts: Ints
) -> None:
    cursors, places = np.zeros(len(leads), np.uint64), np.empty((len(leads), BLOCK), np.uint32)
    one, used = np.uint64(1), np.uint64(0)  # Unsigned indices spare numba's check for negative ones.
    for block in range((len(starts) - 1) // len(steps)):
        keys, lead = target_keys[block * BLOCK : (block + 1) * BLOCK], -1
        for i in range(len(keys)):
            for each in range(len(leads)):  # The cursors do not wait for each other.
                cursors[each] = places[each, i] = _advanced(source_keys, cursors[each], keys[i] + leads[each])
        for k in range(len(steps)):
            lead += rise[k] == 0
            place, step, leaps = places[lead], steps[k], rise[k] > 1
            for i in range(len(keys)):
                j, wanted = np.uint64(place[i]), keys[i] + step
                if leaps:
                    j += np.uint64(source_keys[j] < wanted) + np.uint64(source_keys[j + one] < wanted)
                    while source_keys[j] < wanted:
                        j += one
                found = np.uint64(source_keys[j] == wanted)
                source[used], target[used], place[i] = j, i, j + found
                used += found
            while used % np.uint64(ROWS):
                source[used], target[used] = 0, BLOCK
                used += one
            starts[block * len(steps) + k + 1] = used


@njit(inline="always")
def _advanced(keys: Ints, cursor: np.uint64, wanted: int) -> np.uint64:
    """The first place from the cursor on whose key is not below the wanted one."""
    while keys[cursor + np.uint64(LOOK_AHEAD)] < wanted:
        cursor += np.uint64(LOOK_AHEAD)
    passed = np.uint64(0)
    for ahead in range(LOOK_AHEAD):
        passed += np.uint64(keys[cursor + np.uint64(ahead)] < wanted)
    return cursor + passed
