"""Rename and join sensors, type readings in, and read a stored file anew."""

from dataclasses import replace
from io import BytesIO

import pandas as pd

from db import readings, sensors, sources
from db.connect import writing
from db.readings import Change
from engine.errors import PomariumError
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.importing import take_in
from scheduler.orchard.naming import tidy_name
from scheduler.sensors.placements import replace_stays, stays_of
from scheduler.sensors.stays import with_stay
from scheduler.tables.check import tidy_names

TYPED = "Typed in"


def rename_sensor(farm: Farm, sensor_id: int, name: str) -> None:
    """Files and uplinks that bear its old name still reach it."""
    name = tidy_name(tidy_names(pd.Series([name])).iloc[0], "sensor")
    with writing(farm.database) as conn:
        if sensors.find_sensors(conn, [name]).get(name, sensor_id) != sensor_id:
            raise PomariumError(f"Another sensor is or was called {name}. If they are one logger, join them.")
        sensors.rename(conn, sensor_id, name)


def join_sensors(farm: Farm, sensor_id: int, into_id: int) -> None:
    """One logger that came under two names. Its readings, places and name go to the other."""
    with writing(farm.database) as conn:
        if len({sensor_id, into_id} & set(sensors.all_sensors(conn).index)) < 2:
            raise PomariumError("Choose another sensor to join it to.")
        known = stays_of(sensors.placements(conn, [sensor_id, into_id]))
        stays = known.get(into_id, [])
        try:
            for stay in known.get(sensor_id, []):
                stays = with_stay(stays, stay, None)
        except PomariumError as error:
            raise PomariumError(f"They cannot be one sensor: {error}") from error
        replace_stays(conn, {sensor_id: [], into_id: stays})
        for old in sensors.channels(conn, [sensor_id]).itertuples():
            heir_id = sensors.ensure_channels(conn, {(into_id, old.quantity)})[into_id, old.quantity][0]
            run = readings.between(conn, old.Index, old.first_s, old.last_s)
            gained = readings.add(conn, run._replace(channel_id=heir_id))
            readings.remove(conn, run)
            readings.note_changes(conn, [Change(heir_id, old.first_s, old.last_s, gained)])
            sources.move_portions(conn, old.Index, heir_id)
        sensors.retire(conn, sensor_id, into_id)


def type_readings(farm: Farm, typed: pd.DataFrame, timezone: str | None) -> str:
    """Rows of a readings table, which go the way of any file."""
    typed = typed.dropna(how="all")
    if typed.empty or typed[["time", "sensor"]].isna().any(axis=None) or typed.count(axis=1).min() < 3:
        raise PomariumError("Give each row a time, a sensor and at least one value.")
    text = typed.dropna(axis=1, how="all").to_csv(index=False, date_format="%Y-%m-%d %H:%M:%S")
    return take_in(farm, BytesIO(text.encode()), Details(TYPED, timezone=timezone)).message or ""


def read_anew(farm: Farm, source_id: int, choices: Details) -> str:
    """With another zone, order of dates or meaning of columns."""
    with farm.database.connect() as conn:
        source = sources.find_sources(conn, id=source_id)
    if source.empty or not (path := farm.given_file(source.sha256.iloc[0])).exists():
        raise PomariumError("That file is no longer stored. Upload it again.")
    with path.open("rb") as file:
        return take_in(farm, file, replace(choices, name=source.name.iloc[0])).message or ""
