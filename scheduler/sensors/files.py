"""Import a logger's file, read it anew with other choices, or undo it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from db import blocks, sensors, sources
from db.connect import writing
from scheduler.details import Details
from scheduler.disk import at_work, scratch
from scheduler.farm import Farm
from scheduler.leftovers import readings_label, undo_source, when_possible
from scheduler.loggers.quantities import SCORED
from scheduler.loggers.read import Readings, read_contents
from scheduler.loggers.zones import UsualZone, given_zone, standard_time
from scheduler.sensors.readings import PAUSE_S, store_in_turns
from scheduler.tables.headings import squeezed
from scheduler.tables.kinds import BLOCKS
from scheduler.tables.read import Table
from scheduler.words import counted, one_line, some_of

CHOICES = ("timezone", "date_order", "quantities")


def read_given(farm: Farm, path: Path, sha256: str, details: Details) -> tuple[list[Table], Readings | None, Details]:
    """What the file holds, and how it was read: as told, or else as it or its logger's last file was."""
    with farm.database.connect() as conn:
        earlier = sources.find_sources(conn, 1, sha256=sha256)
    usual_zone: Callable[[list[str], list[Table]], UsualZone] = partial(_usual_zone, farm, details.block)
    for choices, about in zip(earlier.choices, earlier.found, strict=True):
        details = replace(details, **{key: getattr(details, key) or value for key, value in choices.items()})
        usual_zone = usual_zone if details.block else partial(lambda zone, *_: UsualZone(zone), about["zone"])
    tables, found = read_contents(path, details, usual_zone)
    if found is None:
        return tables, None, details
    usual = _last_choices(farm, list(found.channels.sensor.unique()))
    if found.zone_shown or (found.zone and found.zone == usual.get("timezone")):  # The next download keeps it.
        details = replace(details, timezone=found.zone)
    mapping = usual.get("quantities", {})
    headings = set(found.channels.key.map(squeezed))
    if mapping and not details.quantities and headings.issuperset(map(squeezed, mapping)):
        details = replace(details, quantities=mapping)
        tables, found = read_contents(path, details, usual_zone)
    return tables, found, details


def _last_choices(farm: Farm, names: Sequence[str]) -> dict[str, Any]:
    with farm.database.connect() as conn:
        return sources.last_choices(conn, sensors.find_sensors(conn, names).values())


def _usual_zone(farm: Farm, block: str | None, names: list[str], beside: list[Table]) -> UsualZone:
    """That of the named block, or of the sensors' blocks, or of the whole farm."""
    with farm.database.connect() as conn:
        zones = blocks.all_blocks(conn).set_index("folded_name").timezone
        placed = sensors.placements(conn, sensors.find_sensors(conn, names).values()).block.str.casefold()
    for table in beside:
        if table.kind is BLOCKS and "timezone" in table.rows:
            zones = table.rows.timezone.set_axis(table.rows.block.str.casefold()).combine_first(zones)
    for own in ([one_line(block).casefold()] if block else [], placed.unique(), zones.index):
        if len(shared := zones.reindex(own).dropna().unique()):
            # A logger that was said to keep one offset all year still does.
            told = _last_choices(farm, names).get("timezone")
            return UsualZone(told or (shared[0] if len(shared) == 1 else None), of_block=not told)
    return UsualZone()


def store_file(farm: Farm, found: Readings, copy: Path | None, sha256: str | None, details: Details) -> str:
    """Whole or not at all. The same file with other choices takes the place of what it gave before."""
    while at_work(farm.folder, readings_label(sha256)):  # Another process is storing the same file.
        time.sleep(PAUSE_S)
    with scratch(farm.folder, readings_label(sha256)):  # An unfinished source that nobody holds is taken back.
        return _store_file(farm, found, copy, sha256, details)


def _store_file(farm: Farm, found: Readings, copy: Path | None, sha256: str | None, details: Details) -> str:
    choices = {key: getattr(details, key) for key in CHOICES}
    names = sorted(set(found.channels.sensor))
    columns = found.channels.drop_duplicates("key").set_index("key")[["quantity", "unit"]].T.to_dict("list")
    about = {"zone": found.zone, "sensors": names, "columns": columns, "order": details.date_order}
    if found.rows.empty:
        return " ".join(["Stored 0 readings.", *found.notes])
    with writing(farm.database) as conn:
        twins = sources.find_sources(conn, sha256=sha256 or "")
        # Under another name, a file that names no sensor is another logger's.
        twins = twins[(twins.name == details.name) | twins.found.map(lambda its: its["sensors"] == names)]
        if (twins.added.notna() & twins.found.map(lambda its: its == about)).any():
            return "Nothing changed: it is already stored."
        facts = {"name": details.name, "sha256": sha256, "choices": choices, "found": about}
        source_id = sources.add_source(conn, **facts, readings=len(found.rows))
        if copy and sha256 and copy.exists():
            farm.keep_file(copy, sha256)
    try:
        added = store_in_turns(farm, found.rows, source_id)
    except BaseException:
        with when_possible():
            undo_source(farm, source_id)
        raise
    with writing(farm.database) as conn:  # In one step, so that a kill leaves either the earlier import or this.
        for twin_id in twins.index:
            sources.finish_source(conn, twin_id, None)
        sources.finish_source(conn, source_id, added)
        ids = sensors.find_sensors(conn, names)
        placed = set(sensors.placements(conn, ids.values()).sensor_id)
    removed = sum(undo_source(farm, twin_id) for twin_id in twins.index)
    told = _report(found, added, [name for name in ids if ids[name] not in placed])
    return told + f" This replaces its earlier import, of which {counted(removed, 'reading')} went." * bool(len(twins))


def _report(found: Readings, added: int, unplaced: list[str]) -> str:
    rows, columns = found.rows, found.channels.drop_duplicates("key")
    first, last = (f"{pd.Timestamp(end, unit='s'):%Y-%m-%d %H:%M}" for end in (rows.time.min(), rows.time.max()))
    repeated = f"; {len(rows) - added:,} more were there already" if added < len(rows) else ""
    told = [f"Stored {counted(added, 'new reading')}{repeated}. They run from {first} to {last} UTC."]
    if zone := given_zone(found.zone):
        told.append(f"Its clock was read as {found.zone}.")
        if standard_time(zone, int(last[:4])) and not found.zone_shown:
            told.append("If the logger stays on standard time all year, import it again with that offset as its zone.")
    scored = columns[columns.quantity.isin(SCORED)]
    meanings = [f'"{each.key}" as {each.quantity} ({each.unit})' for each in scored.itertuples()]
    if meanings:
        told.append(f"Read {some_of(meanings, 8)}.")
    if len(scored) < len(columns):
        told.append(f"Kept but not scored: {some_of(list(columns.key.drop(scored.index)))}.")
    if unplaced:
        told.append(f"Say where these hang, on the Sensors page or in a sensors table: {some_of(unplaced)}.")
    return " ".join([*told, *found.notes])
