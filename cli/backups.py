"""pomarium backup and pomarium restore"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cli.console import out as console
from cli.console import progress_bar


def backup(out: Annotated[Path, Option(help="The file to write, such as farm.zip.", dir_okay=False)]) -> None:
    """Write the records and the stored files to one file. The server may be running."""
    from scheduler.backups.saving import save_backup
    from scheduler.farm import own_farm

    with progress_bar("Backing up") as report:
        saved = save_backup(own_farm(), out, report)
    console.print(f"Wrote {out}: {saved.in_words()}, {out.stat().st_size / 1e6:,.1f} MB.")


def restore(
    file: Annotated[Path, Argument(help="A backup, of either database.", exists=True, dir_okay=False)],
    replace: Annotated[bool, Option("--replace", help="Back up the records that are here, and replace them.")] = False,
) -> None:
    """Check a backup, and make it this farm's records. Stop the server first."""
    from scheduler.backups import restoring
    from scheduler.farm import own_farm

    with progress_bar("Restoring") as report:
        done = restoring.restore(own_farm(), file, replace=replace, report=report)
    console.print(f"Restored {done.manifest.in_words()}, as of {done.manifest.made_utc.replace('T', ' ')} UTC.")
    if done.replaced:
        console.print(f"The records that were here are in {done.replaced}.")
