"""A sparse, colourless map of several rows, with its truth."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from engine.arrays import Floats, Ints, group_means
from engine.names import Part, System
from engine.orchard.canopies import CANOPY_PARTS, measure_canopies
from engine.scan.cloud import Labels, Scan
from engine.scan.labelled import XYZ, LabelledScan
from engine.scan.thinning import cells_of
from engine.simulate.livox import drive_past
from engine.simulate.plots import Plot, plant_plot_row
from engine.simulate.row import Row, RowPlan
from engine.simulate.systems import BUILDS

THINNING_M = (0.05, 0.25)
NO_FRUIT = pd.DataFrame(columns=["fruit_id", "tree_id", *XYZ], dtype=float)


@dataclass(frozen=True)
class Drive:
    """The same drive always gives the same map."""

    plot: Plot
    seed: int = 0
    rows: int = 2
    thinning_m: float | None = None  # Default: drawn from THINNING_M.
    level: bool = False  # with the rows along x, on flat ground


def usual_drive(plan: RowPlan, seed: int) -> Drive:
    """Rows of one system, at distances drawn from its range."""
    rng, build = np.random.default_rng([seed, 2]), BUILDS[plan.system]
    plan = replace(plan, tree_gap_m=plan.tree_gap_m or rng.uniform(*build.tree_gap_m))
    return Drive(Plot(plan, rng.uniform(*build.row_gap_m)), seed)


def mixed_drive(seed: int, length_m: float = 7.0) -> Drive:
    """Short rows to train on: every system, hedges, young plantings and potted nurseries, in leaf and bare."""
    rng = np.random.default_rng([seed, 3])
    kind = rng.choice(["usual", "hedge", "young", "nursery"], p=[0.38, 0.25, 0.12, 0.25])
    shares = {"usual": [0.36, 0.18, 0.2, 0.12, 0.14], "nursery": [0.35, 0.35, 0, 0.3, 0]}
    system = list(System)[rng.choice(5, p=shares.get(kind, [0.4, 0.3, 0.3, 0, 0]))]
    gaps_m = {"hedge": (1.2, 3.2), "young": (0.8, 2), "nursery": (2, 4)}
    gap_m = rng.uniform(*gaps_m.get(kind, BUILDS[system].tree_gap_m))
    plan = RowPlan(
        system,
        trees=max(round(length_m / gap_m) + 1, 3),
        dormant=rng.random() < 0.15,
        tree_gap_m=gap_m,
        size=rng.uniform(*{"usual": (0.75, 1.1), "young": (0.45, 0.75)}.get(kind, (0.6, 1))),
        foliage=rng.uniform(0.5, 1.6) * (gap_m if kind == "hedge" and system is not System.CENTRAL_LEADER else 1),
        post_gap_m=rng.uniform(3, 10),
    )
    plot = Plot(
        plan,
        rng.uniform(*BUILDS[system].row_gap_m) + rng.uniform(0, 0.8),
        hedge_width_m=rng.uniform(0.5, 1.6) if kind == "hedge" else None,
        stem_m=rng.uniform(0.2, 1.1) if kind == "nursery" else rng.uniform(-0.25, 0.25),
        shoots_m=rng.uniform(0.05, 0.35) if kind == "hedge" else max(rng.uniform(-0.2, 0.25), 0),
        potted=kind == "nursery",
        gap_share=0.1,
        sapling_share=0.08,
        obstacles_per_m=rng.uniform(0.1, 0.6),
    )
    return Drive(plot, seed)


def simulate_map(drive: Drive) -> LabelledScan:
    rng = np.random.default_rng([drive.seed, 5])
    return thinned(rng, full_map(drive), drive.thinning_m or rng.uniform(*THINNING_M))


def full_map(drive: Drive) -> LabelledScan:
    """Every return, at any heading on sloping, uneven ground. Rows do not hide each other."""
    rng, gap_m = np.random.default_rng([drive.seed, 4]), drive.plot.row_gap_m
    points, parts, owners, tables, trees = [], [], [], [], 0
    for number in range(drive.rows):
        row = plant_plot_row(rng, drive.plot)
        xyz_m, hit = drive_past(rng, row)
        strays_m = rng.choice(xyz_m, rng.poisson(rng.uniform(0, 1.5) * row.length_m))  # dust, insects and echoes
        strays_m += rng.normal(0, [0.5, 0.5, 1], strays_m.shape)
        start_m, owner = np.array([rng.uniform(-0.5, 0.5), number * gap_m, 0]), row.shapes.tree_id[hit] * (hit >= 0)
        points += [xyz_m + start_m, strays_m + start_m]
        parts += [np.where(hit >= 0, row.shapes.part[hit], Part.GROUND), np.full(len(strays_m), Part.OTHER)]
        owners += [np.where(owner > 0, owner + trees, 0), np.zeros(len(strays_m))]
        tables.append(_tree_table(row, start_m))
        trees += len(row.skeletons)
    table = pd.concat(tables, ignore_index=True)
    laid_m = np.vstack([table[XYZ].to_numpy(), *points])
    laid_m = laid_m if drive.level else _on_terrain(rng, laid_m, gap_m)
    table[XYZ] = laid_m[:trees]
    table.insert(0, "tree_id", np.arange(1, trees + 1))
    tree_id = np.concatenate(owners).astype(np.uint32)
    labels = Labels(np.concatenate(parts).astype(np.uint8), tree_id, np.zeros_like(tree_id))
    return LabelledScan(Scan(laid_m[trees:].astype(np.float32), None), labels, table, NO_FRUIT)


def thinned(rng: Generator, truth: LabelledScan, cell_m: float) -> LabelledScan:
    """One point a cell: any one of them or, as often, their mean with the commonest label."""
    xyz_m, labels = truth.scan.xyz_m, truth.labels
    cell, rows = cells_of(xyz_m + rng.random(3, np.float32), cell_m)
    kept_m = xyz_m[rows]
    if rng.random() < 0.5:
        rows, kept_m = _commonest(cell, labels.part), group_means(xyz_m, cell).astype(np.float32)
    kept = Labels(labels.part[rows], labels.tree_id[rows], labels.fruit_id[rows])
    return replace(truth, scan=Scan(kept_m, None, truth.scan.frame), labels=kept)


def _commonest(cell: Ints, part: Ints) -> Ints:
    """For each cell, a point of its commonest part."""
    counts = np.bincount(cell * len(Part) + part, minlength=(cell.max() + 1) * len(Part)).reshape(-1, len(Part))
    typical, rows = np.flatnonzero(part == counts.argmax(axis=1)[cell]), np.empty(len(counts), np.intp)
    rows[cell[typical]] = typical
    return rows


def true_canopies(row: Row) -> pd.DataFrame:
    """Each tree's sizes, from every leaf and twig, in view or not."""
    crowns = row.shapes.only(np.isin(row.shapes.part, CANOPY_PARTS))
    places_m = np.array([tiers[0].nodes_m[0, 0, :2] for tiers in row.skeletons])
    rims_m = crowns.centre_m[:, None] + np.concatenate([crowns.axes_m, -crowns.axes_m], axis=1) * 0.7
    return measure_canopies(rims_m.reshape(-1, 3), places_m)


def _tree_table(row: Row, start_m: Floats) -> pd.DataFrame:
    bases_m = np.array([tiers[0].nodes_m[0, 0] for tiers in row.skeletons])
    top_m = pd.Series(row.shapes.centre_m[:, 2]).groupby(row.shapes.tree_id).max().to_numpy()[1:]
    return pd.DataFrame(bases_m + start_m, columns=XYZ).assign(height_m=np.round(top_m, 2)).join(true_canopies(row))


def _on_terrain(rng: Generator, xyz_m: Floats, row_gap_m: float) -> Floats:
    """Lift level points onto a slope with swells, and often a ridge under each row; then turn them."""
    x, y, z = xyz_m.T
    z = z + xyz_m[:, :2] @ rng.normal(0, rng.choice([0.02, 0.12]), 2)
    z += rng.uniform(0, 0.08) * np.sin(x * rng.uniform(0.2, 1) + 2 * np.sin(y * rng.uniform(0.2, 0.7)))
    z += max(rng.uniform(-0.15, 0.25), 0) * np.cos(np.pi * y / row_gap_m) ** 6
    turned_m: Floats = Rotation.from_euler("z", rng.uniform(0, 360), degrees=True).apply(np.column_stack([x, y, z]))
    return turned_m
