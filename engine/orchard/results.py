"""The files that `pomarium segment` writes."""

import json
from pathlib import Path
from typing import Any

from engine.names import Spot
from engine.orchard.inventory import Found, Inventory
from engine.scan.labelled import XYZ, in_file_frame
from engine.scan.write import write_labelled


def summarise(found: Found) -> dict[str, Any]:
    scan = found.scan
    return {
        "network": found.network,
        "model": found.model.version,
        "device": str(found.model.device),
        "backend": found.model.backend,
        "points": len(scan.xyz_m),
        "skipped_points": scan.skipped_points,
        "has_colour": scan.rgb is not None,
        "epsg": None if scan.frame.crs is None else scan.frame.crs.to_epsg(),
        "trees": len(found.trees),
        "fruit": found.fruit_count,
        "fruit_without_tree": int(found.fruit.tree_id.isna().sum()),
        "notes": found.notes,
    }


def write_results(folder: Path, found: Found, *, cloud: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if cloud:
        write_labelled(folder / "labelled.laz", found.scan, found.labels)
    tables = {"trees": found.trees, "fruit": found.fruit}
    if isinstance(found, Inventory):
        gap = found.spots.kind == Spot.GAP
        tables |= {"gaps": found.spots.loc[gap, XYZ], "obstacles": found.spots[~gap]}
    for name, table in tables.items():
        in_file_frame(table, found.scan.frame).to_csv(folder / f"{name}.csv", index=False)
    (folder / "summary.json").write_text(json.dumps(summarise(found), indent=2) + "\n")
