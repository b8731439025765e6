"""pomarium inspect"""

import json
from pathlib import Path
from typing import Annotated, Any

from rich.table import Table
from typer import Argument, Option

from cli.console import out
from cli.options import UnitsOption, UpOption
from cli.pictures import describe_picture, is_picture
from engine.names import SCAN_SUFFIXES, Units, Up

LISTED = {"channels": ("key", "quantity", "unit", "sensors", "count", "mean")}  # what fits on a screen
LISTED_ROWS = 60


def inspect(
    file: Annotated[Path, Argument(help="A scan, a photo, a cube, a logger's file, saved uplinks or a table.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    timezone: Annotated[str | None, Option(help="For a file that states none: Europe/Rome, or -05:00.")] = None,
    date_order: Annotated[str | None, Option(help="dmy, mdy or ymd, where the file's dates leave it open.")] = None,
    units: UnitsOption = None,
    up: UpOption = None,
) -> None:
    """Show how a file is understood. Nothing is stored."""
    if file.suffix.lower() in SCAN_SUFFIXES:
        about = _scan(file, units, up)
    elif is_picture(file):
        about = describe_picture(file)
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


def _scan(file: Path, units: Units | None, up: Up | None) -> dict[str, Any]:
    from engine.scan.formats import read_raw
    from engine.scan.read import METRES, read_scan

    scan = read_scan(file, units, up)
    xyz = read_raw(file, ()).xyz  # A scan's own points are in 32 bits, which would blur the last digits.
    xyz = xyz[:, (abs(xyz) < float("inf")).all(axis=0)] if scan.skipped_points else xyz
    crs = scan.frame.crs
    stated_m = crs.axis_info[0].unit_conversion_factor if crs and crs.is_projected else 0
    return {
        "kind": "scan",
        "points": len(scan.xyz_m),
        "min": xyz.min(axis=1).tolist(),
        "max": xyz.max(axis=1).tolist(),
        "has_colour": scan.rgb is not None,
        "epsg": crs and crs.to_2d().to_epsg(),
        "units": units or next((unit for unit, size_m in METRES.items() if abs(stated_m / size_m - 1) < 1e-4), None),
        "up": up or (Up.Z if crs else None),
    }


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
    return "" if value is None else "".join(sign if sign.isprintable() else " " for sign in str(value))
