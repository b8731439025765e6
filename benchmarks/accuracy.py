"""The shipped weights, or others, on simulated rows from seeds that no training has used."""

from pathlib import Path

import pandas as pd
import typer

from engine.haenet.weights import load_model
from engine.names import FruitColour, Sensor, System
from engine.orchard.segment import segment_scan
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from engine.training.metrics import Tally

CASES = {  # a plan, a sensor, and the number of rows
    "spindle, red": (RowPlan(trees=12), Sensor.LASER, 6),
    "spindle, yellow": (RowPlan(trees=6, colour=FruitColour.YELLOW), Sensor.LASER, 3),
    "spindle, green": (RowPlan(trees=6, colour=FruitColour.GREEN), Sensor.LASER, 3),
    "central leader": (RowPlan(System.CENTRAL_LEADER, 3), Sensor.LASER, 3),
    "fruiting wall": (RowPlan(System.FRUITING_WALL, 8), Sensor.LASER, 3),
    "open vase": (RowPlan(System.OPEN_VASE, 2), Sensor.LASER, 2),
    "UFO cherry": (RowPlan(System.UFO, 3), Sensor.LASER, 3),
    **{
        f"spindle, red, {sensor}": (RowPlan(trees=6), sensor, 3)
        for sensor in (Sensor.PHOTOGRAMMETRY, Sensor.DEPTH_CAMERA, Sensor.PHONE, Sensor.STEREO_CAMERA)
    },
}


def main(model: Path | None = None, seed: int = 830_000) -> None:
    loaded, figures = load_model(model), {}
    for case, (name, (plan, sensor, rows)) in enumerate(CASES.items()):
        tally = Tally()
        for row in range(rows):
            truth = simulate(Visit(plan, sensor, seed + 100 * case + row, heading_deg=25 * row)).truth
            tally.add(truth, segment_scan(truth.scan, loaded))
        figures[name] = tally.summary()
    print(pd.DataFrame(figures).T.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    typer.run(main)
