"""pomarium segment"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cli.console import describe_counts, err, progress_bar
from cli.console import out as console
from cli.options import ClusterOption, DeviceOption, ModelOption, ScaleOption, UnitsOption, UpOption, scaled


def segment(
    scan: Annotated[Path, Argument(help="A LAS, LAZ, E57, PLY, PCD or text scan.")],
    out: Annotated[Path, Option(help="Folder for trees.csv, fruit.csv, summary.json, labelled.laz.", file_okay=False)],
    model: ModelOption = None,
    cloud: Annotated[bool, Option(help="Write labelled.laz, which takes about as long as counting.")] = True,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
    device: DeviceOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Count a scan's fruit, or a sparse map's trees, into files. Nothing is stored in the database."""
    from engine.scan.arriving import start_reading
    from engine.tilework.runner import UNFINISHED, start_runner

    with (
        start_runner(out / UNFINISHED, device, cluster) as runner,
        progress_bar(f"Counting {scan.name}") as report,
        start_reading(scan, scaled(units, scale), up) as arriving,
    ):
        from engine.orchard.networks import find_in_file  # These take seconds, during which the file is read.
        from engine.orchard.results import Results

        results = Results(cloud=cloud)
        find_in_file(arriving, model, runner, report, results.take)
        found = results.write(out, runner.facts)
    if not cloud and (out / "labelled.laz").exists():  # It may hold a user's corrections, so it is not removed.
        err.print(f"{out / 'labelled.laz'} is from an earlier run, and its ids may not match the new tables.")
    for note in found.notes:
        err.print(f"{scan}: {note}")
    counts = describe_counts(len(found.trees), found.fruit_count)
    console.print(f"{scan.name}: {counts}. Used {found.network}. Results are in {out}")
