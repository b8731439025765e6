"""pomarium prune"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from cli.console import err, progress_bar
from cli.console import out as console
from cli.options import ClusterOption, DeviceOption, ModelOption, ScaleOption, UnitsOption, UpOption, scaled
from cli.pictures import DarkOption, TargetOption, WhiteOption, is_picture, prune_picture
from engine.names import System
from scheduler.words import counted


def prune(
    scan: Annotated[Path, Argument(help="A scan, a photo or an ENVI cube. Bare trees give the fullest plans.")],
    system: Annotated[System, Option(help="How the trees are trained.")],
    out: Annotated[Path, Option(help="Folder for cuts.csv, and a scan's limbs or a photo's masks.", file_okay=False)],
    model: ModelOption = None,
    cloud: Annotated[bool, Option(help="Write labelled.laz, which marks every point that a cut removes.")] = True,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
    device: DeviceOption = None,
    cluster: ClusterOption = None,
    trunk_mm: Annotated[
        float | None,
        Option(min=5, max=1000, help="The trunk's diameter at knee height, which gives a photo its scale."),
    ] = None,
    white: WhiteOption = None,
    dark: DarkOption = None,
    target: TargetOption = None,
) -> None:
    """Plan pruning from a scan, a photo or a cube, into files. Nothing is stored in the database."""
    if is_picture(scan):
        from engine.trim.cubes.reflectance import References

        prune_picture(scan, system, out, model, device, trunk_mm, References(white, dark, target))
        return
    if trunk_mm or white or dark or target:
        raise BadParameter("--trunk-mm, --white, --dark and --target are for photos and cubes.")

    from engine.scan.arriving import start_reading
    from engine.tilework.runner import UNFINISHED, start_runner

    with (
        start_runner(out / UNFINISHED, device, cluster) as runner,
        progress_bar(f"Planning {scan.name}") as report,
        start_reading(scan, scaled(units, scale), up) as arriving,
    ):
        from engine.haenet.weights import load_model
        from engine.orchard.networks import dense_weights
        from engine.orchard.segment import segment_file
        from engine.pruning.results import plan_scan, write_pruning
        from engine.pruning.rules import Rules

        loaded = load_model(dense_weights(model), runner.device)
        found = segment_file(arriving, loaded, lambda share: report(share / 2), runner)
        pruning = plan_scan(found, Rules.of(system), lambda share: report(0.5 + share / 2))
        write_pruning(out, pruning, runner.facts, cloud=cloud)
    if not cloud and (out / "labelled.laz").exists():
        err.print(f"{out / 'labelled.laz'} is from an earlier run, and does not show these cuts.")
    for note in pruning.notes:
        err.print(f"{scan}: {note}")
    cuts, trees = counted(len(pruning.cuts), "cut"), counted(len(pruning.plans), "tree")
    console.print(f"{scan.name}: {cuts} on {trees}. Results are in {out}")
