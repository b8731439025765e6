"""Place a scan from the name of its row and of its first tree."""

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.orchard.identity import SURE, grow
from engine.orchard.numbering import count_places, row_label
from engine.orchard.poses import apply, bearing_rad, turn
from engine.orchard.rows import Rows
from scheduler.details import Start
from scheduler.orchard.naming import tidy_name
from scheduler.scans.locating import STRIP_M, Locator
from scheduler.scans.worlds import Placement, World


def first_line(rows: Rows, reverse: bool = False) -> Ints:
    """The row that holds the scan's own first tree, from that tree's end."""
    line = rows.lines[rows.row[0]]
    return line[:: -1 if (line[0] > line[-1]) != reverse else 1]


def numbers(locator: Locator, start: Start) -> pd.DataFrame:
    """Row and position for the trees of that row, indexed by their order in the scan."""
    rows = locator.found.rows
    line = first_line(rows, start.reverse)
    positions = start.first_tree + count_places(rows.plan_m[line, 0], rows.spacing_m)
    return pd.DataFrame({"row": row_label(start.row), "position": positions}, line)


def by_name(locator: Locator, start: Start) -> Placement | None:
    """None if the known trees do not show where that row lies."""
    row, worlds = row_label(tidy_name(start.row, "row")), locator.worlds
    holding = [world for world in worlds if (world.trees.row == row).any()]
    earth_pose = locator.capture.earth_pose
    for world in holding or worlds * (earth_pose is None):
        if (spot := _spot(world, row, start.first_tree)) is None:
            continue
        place_m, onward, xy_m, guesses = *spot, locator.found.xy_m, {}
        for reverse in (start.reverse, not start.reverse):
            line = first_line(locator.found.rows, reverse)
            guess = turn(bearing_rad(onward) - bearing_rad(xy_m[line[-1]] - xy_m[line[0]]), xy_m[line[0]], place_m)
            # People often cannot tell which end of a cloud is which, so GPS or the trees' own look may overrule them.
            if earth_pose is not None and not world.floating:
                score = float(guess[0, :2] @ world.in_metres(np.array(earth_pose))[0, :2])
            else:
                score = max(grow(world.judge, guess, line[0]).score, -SURE) + 2 * SURE * (reverse == start.reverse)
            guesses[score] = guess
        guess = guesses[max(guesses)]
        if holding or not world.judge.known.rows.crowd(apply(guess, xy_m)).any():
            return locator.at(guess @ world.to_degrees, world.floating)
    return None


def _spot(world: World, row: str, position: int) -> tuple[Floats, Floats] | None:
    """Where that tree stands or would stand, and the way in which positions rise there."""
    known, rows = world.trees.reset_index(), world.judge.known.rows
    known = known[known.row.notna() & known.position.notna()]
    beside_m: Floats = np.zeros(2)
    if row not in set(known.row):
        others = (
            sorted({int(name) for name in known.row if name.isdecimal()}, key=lambda n: abs(n - int(row)))
            if row.isdecimal()
            else []
        )
        if len(others) < (1 if world.floating else 2):  # One row on the Earth does not say on which side the next is.
            return None
        across_m = [rows.plan_m[known.index[known.row == str(other)], 1].mean() for other in others[:2]]
        alley_m = (across_m[1] - across_m[0]) / (others[1] - others[0]) if len(others) > 1 else STRIP_M
        beside_m, row = (int(row) - others[0]) * alley_m * rows.axes[:, 1], str(others[0])
    line = known[known.row == row].sort_values("position")
    positions, xy_m = line.position.to_numpy(int), rows.xy_m[line.index]
    span = positions[-1] - positions[0]
    step_m = (xy_m[-1] - xy_m[0]) / span if span else rows.spacing_m * rows.axes[:, 0]
    nearest = np.abs(positions - position).argmin()
    return xy_m[nearest] + (position - positions[nearest]) * step_m + beside_m, step_m
