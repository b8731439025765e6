"""Which of the sensors in place need a visit."""

import time
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from db import readings, sensors
from engine.scoring.cleaning import POSSIBLE
from engine.scoring.health import DARKEST_PAR, HOUR_S, RECENT_S, SILENT_S, Health, State, sensor_health
from engine.scoring.names import Quantity
from scheduler.farm import Farm
from scheduler.sensors.placements import in_place

COLUMNS = ["sensor", "quantity", "state", "why", "last_reading"]


def sensor_states(farm: Farm, now_s: float | None = None) -> pd.DataFrame:
    """A row for each scored quantity that is silent, stuck or out of range. Columns: COLUMNS, with times in UTC."""
    now_s = time.time() if now_s is None else now_s
    with farm.database.connect() as conn:
        placed = in_place(sensors.placements(conn), date.fromtimestamp(now_s)).drop_duplicates("sensor_id")
        channels = sensors.channels(conn, placed.sensor_id)
        channels = channels[channels.quantity.isin(POSSIBLE)]
        judged = [(each, _health(conn, each, now_s)) for each in _suspects(conn, channels, now_s).itertuples()]
    rows = [(each.sensor, each.quantity, str(its.state), its.why, each.last_s) for each, its in judged]
    unheard = placed.sensor[~placed.sensor_id.isin(channels.sensor_id)]
    rows += [(name, None, str(State.SILENT), "No readings that can be scored have come.", None) for name in unheard]
    states = pd.DataFrame(rows, columns=COLUMNS).astype({"quantity": "str", "last_reading": float})
    states = states.assign(last_reading=pd.to_datetime(states.last_reading, unit="s", utc=True))
    return states[states.state != State.WORKING].reset_index(drop=True)


def _suspects(conn: Connection, channels: pd.DataFrame, now_s: float) -> pd.DataFrame:
    """One query clears most: their last day is recent, and its values vary and are possible."""
    recent = channels[channels.last_s.between(now_s - SILENT_S, now_s + HOUR_S)]
    recent = recent.join(readings.last_ranges(conn, recent.index, 24 * HOUR_S))
    lowest, highest = (
        recent.quantity.map({key: ends[end] for key, ends in POSSIBLE.items()}).astype(float) for end in (0, 1)
    )
    possible = (recent.low >= lowest) | ((recent.quantity == Quantity.PAR) & (recent.low > DARKEST_PAR))
    varied = (recent.low < recent.high) | (recent.quantity == Quantity.BRANCH_ANGLE)
    return channels.drop(recent.index[possible & (recent.high <= highest) & varied])


def _health(conn: Connection, channel: Any, now_s: float) -> Health:
    until_s = int(now_s) + HOUR_S
    last_s = channel.last_s if channel.last_s <= until_s else readings.last_until(conn, channel.Index, until_s)
    if last_s is None:
        return Health(State.SILENT, "Its readings are all in the future. Check its clock.")
    if last_s < now_s - RECENT_S:
        return sensor_health([last_s], [0], channel.quantity, now_s)
    _, time_s, value = readings.between(conn, channel.Index, int(now_s) - RECENT_S, until_s)
    return sensor_health(time_s, value, channel.quantity, now_s)
