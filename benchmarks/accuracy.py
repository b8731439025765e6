"""The shipped weights, or others, on simulated rows from seeds that no training has used."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer

from engine.haenet.weights import load_model
from engine.names import FruitColour, Sensor, System
from engine.orchard.segment import fruit_table, segment_scan
from engine.scan.labelled import XYZ
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from engine.training.metrics import FRUIT_REACH_M, Tally, match

CASES = {  # a plan, a sensor, and the number of rows
    "spindle, red": (RowPlan(trees=12), Sensor.LASER, 6),
    "spindle, yellow": (RowPlan(trees=6, colour=FruitColour.YELLOW), Sensor.LASER, 3),
    "spindle, green": (RowPlan(trees=6, colour=FruitColour.GREEN), Sensor.LASER, 3),
    "central leader": (RowPlan(System.CENTRAL_LEADER, 3), Sensor.LASER, 3),
    "fruiting wall": (RowPlan(System.FRUITING_WALL, 8), Sensor.LASER, 3),
    "open vase": (RowPlan(System.OPEN_VASE, 2), Sensor.LASER, 2),
    "UFO cherry": (RowPlan(System.UFO, 3), Sensor.LASER, 3),
    "spindle, no colour": (RowPlan(trees=6), Sensor.LASER, 3),
    **{
        f"spindle, green, {mm} mm": (RowPlan(trees=4, colour=FruitColour.GREEN, fruit_diameter_mm=mm), Sensor.LASER, 2)
        for mm in (20, 30, 45)
    },
    **{f"spindle, red, {mm} mm": (RowPlan(trees=4, fruit_diameter_mm=mm), Sensor.LASER, 2) for mm in (45, 85)},
    **{
        f"spindle, red, {sensor}": (RowPlan(trees=6), sensor, 3)
        for sensor in (Sensor.PHOTOGRAMMETRY, Sensor.DEPTH_CAMERA, Sensor.PHONE, Sensor.STEREO_CAMERA)
    },
}


def main(model: Path | None = None, seed: int = 860_000, only: str = "") -> None:
    """F1 is of the fruit found, whether or not the trees' counts are then given. `only` is part of a case's name."""
    loaded, figures, finds = load_model(model), {}, []
    for case, (name, (plan, sensor, rows)) in enumerate(CASES.items()):
        tally, uncounted = Tally(), 0
        for row in range(rows * (only in name)):
            truth = simulate(Visit(plan, sensor, seed + 100 * case + row, heading_deg=25 * row)).truth
            found = segment_scan(replace(truth.scan, rgb=None) if "no colour" in name else truth.scan, loaded)
            tally.add(truth, replace(found, fruit=fruit_table(found.crop, found.stand)))
            uncounted += found.trees.fruit_count.isna().sum()
            hits = match(found.crop.centre_m, truth.fruit.query("points > 0")[XYZ].to_numpy(), FRUIT_REACH_M)[0]
            finds.append(pd.DataFrame({"said": found.crop.confidence}))
            finds[-1]["right"] = finds[-1].index.isin(hits)
            figures[name] = tally.summary() | {"uncounted": uncounted}
    print(pd.DataFrame(figures).T.to_string(float_format="{:.3g}".format))
    every = pd.concat(finds)
    print(every.groupby(pd.cut(every.said, [0.49, 0.6, 0.7, 0.8, 0.9, 1])).mean().round(3))


if __name__ == "__main__":
    typer.run(main)
