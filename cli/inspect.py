"""pomarium inspect"""

import json
from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Argument, Option

from cli.console import out
from cli.options import ScaleOption, UnitsOption, UpOption, scaled
from cli.pictures import describe_picture, is_picture

LISTED = {"channels": ("key", "quantity", "unit", "sensors", "count", "mean")}  # what fits on a screen
LISTED_ROWS = 60


def inspect(
    file: Annotated[Path, Argument(help="A scan, a photo, a cube, a logger's file, saved uplinks or a table.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    timezone: Annotated[str | None, Option(help="For a file that states none: Europe/Rome, or -05:00.")] = None,
    date_order: Annotated[str | None, Option(help="dmy, mdy or ymd, where the file's dates leave it open.")] = None,
    units: UnitsOption = None,
    up: UpOption = None,
    scale: ScaleOption = None,
) -> None:
    """Show how a file is understood. Nothing is stored."""
    from engine.scan.formats import is_scan

    if is_picture(file):
        about = describe_picture(file)
    elif is_scan(file, file.name):
        from engine.scan.describe import describe_scan

        about = describe_scan(file, scaled(units, scale), up)
    else:
        from scheduler.loggers.describe import describe_readings, describe_table
        from scheduler.loggers.read import Readings, read_file

        found = read_file(file, str(file), timezone, date_order)
        about = describe_readings(found) if isinstance(found, Readings) else describe_table(found)
    if as_json:
        print(json.dumps(about, indent=1, default=str))
        return
    for key, value in about.items():
        if key == "notes":
            out.print(*value, sep="\n")
        elif key in ("channels", "first_rows") and value:
            out.print(_listing(value, LISTED.get(key) or tuple(value[0])))
        else:
            out.print(f"{key.replace('_', ' ')}: {_shown(value) or 'unknown'}")


def _listing(rows: list[dict[str, Any]], keys: tuple[str, ...]) -> Table:
    more = f"and {len(rows) - LISTED_ROWS:,} more" if len(rows) > LISTED_ROWS else None
    table = Table(box=None, caption=more)
    for key in keys:
        table.add_column("column" if key == "key" else key, overflow="fold")
    for row in rows[:LISTED_ROWS]:
        table.add_row(*(_shown(row[key]) for key in keys))
    return table


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value[:20])) + ", ..." * (len(value) > 20) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    value = round(value, 8) if isinstance(value, float) else value
    return "" if value is None else "".join(sign if sign.isprintable() else " " for sign in str(value))
