"""Simulate a scan, and write down what is really there."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import CRS
from scipy.spatial.transform import Rotation

from engine.arrays import Floats, group_means
from engine.names import Sensor
from engine.scan.cloud import Frame, Labels, Scan
from engine.scan.labelled import XYZ, LabelledScan, save_labelled
from engine.simulate.row import Row, RowPlan, plant_row
from engine.simulate.scanning import Returns, scan_row
from engine.simulate.sensors import draw_scanner
from engine.simulate.skeleton import Tier


@dataclass(frozen=True)
class Visit:
    """One row, one scanner, and where on Earth they are. The same visit always gives the same scan."""

    plan: RowPlan = field(default_factory=RowPlan)
    sensor: Sensor = Sensor.LASER
    seed: int = 0
    spacing_m: float | None = None
    heading_deg: float = 0.0  # anticlockwise from east
    origin_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    epsg: int | None = None
    side: int = 0  # 1 or -1 to scan from the left or the right alone
    noise_m: float | None = None


@dataclass(frozen=True, eq=False)
class Simulation:
    truth: LabelledScan
    skeleton: pd.DataFrame  # tree_id, limb_id, parent_id, order, x, y, z, diameter_mm: a row a node, base first

    def save(self, path: Path) -> None:
        save_labelled(path, self.truth, skeleton=self.skeleton)


def simulate(visit: Visit, row: Row | None = None) -> Simulation:
    """Scan the row that the visit plants, or else the one given."""
    # Two streams, so that one seed gives the same trees to every scanner.
    planting, scanning = np.random.default_rng(visit.seed).spawn(2)
    row = row or plant_row(planting, visit.plan)
    scanner = draw_scanner(scanning, visit.sensor)
    scanner = replace(scanner, spacing_m=visit.spacing_m or scanner.spacing_m, noise_m=visit.noise_m or scanner.noise_m)
    if visit.plan.season:  # The same scanner, on another walk.
        scanning = scanning.spawn(visit.plan.season)[-1]
    returns = scan_row(scanning, row, scanner, visit.side)

    turn = Rotation.from_euler("z", visit.heading_deg, degrees=True).as_matrix().T
    frame = Frame(np.array(visit.origin_m), crs=CRS.from_epsg(visit.epsg) if visit.epsg else None)
    scan = Scan((returns.xyz_m @ turn).astype(np.float32), returns.rgb if scanner.has_colour else None, frame)
    fruit, skeleton = fruit_table(row, returns), _skeleton_table(row)
    trees = _tree_table(row, fruit)
    trees, skeleton = (
        table[~table.tree_id.isin(visit.plan.felled)].reset_index(drop=True) for table in (trees, skeleton)
    )
    for table in (trees, fruit, skeleton):
        table[XYZ] = table[XYZ].to_numpy() @ turn
    labels = Labels(returns.part, returns.tree_id, returns.fruit_id)
    return Simulation(LabelledScan(scan, labels, trees, fruit), skeleton)


def fruit_table(row: Row, returns: Returns) -> pd.DataFrame:
    """Every fruit, hidden or not. Its centre is where the scan shows it, the scanner's bias included."""
    shapes = row.shapes
    hanging, seen = shapes.fruit_id > 0, returns.fruit_id > 0
    which, count = np.searchsorted(shapes.fruit_id[hanging], returns.fruit_id[seen]), int(hanging.sum())
    centre_m = shapes.centre_m[hanging] + group_means(returns.error_m[seen], which, count)
    return pd.DataFrame(
        {
            "fruit_id": shapes.fruit_id[hanging],
            "tree_id": shapes.tree_id[hanging],
            **_columns(centre_m),
            "diameter_mm": (1000 * np.linalg.norm(shapes.axes_m[hanging, :2], axis=2).sum(axis=1)).round(1),
            "points": np.bincount(which, minlength=count),
        }
    )


def _tree_table(row: Row, fruit: pd.DataFrame) -> pd.DataFrame:
    tree_id = np.arange(1, len(row.skeletons) + 1)
    base_m = np.array([tiers[0].nodes_m[0, 0] for tiers in row.skeletons])
    top_m = np.array([max(tier.nodes_m[..., 2].max() for tier in tiers) for tiers in row.skeletons])
    return pd.DataFrame(
        {
            "tree_id": tree_id,
            **_columns(base_m),
            "height_m": (top_m - base_m[:, 2]).round(2),
            "trunk_diameter_mm": [_trunk_diameter_mm(tiers[0]) for tiers in row.skeletons],
            "fruit_count": np.bincount(fruit.tree_id, minlength=len(tree_id) + 1)[1:],
        }
    )


def _trunk_diameter_mm(trunk: Tier) -> float:
    z_m = trunk.nodes_m[0, :, 2]
    return round(2000 * float(np.interp(z_m[0] + 0.4, z_m, trunk.radius_m[0])), 1)


def _skeleton_table(row: Row) -> pd.DataFrame:
    tables, first_id = [], 1
    for tree_id, tiers in enumerate(row.skeletons, 1):
        parent_first_id = 1  # the trunk's parent, -1, then gives the id 0: none
        for order, tier in enumerate(tiers):
            axes, nodes = tier.radius_m.shape
            columns = {
                "tree_id": tree_id,
                "limb_id": np.repeat(first_id + np.arange(axes), nodes),
                "parent_id": np.repeat(parent_first_id + tier.parent, nodes),
                "order": order,
                **_columns(tier.nodes_m.reshape(-1, 3)),
                "diameter_mm": (2000 * tier.radius_m.ravel()).round(1),
            }
            tables.append(pd.DataFrame(columns))
            parent_first_id, first_id = first_id, first_id + axes
    return pd.concat(tables, ignore_index=True)


def _columns(xyz_m: Floats) -> dict[str, Floats]:
    return dict(zip(XYZ, xyz_m.T, strict=True))


def save_simulations(visits: dict[Path, Visit], report: Callable[[float], None]) -> int:
    """Simulate each visit into its file, on every core. Returns the number of points written."""

    def save(path: Path) -> int:
        simulation = simulate(visits[path])
        simulation.save(path)
        return len(simulation.truth.scan.xyz_m)

    points = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for done, count in enumerate(pool.map(save, visits), 1):
            points += count
            report(done / len(visits))
    return points
