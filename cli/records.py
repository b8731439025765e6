"""pomarium import and pomarium export"""

import os
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from cli.console import describe_counts, err, progress_bar
from cli.console import out as console
from cli.options import DeviceOption, UnitsOption, UpOption
from engine.errors import PomariumError
from engine.names import DEFAULT_BLOCK

if TYPE_CHECKING:
    from scheduler.farm import Farm
    from scheduler.intake import ScanDetails


class Table(StrEnum):
    TREES = "trees"


def import_files(
    files: Annotated[list[Path], Argument(help="LAS, LAZ or PLY scans.", exists=True, dir_okay=False)],
    block: Annotated[str, Option(help="The block they show. A new name makes a new block.")] = DEFAULT_BLOCK,
    date: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], help="The day of the scan. Default: today.")] = None,
    units: UnitsOption = None,
    up: UpOption = None,
    device: DeviceOption = None,
) -> None:
    """Count scans and store them. The same file twice changes nothing."""
    from scheduler.farm import own_farm
    from scheduler.intake import ScanDetails

    farm, failed = own_farm(), False
    for path in files:
        name = os.fsencode(path.name).decode(errors="replace")  # A memory card's names may not be UTF-8.
        try:
            _import_scan(farm, path, ScanDetails(name, block, date.date() if date else None, units, up, device))
        except (PomariumError, OSError) as error:  # One bad file does not hold up the rest.
            err.print(str(error))
            failed = True
    raise Exit(int(failed))


def _import_scan(farm: "Farm", path: Path, details: "ScanDetails") -> None:
    from scheduler.intake import stored_scan, submit_scan, withdraw
    from scheduler.worker import see_through

    with progress_bar(f"Counting {details.name}") as report, path.open("rb") as file:
        receipt = submit_scan(farm, file, details)
        if receipt.job_id is not None:
            try:
                see_through(farm, receipt.job_id, report)
            except KeyboardInterrupt:  # Or the next `serve` would store what the user has just cancelled.
                withdraw(farm, receipt)
                raise
    scan = stored_scan(farm, receipt.sha256)
    if scan is None:
        raise PomariumError(f"{details.name}: it was dismissed on the Scans page. Import it again to see why.")
    if scan["notes"]:
        err.print(f"{details.name}: {scan['notes']}")
    stored = "Stored" if receipt.job_id else "Nothing changed: it is already"
    console.print(
        f"{details.name}: {describe_counts(scan['tree_count'], scan['fruit_count'])}. {stored} in {scan['block']}."
    )


def export(
    table: Annotated[Table, Argument(help="What to export.")],
    out: Annotated[Path, Option(help="A .csv file.", dir_okay=False)],
    block: Annotated[str | None, Option(help="Only this block.")] = None,
) -> None:
    """Write stored results to a file."""
    from scheduler.exports import trees_csv
    from scheduler.farm import own_farm

    if out.suffix.lower() != ".csv":
        raise PomariumError(f"{out}: {table} are exported as CSV. Give a name that ends in .csv.")
    content = trees_csv(own_farm(), block)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(content)
    console.print(f"Wrote {out}")
