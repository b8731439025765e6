"""pomarium simulate"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from cli.console import out as console
from cli.console import progress_bar
from engine.names import FruitColour, Sensor, System


def simulate(
    out: Annotated[Path, Option(help="Folder for the scans and their truth.", file_okay=False)],
    system: System = System.TALL_SPINDLE,
    trees: Annotated[int, Option(min=1, max=500, help="Planting places in a row; a few are gaps.")] = 4,
    sensor: Sensor = Sensor.LASER,
    colour: FruitColour = FruitColour.RED,
    dormant: Annotated[bool, Option("--dormant", help="No leaves and no fruit.")] = False,
    fruit_mm: Annotated[float | None, Option(min=15, max=110, help="Mean fruit diameter. Default: ripe.")] = None,
    spacing_mm: Annotated[float | None, Option(min=2, max=60, help="Point spacing. Default: the sensor's.")] = None,
    rows: Annotated[int, Option(min=1, help="How many scans to make, with seeds counting up.")] = 1,
    seed: Annotated[int, Option(min=0)] = 0,
    mixed: Annotated[bool, Option("--mixed", help="A training set: draw the options above anew for each row.")] = False,
    sparse_map: Annotated[
        bool, Option("--map", help="Sparse maps of two rows and their alleys, from a Livox-like LiDAR on a robot.")
    ] = False,
    thin_cm: Annotated[
        float | None, Option(min=5, max=25, help="A map's thinning. Default: any of that range.")
    ] = None,
) -> None:
    """Make labelled scans of simulated rows."""
    if thin_cm and not sparse_map:
        raise BadParameter("--thin-cm goes with --map.")

    from engine.simulate.maps import Drive, mixed_drive, usual_drive
    from engine.simulate.mixture import mixed_visit
    from engine.simulate.row import RowPlan
    from engine.simulate.truth import Visit, save_simulations

    plan = RowPlan(system, trees, colour, dormant, fruit_mm)

    def visit(number: int) -> Visit | Drive:
        if sparse_map:
            drive = mixed_drive(number) if mixed else usual_drive(plan, number)
            return replace(drive, thinning_m=thin_cm / 100 if thin_cm else None)
        return mixed_visit(number) if mixed else Visit(plan, sensor, number, spacing_mm / 1000 if spacing_mm else None)

    visits = {
        out / f"{'map' if sparse_map else 'row'}-{number}.laz": visit(number) for number in range(seed, seed + rows)
    }
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar("Simulating") as report:
        points = save_simulations(visits, report)
    console.print(f"Wrote {points:,} labelled points to {next(iter(visits)) if rows == 1 else out}")
