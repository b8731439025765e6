"""Where sensors hang, from a table or from a page."""

from collections import defaultdict
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from db import blocks, sensors
from db.connect import writing
from db.frames import records
from engine.errors import PomariumError
from scheduler.farm import Farm
from scheduler.orchard.blocks import with_tree_ids
from scheduler.sensors.stays import Stay, checked, with_stay
from scheduler.tables.check import check_rows
from scheduler.tables.kinds import SENSORS
from scheduler.words import counted, some_of

STORED = ("block_id", "tree_id", "role", "first_day", "last_day")
MOST_STAYS = 500


def store_placements(conn: Connection, rows: pd.DataFrame) -> str:
    """A sensors table adds to what is known. A new place closes the old one, from its `from` day or else from today."""
    old_blocks = blocks.all_blocks(conn).index
    told = stays_of(_with_ids(conn, rows))
    known = stays_of(sensors.placements(conn, told))
    names, today = sensors.all_sensors(conn).name, date.today()
    changed, undated = {}, []
    for sensor_id, own in told.items():
        stays, alone = known.get(sensor_id, []), list[Stay]()
        try:
            for new in sorted(own, key=lambda each: each.start):
                alone = with_stay(alone, new, None)  # The table must agree with itself.
                over = any(other.start > new.start and other.excludes(new) for other in own)
                stays = with_stay(stays, new, None if over else today)
        except PomariumError as error:
            raise PomariumError(f"Sensor {names[sensor_id]}: {error}") from error
        if stays != known.get(sensor_id):
            changed[sensor_id] = stays
            if today in {each.first_day for each in stays} - {each.first_day for each in own}:
                undated.append(names[sensor_id])
    replace_stays(conn, changed)
    if not changed:
        return "Nothing changed: these places are already stored."
    moved = (
        f" With no `from` day, these count as moved today, and earlier readings stay with the old place: "
        f"{some_of(undated)}. Correct that on the Sensors page."
    )
    made = list(blocks.all_blocks(conn).name.drop(old_blocks))  # A slip in a block's name must not pass unseen.
    new_blocks = f" New blocks: {some_of(made)}." if made else ""
    return f"Stored the places of {counted(len(changed), 'sensor')}.{new_blocks}{moved if undated else ''}"


def place_sensors(farm: Farm, typed: pd.DataFrame) -> str:
    """Rows of a sensors table, from a page."""
    rows = check_rows(typed, SENSORS, "The places")
    with writing(farm.database) as conn:
        return store_placements(conn, rows)


def correct_places(farm: Farm, sensor: str, typed: pd.DataFrame) -> None:
    """Put these in place of all that is known of where a sensor has hung."""
    rows = check_rows(typed.dropna(how="all").assign(sensor=sensor), SENSORS, "The places")
    with writing(farm.database) as conn:
        sensor_id = sensors.ensure_sensors(conn, [sensor])[sensor]
        stays = stays_of(_with_ids(conn, rows)).get(sensor_id, [])
        try:
            replace_stays(conn, {sensor_id: checked(stays)})
        except PomariumError as error:
            raise PomariumError(f"Sensor {sensor}: {error}") from error


def in_place(placements: pd.DataFrame, day: date) -> pd.DataFrame:
    return placements[(placements.first_day.fillna(day) <= day) & (placements.last_day.fillna(day) >= day)]


def stays_of(placements: pd.DataFrame) -> dict[int, list[Stay]]:
    found = defaultdict(list)
    for row in records(placements):
        where = f"{row['block']}{', tree ' + row['tree'] if row['tree'] else ''} ({row['role']})"
        found[row["sensor_id"]].append(Stay(**{name: row[name] for name in STORED}, where=where))
    return dict(found)


def replace_stays(conn: Connection, stays: dict[int, list[Stay]]) -> None:
    rows = [
        {name: getattr(each, name) for name in STORED} | {"sensor_id": sensor_id}
        for sensor_id, own in stays.items()
        for each in own
    ]
    sensors.replace_placements(conn, stays, rows)


def _with_ids(conn: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reindex(columns=[column.name for column in SENSORS.columns]).astype({"tree": "str"})
    rows = rows.rename(columns={"from": "first_day", "to": "last_day"}).reset_index(drop=True)
    if rows.sensor.str.casefold().value_counts().max() > MOST_STAYS:
        raise PomariumError(f"A sensor has over {MOST_STAYS} rows. Give a row for each place, not for each reading.")
    rows["sensor_id"] = rows.sensor.map(sensors.ensure_sensors(conn, list(rows.sensor.unique())))
    return with_tree_ids(conn, rows)
