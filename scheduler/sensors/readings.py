"""Store readings, and take back those of one source."""

import time
from collections.abc import Callable
from itertools import chain

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import readings, sensors, sources
from db.connect import writing
from db.models.types import storable
from db.readings import Change, Run
from scheduler.farm import Farm

LONGEST_RUN = 50_000
TURN_S = 0.4  # how long a large job holds the write lock at a time
PAUSE_S = 0.11  # A waiting writer tries SQLite's lock every 0.1 s.
BATCH = 100_000


def store_readings(conn: Connection, rows: pd.DataFrame, source_id: int | None = None) -> int:
    """`rows` has sensor, quantity, time [UTC seconds] and value. Returns how many were new."""
    if (rows := rows[np.isfinite(rows.value)]).empty:
        return 0
    (owner, names), (kind, quantities) = pd.factorize(rows.sensor), pd.factorize(rows.quantity)
    ids = sensors.ensure_sensors(conn, list(names))
    pair = np.array([ids[name] for name in names])[owner] * len(quantities) + kind
    time_s, value = rows.time.to_numpy(np.int64), rows.value.to_numpy(np.float64)
    order = np.lexsort((time_s, pair))
    pairs, starts = np.unique(pair[order], return_index=True)
    wanted = [(each // len(quantities), storable(quantities[each % len(quantities)])) for each in pairs.tolist()]
    known, runs, changes = sensors.ensure_channels(conn, set(wanted)), [], []
    for key, own in zip(wanted, np.split(order, starts[1:]), strict=True):
        channel_id, last_s = known[key]
        for at in range(0, len(own), LONGEST_RUN):
            part = own[at : at + LONGEST_RUN]
            runs.append(run := Run(channel_id, time_s[part], value[part]))
            changes.append(_added(conn, run, last_s))
    sources.add_portions(conn, source_id, runs)
    readings.note_changes(conn, changes)
    return sum(change.gained for change in changes)


def _added(conn: Connection, run: Run, last_s: int | None) -> Change:
    """A download usually repeats the past and adds to its end, and then only the end is scored again."""
    old = 0 if last_s is None else int(np.searchsorted(run.time_s, last_s, "right"))
    filled, appended = (
        readings.add(conn, Run(run.channel_id, run.time_s[part], run.value[part]))
        for part in (slice(old), slice(old, None))
    )
    first_s = run.time_s[old if appended and not filled else 0]
    return Change(run.channel_id, int(first_s), int(run.time_s[-1]), filled + appended)


def store_in_turns(farm: Farm, rows: pd.DataFrame, source_id: int) -> int:
    """In short transactions, so that live uplinks are stored in between."""
    added = 0
    if len(rows) > BATCH:
        rows = rows.sort_values(["sensor", "quantity"], kind="stable")
    batches = (rows.iloc[at : at + BATCH] for at in range(0, len(rows), BATCH))
    for turn, first in enumerate(batches):
        time.sleep(PAUSE_S if turn else 0)
        with writing(farm.database) as conn:
            until = time.monotonic() + TURN_S
            for batch in chain([first], batches):
                added += store_readings(conn, batch, source_id)
                if time.monotonic() >= until:
                    break
    return added


def take_back(farm: Farm, source_id: int, drop_file: Callable[[Connection, str], None]) -> int:
    """Remove a source, and the readings that nothing else gave. Returns their number."""
    removed = 0
    while True:
        with writing(farm.database) as conn:
            sources.finish_source(conn, source_id, None)
            until = time.monotonic() + TURN_S
            while time.monotonic() < until:
                if (run := sources.take_portion(conn, source_id)) is None:
                    if sha256 := sources.delete_source(conn, source_id):
                        drop_file(conn, sha256)
                    return removed
                removed += _removed(conn, run)
        time.sleep(PAUSE_S)


def _removed(conn: Connection, run: Run) -> int:
    others = [each.time_s + 1j * each.value for each in sources.overlapping(conn, run)]  # a pair as one number
    own = ~np.isin(run.time_s + 1j * run.value, np.concatenate([[], *others]))
    count = readings.remove(conn, Run(run.channel_id, run.time_s[own], run.value[own]))
    readings.note_changes(conn, [Change(run.channel_id, int(run.time_s[0]), int(run.time_s[-1]), -count)])
    return count
