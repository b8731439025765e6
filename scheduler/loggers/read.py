"""Read a logger's file, or tell it from an orchard table."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

import pandas as pd

from scheduler.details import Details
from scheduler.loggers.channels import check_mapping
from scheduler.loggers.columns import Cells, file_mark, find_cells, logger_names, long_columns, read_values
from scheduler.loggers.formats import NOT_READINGS, STATED_ZONE
from scheduler.loggers.quantities import SCORED
from scheduler.loggers.readings import Readings, gather, sensor_name
from scheduler.loggers.sheets import Sheet, check_rows_fit, find_sheets
from scheduler.loggers.times import offsets_s, read_times
from scheduler.loggers.uplinks import read_saved_uplinks
from scheduler.loggers.values import Recorded, with_units, without_codes
from scheduler.loggers.zones import (
    NeedsTimezone,
    UsualZone,
    given_zone,
    shows_summer_time,
    standard_time,
    to_utc,
    zone_in,
)
from scheduler.tables.errors import UnknownColumns, refuse_first
from scheduler.tables.grid import Grid, read_grids, read_text
from scheduler.tables.read import Table, only_table, read_tables

__all__ = ["NeedsTimezone", "Readings", "read_contents", "read_file"]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read_file(
    path: Path,
    name: str,
    timezone: str | None = None,
    day_order: str | None = None,
    mapping: dict[str, str] | None = None,
) -> Table | Readings:
    """A file's readings or its one table.

    Args:
        timezone: For a file that states none.
        mapping: For a table, as in `read_tables`. For readings, it gives a heading its quantity, or "ignore".
    """
    told = Details(name, columns=mapping or {}, quantities=mapping or {}, date_order=day_order, timezone=timezone)
    tables, readings = read_contents(path, told)
    return readings or only_table(tables, name)


def read_contents(
    path: Path, told: Details, usual_zone: Callable[[list[str], list[Table]], UsualZone] = lambda *_: UsualZone()
) -> tuple[list[Table], Readings | None]:
    """All that a file holds. `usual_zone` is asked, with its sensors and tables, if no zone is stated or given."""
    name, tables = told.name, []
    if _is_json(path, name):
        return [], read_saved_uplinks(read_text(path, name), name, told.quantities)
    sheets = find_sheets(grids := read_grids(path, name))
    logged = [sheet.grid for sheet in sheets if sheet.is_certain]
    others = [grid for grid in grids if not logged or (grid not in logged and not NOT_READINGS.fullmatch(grid.sheet))]
    try:
        if others:
            tables = read_tables(others, name, {} if logged else told.columns, told.date_order)
    except UnknownColumns:
        if not logged and not any(sheet.is_likely for sheet in sheets):
            raise
    if tables and not logged:
        return tables, None
    taken = {table.sheet for table in tables}
    grids, sheets = [g for g in grids if g.sheet not in taken], [s for s in sheets if s.grid.sheet not in taken]
    options = told.timezone, told.date_order, told.quantities
    return tables, _read_sheets(grids, sheets, name, *options, lambda sensors: usual_zone(sensors, tables))


def holds_uplinks(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb'"(end_device_ids|deviceInfo|devEUI)"', file.read(1 << 16)))


def _is_json(path: Path, name: str) -> bool:
    with path.open("rb") as file:
        return name.lower().endswith(JSON_SUFFIXES) or file.read(64).lstrip(b"[ \r\n\t").startswith(b"{")


def _read_sheets(
    grids: list[Grid],
    sheets: list[Sheet],
    name: str,
    timezone: str | None,
    day_order: str | None,
    mapping: Mapping[str, str],
    usual_zone: Callable[[list[str]], UsualZone],
) -> Readings:
    given, supplied, shown = given_zone(timezone), None, False
    parts = []
    for sheet in sheets:
        place = f"{name}, sheet {sheet.grid.sheet}" if len(sheets) > 1 else name
        check_rows_fit(sheet, place)
        loggers, sensor_column = logger_names(sheet, name, len(sheets) > 1)
        parts.append((sheet, place, loggers, find_cells(sheet, loggers, sensor_column, mapping, place)))
    check_mapping(mapping, (each.channel.key for *_, cells in parts for each in cells), name)
    found: list[Recorded] = []
    others = [grid.sheet for grid in grids if all(grid is not sheet.grid for sheet in sheets)]
    notes = [
        f'The sheet "{title}" holds no readings, and is left out.'
        for title in others
        if not NOT_READINGS.fullmatch(title)
    ]

    def supply_zone(sheet: Sheet, wall: pd.Series, series: pd.Series) -> tzinfo:
        nonlocal supplied, shown
        sensors = sorted({sensor for *_, own, its in parts for sensor in _sensors(own, its)})
        usual = UsualZone(timezone) if timezone else usual_zone(sensors)
        if not (zone := given_zone(supplied := usual.name)):
            raise NeedsTimezone(
                f"{name}: the file does not say which time zone its clock kept. Give it with --timezone, "
                "as a name such as America/Chicago or, if the clock never changes, an offset such as -06:00.",
                sensors,
            )
        standard = usual.of_block and sheet.format.standard_time and standard_time(zone, wall.max().year)
        if not standard or (shown := shows_summer_time(wall, series, zone)):
            return zone
        notes.append(f"Such loggers keep standard time. If this one does not, import it again with {zone} as its zone.")
        supplied = str(standard)
        return standard

    for sheet, place, loggers, cells in parts:
        times = _utc(sheet, place, loggers, day_order, given, supply_zone, notes)
        found += with_units(without_codes(_recorded(sheet, cells, loggers, times, place, notes)))
    return replace(gather(found, notes, sheets[0].format.name), zone=supplied, zone_shown=shown)


def _sensors(loggers: pd.Series, cells: list[Cells]) -> set[str]:
    scored = [each for each in cells if each.channel.quantity in SCORED] or cells
    return {sensor_name(own, each.channel.suffix) for each in scored for own in loggers.iloc[each.rows].unique() if own}


def _utc(
    sheet: Sheet,
    name: str,
    loggers: pd.Series,
    day_order: str | None,
    given: tzinfo | None,
    supply_zone: Callable[[Sheet, pd.Series, pd.Series], tzinfo],
    notes: list[str],
) -> pd.Series:
    """Each row's moment, or NaT."""
    times = read_times(sheet.stamps, name, day_order, given)
    if 2 * times.wall.notna().sum() < (written := sheet.stamps.str.contains(r"\d")).sum() or (
        len(times) and times.wall.isna().all()
    ):
        wrong = times.wall.isna() & (written | ~written.any())
        stamps = sheet.stamps.rename(sheet.headings[sheet.time_columns[0]])
        refuse_first(wrong, stamps, name, "is not a date with a time of day. Write it as 2025-03-31 14:00.")
    if (at := sheet.column("utc offset", "offset", "timezone", "tz")) is not None:
        times["offset"] = times.offset.fillna(pd.to_timedelta(offsets_s(sheet.body[at], given), unit="s"))
    utc = times.wall - times.offset
    if not (local := times.wall.notna() & utc.isna()).any():
        return utc
    stated = [f"{sheet.headings[each]} {sheet.under[each]}" for each in sheet.time_columns]
    stated += STATED_ZONE.findall(sheet.about)
    if at is not None and sheet.body[at].nunique() == 1:
        stated.append(sheet.body[at].iloc[0])
    variable = long_columns(sheet)[0]
    series = loggers if variable is None else loggers + "\n" + sheet.body[variable]
    wall, series = times.wall[local], series[local]
    zone = next(filter(None, (zone_in(text, given) for text in stated)), None) or supply_zone(sheet, wall, series)
    moved, remarks = to_utc(wall, series, zone, sheet.format.steady_clock)
    notes += remarks
    return utc.fillna(moved)


def _recorded(
    sheet: Sheet, found: list[Cells], loggers: pd.Series, times: pd.Series, name: str, notes: list[str]
) -> list[Recorded]:
    widths = sheet.grid.widths[sheet.body.index]
    faults = {"with no time that can be read": times.isna(), "with no sensor": loggers == ""}
    if len(widths) > 10 and widths.iloc[-1] < widths.iloc[:-1].min():
        faults["that are cut short"] = pd.Series(widths.index == widths.index[-1], widths.index)
    sound = ~pd.DataFrame(faults).any(axis=1).to_numpy()
    if not sound.all():
        valued = sheet.body[~sound].apply(lambda cells: cells.str.fullmatch(r"[-+\d.,]*\d")).any(axis=1)
        for fault, rows in faults.items():
            notes += _left_out(f"Rows {fault}", list(valued.index[valued & rows[~sound]]))
    seconds, owners = times.to_numpy("datetime64[s]").astype("int64"), pd.Categorical(loggers)
    mark, recorded = file_mark(found), []
    for each in found:
        kept = sound[each.rows]
        rows = each.rows[kept]
        if (read := read_values(Cells(each.channel, rows, each.text[kept]), mark, name)) is None:
            continue
        channel, values, marked, unread = read
        notes += _left_out(f'Cells under "{channel.key}" that are not numbers', unread)
        recorded.append(Recorded(channel, owners[rows].remove_unused_categories(), seconds[rows], values, marked))
    return recorded


def _left_out(what: str, lines: list[int]) -> list[str]:
    listed = ", ".join(map(str, lines[:10])) + " and more" * (len(lines) > 10)
    return [f"{what}, left out: {len(lines):,} (line{'s' * (len(lines) > 1)} {listed})."] if lines else []
