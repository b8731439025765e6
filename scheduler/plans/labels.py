"""Keep what the network made of a scan, so that planning need not run it again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from db import blocks
from engine.names import Flag
from engine.orchard.segment import Segmentation
from engine.orchard.sightings import plan_origin_m
from engine.scan.cloud import Labels, Scan
from engine.scan.labelled import XYZ
from scheduler.farm import Farm
from scheduler.plans.files import labels_file


@dataclass(frozen=True, eq=False)
class Labelled:
    scan: Scan
    labels: Labels
    trees: pd.DataFrame  # tree_id, x, y, z, flags
    fruit: pd.DataFrame  # tree_id, x, y, z
    model_version: str

    @classmethod
    def load(cls, path: Path, scan: Scan, model_version: str) -> Self:
        with np.load(path) as file:
            trees, fruit = (
                pd.DataFrame(file[f"{name}_m"] - plan_origin_m(scan.frame), columns=XYZ).assign(tree_id=file[name])
                for name in ("trees", "fruit")
            )
            labels = Labels(file["part"], file["tree_id"], np.zeros(len(file["part"]), np.uint32))
            return cls(scan, labels, trees.assign(flags=pd.array(file["flags"], "str")), fruit, model_version)


def keep_labels(farm: Farm, request: dict[str, Any], found: Segmentation) -> None:
    """Only for a scan that is likely to be planned, since labelling every point takes time."""
    with farm.database.connect() as conn:
        known = blocks.all_blocks(conn)
        block_id = request.get("block_id") or blocks.find_block(conn, request.get("block") or "")
    systems = known.system if block_id is None and not request.get("block") else known.system[known.index == block_id]
    if systems.isna().all() and not found.trees["flags"].str.contains(Flag.DORMANT).mean() > 0.5:
        return
    arrays: dict[str, Any] = {"part": found.labels.part, "tree_id": found.labels.tree_id}
    for name, table in (("trees", found.trees), ("fruit", found.fruit)):
        arrays[name] = table.tree_id.fillna(0).to_numpy(int)
        arrays[f"{name}_m"] = table[XYZ].to_numpy(float) + plan_origin_m(found.scan.frame)
    path = labels_file(farm, request["sha256"], found.model.version)
    with path.with_suffix(".part").open("wb") as file:
        np.savez_compressed(file, flags=np.array(found.trees["flags"].tolist(), str), **arrays)
    path.with_suffix(".part").replace(path)
