"""A scan with its truth, and the files that hold one."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints, group_means
from engine.errors import ScanError
from engine.names import SCAN_SUFFIXES, Part, Scale, Up
from engine.scan import hops
from engine.scan.cloud import Frame, Labels, Scan
from engine.scan.formats import read_raw
from engine.scan.mending import mend
from engine.scan.read import to_scan
from engine.scan.write import LABEL_TYPES, write_labelled

XYZ = ["x", "y", "z"]


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """The tables are in the scan's local metres, and may list things that no point shows."""

    scan: Scan
    labels: Labels
    trees: pd.DataFrame  # tree_id, x, y, z (trunk base), ...
    fruit: pd.DataFrame  # fruit_id, tree_id, x, y, z (centre), ...
    plant_is_whole: bool = False  # As in HOPS: LEAF stands for leaf or branch, and OTHER for unlabelled.


def in_file_frame(table: pd.DataFrame, frame: Frame) -> pd.DataFrame:
    """The table with its x, y and z in the file's coordinates, to a tenth of a millimetre or better."""
    digits = np.ceil(4 + np.log10(np.linalg.norm(frame.to_metres, axis=1))).astype(int)
    xyz = frame.to_file(table[XYZ].to_numpy(float))
    return table.assign(**{name: xyz[:, axis].round(digits[axis]) for axis, name in enumerate(XYZ)})


def save_labelled(path: Path, truth: LabelledScan, **more_tables: pd.DataFrame) -> None:
    """Write NAME.laz, and beside it NAME.trees.csv, NAME.fruit.csv and any further tables."""
    write_labelled(path, truth.scan, truth.labels)
    for name, table in {"trees": truth.trees, "fruit": truth.fruit, **more_tables}.items():
        in_file_frame(table, truth.scan.frame).to_csv(path.with_suffix(f".{name}.csv"), index=False)


def find_labelled(places: list[Path], split: str = "train") -> list[Path]:
    """The given files, and the scans anywhere under the given folders; of a set that is split as HOPS is, one split."""
    found = []
    for place in places:
        every = sorted(path for path in place.rglob("[!.]*") if path.suffix.lower() in SCAN_SUFFIXES)
        inside = hops.in_split(every, place, split)
        if place.is_dir() and not inside:
            fix = f"Give the one that holds {split}/." if every else "Make some with `pomarium simulate`."
            raise ScanError(f"{place}: this folder holds no {f'{split} ' * bool(every)}scans. {fix}")
        found += inside or [place]
    return found


def load_labelled(path: Path, units: Scale | None = None, up: Up | None = None) -> LabelledScan:
    """Read what `save_labelled` or `segment` wrote, even once CloudCompare has saved it, or a tile of HOPS.

    Without its tables, centres come from the points.
    """
    raw = read_raw(path, (*LABEL_TYPES, *hops.FIELDS))
    is_hops = "part" not in raw.fields and "semantic" in raw.fields
    names = hops.FIELDS if is_hops else tuple(LABEL_TYPES)
    if missing := [name for name in names if name not in raw.fields]:
        raise ScanError(
            f"{path}: the points have no {', '.join(missing)}. Use a labelled scan: one of HOPS's train or val tiles, "
            "or a labelled.laz, saved with its extra fields."
        )
    whole = {name: _whole_numbers(path, name, raw.fields[name]) for name in names}
    scan, columns = to_scan(path, replace(raw, fields=whole), units, up, usual=True)
    part, *ids = hops.our_labels(columns) if is_hops else columns.values()
    if part.min() < 0 or part.max() > max(Part):
        raise ScanError(f"{path}: `part` must run from 0 to {max(Part)}. Relabel the other points as 0.")
    if is_hops and not part.any():
        raise ScanError(f"{path}: no point has a label. HOPS's test tiles have none; use train and val.")
    labels = Labels(part.astype(np.uint8), *(each.clip(0).astype(np.uint32) for each in ids))
    trees = _table(path.with_suffix(".trees.csv"), scan.frame)
    fruit = _table(path.with_suffix(".fruit.csv"), scan.frame)
    if trees is None or fruit is None:
        labels = mend(scan.xyz_m, labels)
    if trees is None:
        trees = _trunk_bases(scan.xyz_m, labels)
    if fruit is None:
        fruit = _centres(scan.xyz_m, labels.fruit_id, "fruit_id")
        fruit["tree_id"] = pd.Series(labels.tree_id).groupby(labels.fruit_id).max()[fruit.fruit_id].to_numpy()
    return LabelledScan(scan, labels, trees, fruit, plant_is_whole=is_hops)


def _whole_numbers(path: Path, name: str, values: Floats) -> Ints:
    """CloudCompare holds every field as floats, with NaN on points that were merged in without it."""
    values = np.nan_to_num(values.astype(float, copy=False), posinf=-1, neginf=-1)
    if np.abs(values - values.round()).max() > 0.01 or np.abs(values).max() >= 2**32:
        raise ScanError(f"{path}: `{name}` must be whole numbers. Do not smooth or interpolate it.")
    return values.round().astype(np.int64)


def _table(path: Path, frame: Frame) -> pd.DataFrame | None:
    if not path.exists():
        return None
    table = pd.read_csv(path)
    table[XYZ] = frame.to_local(table[XYZ].to_numpy(float))
    return table


def _centres(xyz_m: Floats, ids: Ints, name: str) -> pd.DataFrame:
    found, group = np.unique(ids[ids > 0], return_inverse=True)
    return pd.DataFrame(group_means(xyz_m[ids > 0], group), columns=XYZ).assign(**{name: found})


def _trunk_bases(xyz_m: Floats, labels: Labels) -> pd.DataFrame:
    trunk = labels.part == Part.TRUNK
    xyz_m, tree_id = xyz_m[trunk], labels.tree_id[trunk]
    low = xyz_m[:, 2] < pd.Series(xyz_m[:, 2]).groupby(tree_id).transform("min").to_numpy() + 0.15
    return _centres(xyz_m[low], tree_id[low], "tree_id")
