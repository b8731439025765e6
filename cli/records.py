"""pomarium import, recount and export"""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from cli.console import describe_counts, err, progress_bar
from cli.console import out as console
from cli.options import ClusterOption, DeviceOption, ModelOption, ScaleOption, UnitsOption, UpOption, scaled
from cli.pictures import tell_of_photo
from cli.scores import rescore_after_import, trained_blocks
from engine.errors import PomariumError
from engine.names import Export, Stage

if TYPE_CHECKING:
    from scheduler.details import Details
    from scheduler.farm import Farm

OnlyBlock = Annotated[str | None, Option(help="Only this block.")]


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


def import_files(
    files: Annotated[
        list[Path], Argument(help="Scans, photos, outlines, tables or loggers' files.", exists=True, dir_okay=False)
    ],
    block: Annotated[str | None, Option(help="The block they show. A new name makes a new block.")] = None,
    date: Annotated[
        datetime | None, Option(formats=["%Y-%m-%d"], help="The day of the survey. Default: a photo's own, or today.")
    ] = None,
    stage: Annotated[Stage | None, Option(help="Default: dormant for bare trees, or else fruit.")] = None,
    row: Annotated[str | None, Option(help="The row that one scan shows, in your own numbering.")] = None,
    first_tree: Annotated[int | None, Option(min=0, max=99_999, help="The lowest position in it. Default: 1.")] = None,
    reverse: Annotated[bool, Option("--reverse", help="That tree is at the scan's east or north end.")] = False,
    tree: Annotated[str | None, Option(help="The tree that photos show, such as R3-T12.")] = None,
    column: Annotated[
        list[str] | None, Option(help="What a column holds: count=Apples, soil_temperature=Temp or ignore=Temp.")
    ] = None,
    timezone: Annotated[
        str | None, Option(help="For readings that state none: Europe/Rome, or -05:00. Default: the block's.")
    ] = None,
    date_order: Annotated[DateOrder | None, Option(help="For dates that read in more than one way.")] = None,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
    device: DeviceOption = None,
    model: ModelOption = None,
    cluster: ClusterOption = None,
) -> None:
    """Process files and store them. The same file twice changes nothing."""
    if (row is None and (first_tree is not None or reverse)) or (row is not None and len(files) > 1):
        raise BadParameter("--row goes with one scan, and --first-tree and --reverse go with --row.")
    if any("=" not in each for each in column or []):
        raise BadParameter("Write it as ours=theirs, such as --column count=Apples.")

    from scheduler.details import Details, Start
    from scheduler.farm import own_farm
    from scheduler.importing import own_name
    from scheduler.scans.intake import model_for_job

    start = None if row is None else Start(row, 1 if first_tree is None else first_tree, reverse)
    pairs = [(ours.strip(), theirs) for ours, _, theirs in (each.partition("=") for each in column or [])]
    reading = dict(pairs), date_order, timezone, {theirs: ours for ours, theirs in pairs}, model_for_job(model)
    farm, failed, size = own_farm(), False, scaled(units, scale)
    trained = trained_blocks(farm)
    for path in files:
        name = own_name(path.name)
        try:
            _import(
                farm,
                path,
                Details(
                    name, block, date.date() if date else None, stage, size, up, device, start, *reading, tree, cluster
                ),
            )
        except (PomariumError, OSError) as error:  # One bad file does not hold up the rest.
            err.print(str(error))
            failed = True
    rescore_after_import(farm, trained)
    raise Exit(int(failed))


def _import(farm: "Farm", path: Path, details: "Details") -> None:
    from scheduler.importing import opened, take_in
    from scheduler.photos.intake import stored_photo
    from scheduler.scans.intake import cancel, open_recounts, stored_scan
    from scheduler.worker import see_through

    with progress_bar(f"Importing {details.name}") as report, opened(path) as file:
        receipt = take_in(farm, file, details)
        if receipt.job_id is not None:
            try:
                see_through(farm, receipt.job_id, report)
            except KeyboardInterrupt:  # Or the next `serve` would store what the user has just cancelled.
                cancel(farm, receipt)
                raise
            for job_id in open_recounts(farm, receipt.sha256):  # It landed in a block with weights of its own.
                see_through(farm, job_id, report)
    if receipt.message:
        console.print(f"{details.name}: {receipt.message}")
    state = "Stored" if receipt.job_id else "Placed" if receipt.moved else "Nothing changed: it is already"
    if (photo := stored_photo(farm, receipt.sha256)) is not None:
        tell_of_photo(farm, details.name, photo, state)
    if receipt.message or photo is not None:
        return
    if (stored := stored_scan(farm, receipt.sha256)) is None:
        raise PomariumError(f"{details.name}: it was dismissed on the Scans page. Import it again to see why.")
    scan, blocks = stored
    if scan["notes"]:
        err.print(f"{details.name}: {scan['notes']}")
    if scan["question"]:
        err.print(
            f"{details.name}: {scan['question']} Its trees are in no total until it is placed: on the Review page, "
            "or by importing it again with --row and --first-tree."
        )
    homes = " and ".join(f"{name} ({count})" for name, count in blocks.items()) if len(blocks) > 1 else None
    where = homes or next(iter(blocks), scan["block"] or "the records")
    used = f" Used {scan['network']}." * bool(receipt.job_id)
    console.print(f"{details.name}: {describe_counts(scan['tree_count'], scan['count'])}. {state} in {where}.{used}")


def recount(
    block: OnlyBlock = None, model: ModelOption = None, device: DeviceOption = None, cluster: ClusterOption = None
) -> None:
    """Count the stored scans again, as with new weights. Names and corrections stay."""
    from scheduler.farm import own_farm
    from scheduler.scans.intake import queue_recount

    farm = own_farm()
    trained = trained_blocks(farm)
    see_recounts_through(farm, queue_recount(farm, block, model, device, cluster), trained)


def see_recounts_through(farm: "Farm", queued: dict[int, str], trained: object) -> None:
    from scheduler.worker import see_through

    failed = 0
    for job_id, name in queued.items():
        try:
            with progress_bar(f"Counting {name}") as report:
                see_through(farm, job_id, report)
        except PomariumError as error:
            err.print(str(error))
            failed += 1
    console.print(f"Counted {len(queued) - failed} of {len(queued)} scans again.")
    rescore_after_import(farm, trained)
    raise Exit(int(failed > 0))


def export(
    what: Annotated[Export, Argument(help="What to export.")],
    out: Annotated[Path, Option(help="The extension picks the format: csv, xlsx, geojson, shp, zip or pdf.")],
    block: OnlyBlock = None,
    season: Annotated[int | None, Option(help="The harvest year. Default: the latest; for records, all.")] = None,
    date: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], help="The survey of this day.")] = None,
) -> None:
    """Write stored results to a file."""
    from scheduler.exporting.registry import write_export
    from scheduler.exporting.scope import Scope
    from scheduler.farm import own_farm

    scope = Scope(own_farm(), None if block is None else (block,), season, date.date() if date else None)
    console.print(f"Wrote {', '.join(map(str, write_export(what, scope, out)))}")
