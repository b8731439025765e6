"""The files that `pomarium segment` writes."""

import json
from pathlib import Path
from typing import Any

from engine.orchard.segment import Segmentation
from engine.scan.labelled import in_file_frame
from engine.scan.write import write_labelled


def summarise(found: Segmentation) -> dict[str, Any]:
    scan = found.scan
    return {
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


def write_results(folder: Path, found: Segmentation, *, cloud: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if cloud:
        write_labelled(folder / "labelled.laz", found.scan, found.labels)
    for name, table in (("trees", found.trees), ("fruit", found.fruit)):
        in_file_frame(table, found.scan.frame).to_csv(folder / f"{name}.csv", index=False)
    (folder / "summary.json").write_text(json.dumps(summarise(found), indent=2) + "\n")
