"""What is kept of a scan, so that its trees can be known again and weighed against other views of them."""

import numpy as np
import pandas as pd

from engine.arrays import Floats, group_means, members
from engine.names import Part
from engine.orchard.crowns import CROWN_PARTS
from engine.orchard.footprint import CELL, CELL_M, SLICE_M, Footprint
from engine.orchard.inventory import Census, Found
from engine.orchard.likeness import LEANS
from engine.orchard.poses import fit_affine
from engine.orchard.segment import Counts, Segmentation
from engine.scan.cloud import Frame
from engine.scan.labelled import XYZ, in_file_frame
from engine.sparse.keys import cell_keys

LEADER_HEIGHTS_M = (1.0, 2.0)


def plan_origin_m(frame: Frame) -> Floats:
    """Added to local metres, it gives the file's own coordinates, upright and in metres, which scans can share."""
    return frame.origin @ frame.to_metres


def on_plan(table: pd.DataFrame, frame: Frame) -> pd.DataFrame:
    """With x, y and z in the file's frame, and east_m, north_m and up_m on its plan."""
    east_m, north_m, up_m = (table[XYZ].to_numpy(float) + plan_origin_m(frame)).T
    return in_file_frame(table, frame).assign(east_m=east_m, north_m=north_m, up_m=up_m)


def earth_pose(found: Counts | Census) -> Floats | None:
    """From the plan to longitude and latitude; None for a scan with no CRS."""
    corners_m = np.vstack([found.trees[XYZ].to_numpy(), np.eye(3)])
    lon_lat = found.scan.frame.to_lon_lat(corners_m)
    return (
        None if np.isnan(lon_lat).any() else fit_affine((corners_m + plan_origin_m(found.scan.frame))[:, :2], lon_lat)
    )


def leans(found: Segmentation) -> pd.DataFrame:
    """Each leader's sideways step from its foot to 1 m up, and from there to 2 m. Leaves and pruning do not move it."""
    axis_m, leaders = found.prediction.votes.centre_m, list[Floats]()
    for base_m, own in zip(found.trees[XYZ].to_numpy(), members(found.stand.of_vote, len(found.trees)), strict=True):
        bands = [own[np.abs(axis_m[own, 2] - base_m[2] - height_m) < 0.15] for height_m in LEADER_HEIGHTS_M]
        path_m = [
            base_m[:2],
            *(np.median(axis_m[band, :2], axis=0) if len(band) > 9 else np.full(2, np.nan) for band in bands),
        ]
        leaders.append(np.diff(path_m, axis=0))
    return pd.DataFrame(np.reshape(leaders, (-1, len(LEANS))), found.trees.tree_id, list(LEANS))


def footprint(found: Found) -> Footprint:
    xyz_m, part = found.scan.xyz_m[found.prediction.sample], found.prediction.part[found.prediction.sample]
    cell = np.unique(cell_keys(xyz_m * np.array([1, 1, 0], np.float32), CELL_M), return_inverse=True)[1]
    middles_m = group_means(xyz_m[:, :2], cell)
    cells = np.zeros(len(middles_m), CELL)
    cells["xy_m"] = middles_m + plan_origin_m(found.scan.frame)[:2]
    cells["ground"][cell[part == Part.GROUND]] = True
    slices = (xyz_m[:, 2] - found.ground.height_m(middles_m)[cell]) / SLICE_M
    for name, parts in (("tree", CROWN_PARTS), ("pole", (Part.POLE,))):
        shown = np.isin(part, parts) & (slices >= 0) & (slices < 32)
        np.bitwise_or.at(cells[name], cell[shown], np.uint32(1) << slices[shown].astype(np.uint32))
    return Footprint(cells)
