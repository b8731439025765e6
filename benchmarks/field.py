"""The shipped weights, or others, on real scans: fruit against lists of it, and wood against its authors' labels."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from engine.haenet.model import Model
from engine.haenet.weights import load_model
from engine.names import Part
from engine.orchard.segment import segment_scan
from engine.scan.labelled import XYZ, in_file_frame
from engine.scan.read import read_scan
from engine.training.metrics import FRUIT_REACH_M, Matches, match


def judge_fruit(path: Path, model: Model) -> tuple[pd.DataFrame, int]:
    """The finds that are a hit or false, with a hit's `true_mm`; and the number of fruit to find.

    NAME.fruit.csv has x, y, z, diameter_mm and a status, "required" or "optional". NAME.region.json may bound it.
    """
    scan, truth = read_scan(path), pd.read_csv(path.with_suffix(".fruit.csv"))
    found = in_file_frame(segment_scan(scan, model).fruit, scan.frame)
    required, optional = (truth[truth.status == status] for status in ("required", "optional"))
    if (region := path.with_suffix(".region.json")).exists():
        box = json.loads(region.read_text())
        found, required = (t[((t[XYZ] >= box["min"]) & (t[XYZ] <= box["max"])).all(axis=1)] for t in (found, required))
    hits, partners = match(found[XYZ].to_numpy(), required[XYZ].to_numpy(), FRUIT_REACH_M)
    rest = found.drop(found.index[hits])
    false = rest.drop(rest.index[match(rest[XYZ].to_numpy(), optional[XYZ].to_numpy(), FRUIT_REACH_M)[0]])
    true = found.iloc[hits].assign(hit=True, true_mm=required.diameter_mm.to_numpy()[partners])
    return pd.concat([true, false.assign(hit=False)]), len(required)


def main(data: Path, model: Path | None = None) -> None:
    """DATA holds fruit/NAME.laz, and wood/dormant/NAME.laz with NAME.labels.npy, where 1 is trunk."""
    loaded, finds, sensors = load_model(model), [], dict[str, Matches]()
    for path in sorted(data.glob("fruit/*.laz")):
        found, wanted = judge_fruit(path, loaded)
        finds.append(found)
        for name in (path.stem, f"all {path.stem.split('_')[0]}"):
            sensors.setdefault(name, Matches()).add(int(found.hit.sum()), len(found), wanted)
        if found.true_mm.notna().any():
            part = segment_scan(replace(read_scan(path), rgb=None), loaded).labels.part
            print(f"{path.stem} without colour: {(part == Part.LEAF).mean():.0%} leaf")
    for name, matches in sorted(sensors.items()):
        print(f"{name}: {matches.hits} hits, {matches.false} false, {matches.missed} missed, F1 {matches.f1:.3f}")
    every = pd.concat(finds, ignore_index=True)
    error_mm = (every.diameter_mm - every.true_mm).dropna()
    print(f"{len(error_mm)} diameters: error {error_mm.abs().mean():.2f} mm, bias {error_mm.mean():+.2f} mm, ", end="")
    print(f"correlation {every.diameter_mm.corr(every.true_mm):.2f}")
    bands = every.groupby(pd.cut(every.confidence, [0.49, 0.7, 0.9, 1]))
    print(bands.agg(finds=("hit", "size"), said=("confidence", "mean"), right=("hit", "mean")).round(2))

    wood, trees, fruit = [], [], 0
    for path in sorted(data.glob("wood/dormant/*.laz")):
        bare = segment_scan(read_scan(path), loaded)
        trees.append(len(bare.trees))
        fruit += len(bare.fruit)
        if (labels := path.with_suffix(".labels.npy")).exists():
            wood.append(np.isin(bare.labels.part[np.load(labels) == 1], (Part.TRUNK, Part.BRANCH)))
    print(f"Dormant: {trees.count(1)} of {len(trees)} give one tree; {fruit} fruit; ", end="")
    print(f"{np.concatenate(wood).mean():.1%} of trunk points are wood")


if __name__ == "__main__":
    typer.run(main)
