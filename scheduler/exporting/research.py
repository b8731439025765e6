"""Everything that was measured, with the model that measured it."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from db import captures, research, surveys, trees
from engine.orchard.poses import apply
from engine.orchard.tally import EAST_NORTH
from scheduler.crop.ledger import read_ledger
from scheduler.crop.tree_crop import with_crop
from scheduler.exporting.scope import Scope
from scheduler.exports import TREE_COLUMNS, in_columns
from scheduler.orchard.yields import in_walking_order

FRUIT_COLUMNS = [
    *("block", "tree", "date", "scan", "fruit_id", "x", "y", "z"),
    *("lon", "lat", "diameter_mm", "confidence", "model_version"),
]


def survey_table(scope: Scope) -> pd.DataFrame:
    """A row for each tree in each survey. `count` is of fruit, clusters or buds, by the stage."""
    with scope.farm.database.connect() as conn:
        ledger = read_ledger(conn)
        wanted = scope.surveys(conn, ledger.surveys)
        counts = surveys.counts_in(conn, wanted.index).join(wanted[["day", "stage", "source", "order"]], on="survey_id")
        known = in_walking_order(trees.shown(conn, wanted.block_id.unique()))
        table = known.join(counts.set_index("tree_id"), how="inner").sort_values(["block_id", "order"], kind="stable")
        table = in_columns(conn, ledger, with_crop(conn, ledger, table))
    return table[[*TREE_COLUMNS, "stage", "source"]].rename(columns={"fruit_count": "count"})


def fruit_table(scope: Scope) -> pd.DataFrame:
    """Each fruit as each scan found it, so one that two scans saw is there twice."""
    with scope.farm.database.connect() as conn:
        ledger, block_ids = read_ledger(conn), scope.block_ids(conn)
        wanted = scope.surveys(conn, ledger.surveys).index
        scans = captures.find_captures(conn, {key for each in wanted for key in surveys.capture_ids(conn, each)})
        if scope.season is None and scope.day is None:  # with those that show no tree, or wait to be placed
            scans = captures.find_captures(conn, withdrawn=False)
        fruit = research.fruit_in(conn, scans.index)
        known = trees.by_id(conn, fruit.tree_id.dropna().unique())
        known = trees.by_id(conn, {*known.index, *known.merged_into.dropna()})
    lon_lat = np.full((len(fruit), 2), np.nan)
    for key, rows in fruit.groupby("capture_id").indices.items():
        if scans.pose[key] is not None and not scans.floating[key]:
            lon_lat[rows] = apply(np.array(scans.pose[key]), fruit[EAST_NORTH].iloc[rows]).round(8)
    owner = fruit.tree_id.map(known.merged_into).fillna(fruit.tree_id)
    block_id = owner.map(known.block_id).fillna(fruit.capture_id.map(scans.block_id))
    table = fruit.join(scans[["name", "day", "model_version"]], on="capture_id").assign(
        block=block_id.map(ledger.blocks.name),
        tree=owner.map(known.name[~known.removed]),
        lon=lon_lat[:, 0],
        lat=lon_lat[:, 1],
    )
    table = table.rename(columns={"name": "scan", "day": "date", "number": "fruit_id"})[FRUIT_COLUMNS]
    return table if scope.blocks is None else table[block_id.isin(block_ids)]


def reading_table(scope: Scope) -> pd.DataFrame:
    """A column for each quantity, as they are imported. Two values for one moment take two rows."""
    years = (scope.season, scope.season + 1) if scope.season else (1900, 9999)
    span_s = [int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in years]
    tables = [pd.DataFrame(columns=["time", "sensor"], dtype="str")]
    with scope.farm.database.connect() as conn:
        for sensor_id, name in research.sensors_in(conn, scope.block_ids(conn) if scope.blocks else None).items():
            long = research.readings_of(conn, sensor_id, *span_s)
            long = long.assign(repeat=long.groupby(["time_s", "quantity"]).cumcount())
            wide = long.pivot(index=["time_s", "repeat"], columns="quantity", values="value").reset_index()
            time = np.datetime_as_string(wide.time_s.to_numpy("datetime64[s]"), timezone="UTC")
            tables.append(wide.drop(columns=["time_s", "repeat"]).assign(time=time, sensor=name))
    return pd.concat(tables, ignore_index=True)
