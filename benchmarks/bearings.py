"""How often units and the up axis are judged right, refused or judged wrong.

    python -m benchmarks.bearings runs/scans [--real FOLDER] [--every N]

Each labelled scan is cut into the kinds of view below, and each view is saved in every unit and every way up.
"""

import time
from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from engine.arrays import Floats
from engine.names import METRES, Part, Units, Up
from engine.scan.bearings.judge import LEAST_POINTS, take_bearings
from engine.scan.bearings.patch import sample_rows
from engine.scan.formats import read_raw
from engine.scan.framing import upright_turn
from engine.sparse.keys import first_in_each_cell

Case = tuple[str, Floats]


def simulated_views(path: Path, seed: int) -> Iterator[Case]:
    """The whole row, and one other kind of view in turn."""
    raw, rng = read_raw(path, ("part", "tree_id")), np.random.default_rng(seed)
    xyz_m, part = raw.xyz.T, raw.fields["part"]
    heading = Rotation.from_euler("z", rng.uniform(0, 360), degrees=True)
    tilt = Rotation.from_rotvec([*rng.normal(0, 8, 2), 0], degrees=True)
    yield "row", heading.apply(xyz_m)
    match seed % 6:
        case 0:
            yield "row thinned to 5-25 cm", heading.apply(xyz_m[first_in_each_cell(xyz_m, rng.uniform(0.05, 0.25))])
        case 1:
            yield "tree on ground, tilted", tilt.apply(xyz_m[np.abs(xyz_m[:, 0]) < 1])
        case 2:
            yield "block", heading.apply(_block(rng, xyz_m, part == Part.GROUND))
        case 3:
            yield "tree, no ground, tilted", tilt.apply(xyz_m[raw.fields["tree_id"] == 1])
        case 4:
            yield "row, no ground", heading.apply(xyz_m[part > Part.GROUND])
        case 5:  # as a depth camera sees it, 1.5 m away
            view_m = xyz_m + np.array([-1, 1.5, 0])
            yield "canopy alone", view_m[(np.abs(view_m - [0, 1.5, 1.45]) < [1.1, 0.7, 0.85]).all(axis=1)]


def _block(rng: np.random.Generator, xyz_m: Floats, ground: np.ndarray) -> Floats:
    """Copies of a row, on rolling land."""
    plane = np.linalg.lstsq(np.column_stack([xyz_m[ground, :2], np.ones(ground.sum())]), xyz_m[ground, 2])[0]
    block_m = (xyz_m - np.outer(xyz_m[:, :2] @ plane[:2], [0, 0, 1]))[rng.integers(len(xyz_m), size=120_000)]
    steps_m = [0.9 * np.ptp(xyz_m[~ground, 0]), 3.6]
    block_m[:, :2] += rng.integers(rng.integers([4, 1], [25, 10]), size=(len(block_m), 2)) * steps_m
    x_m, y_m, _ = block_m.T
    block_m[:, 2] += rng.uniform(-0.15, 0.15) * x_m + 0.6 * np.sin(x_m / 12) + 0.4 * np.sin(y_m / 9)
    return block_m


def verdicts(kind: str, xyz_m: Floats) -> Iterator[tuple[str, str, str]]:
    """Every unit with z up, and every other way up in metres and millimetres by turns."""
    sample_m = xyz_m[sample_rows(len(xyz_m))]
    for units, up in [*product(Units, [Up.Z]), *zip([Units.M, Units.MM] * 3, list(Up)[1:], strict=False)]:
        found = take_bearings(sample_m @ upright_turn(up).T / METRES[units], None, None)
        verdict = "right" if (found.units or Units.M, found.up or Up.Z) == (units, up) else "wrong"
        yield kind, units if up == Up.Z else f"±{up[-1]} up", verdict if found.is_settled else "refused"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--real", type=Path, help="LAZ files in metres with z up, in its folders fruit and wood")
    parser.add_argument("--every", type=int, default=1)
    options, rows, began_s = parser.parse_args(), [], time.process_time()
    for seed, path in enumerate(sorted(options.scans.glob("*.laz"))[:: options.every]):
        views = [view for view in simulated_views(path, seed) if len(view[1]) >= LEAST_POINTS]
        rows += [row for view in views for row in verdicts(*view)]
    for path in [*options.real.glob("fruit/*.laz"), *options.real.glob("wood/*/*.laz")] if options.real else []:
        rows += verdicts("real", read_raw(path).xyz.T)
    counts = pd.DataFrame(rows, columns=["view", "saved", "verdict"]).value_counts().unstack(fill_value=0)
    counts = counts.reindex(columns=["right", "refused", "wrong"], fill_value=0).astype(str)
    print("right/refused/wrong", counts.agg("/".join, axis=1).unstack().to_string(), sep="\n")
    print(f"At most {(time.process_time() - began_s) / len(rows):.3f} s of CPU a scan")


if __name__ == "__main__":
    main()
