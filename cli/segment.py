"""pomarium segment"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cli.console import describe_counts, err, progress_bar
from cli.console import out as console
from cli.options import DeviceOption, ModelOption, ScaleOption, UnitsOption, UpOption, scaled


def segment(
    scan: Annotated[Path, Argument(help="A LAS, LAZ, E57, PLY, PCD or text scan.")],
    out: Annotated[Path, Option(help="Folder for trees.csv, fruit.csv, summary.json, labelled.laz.", file_okay=False)],
    model: ModelOption = None,
    cloud: Annotated[bool, Option(help="Write labelled.laz, which takes about as long as counting.")] = True,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
    device: DeviceOption = None,
) -> None:
    """Count a scan's fruit into files. Nothing is stored in the database."""
    from engine.scan.arriving import start_reading

    with progress_bar(f"Counting {scan.name}") as report, start_reading(scan, scaled(units, scale), up) as arriving:
        from engine.haenet.weights import load_model  # These take seconds, during which the file is read.
        from engine.orchard.results import write_results
        from engine.orchard.segment import segment_file

        found = segment_file(arriving, load_model(model, device), report)
        write_results(out, found, cloud=cloud)
    if not cloud and (out / "labelled.laz").exists():  # It may hold a user's corrections, so it is not removed.
        err.print(f"{out / 'labelled.laz'} is from an earlier run, and its ids may not match the new tables.")
    for note in found.notes:
        err.print(f"{scan}: {note}")
    console.print(f"{scan.name}: {describe_counts(len(found.trees), found.fruit_count)}. Results are in {out}")
