"""The records themselves: everything that was measured, and by which model, and who changed what."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from db import captures, research, surveys, trees
from engine.errors import PomariumError
from engine.orchard.poses import apply
from engine.orchard.tally import EAST_NORTH
from scheduler.access.changes import all_changes
from scheduler.crop.ledger import read_ledger
from scheduler.crop.tree_crop import with_crop
from scheduler.exporting.scope import Scope
from scheduler.exports import TREE_COLUMNS, in_columns, tree_table
from scheduler.orchard.yields import View, in_walking_order, survey_list
from scheduler.scores.listing import score_tables
from scheduler.sensors.export import reading_tables

FRUIT_COLUMNS = [
    *("block", "tree", "date", "scan", "fruit_id", "x", "y", "z"),
    *("lon", "lat", "diameter_mm", "confidence", "model_version"),
]


def last_surveyed(scope: Scope) -> pd.DataFrame:
    view = View(scope.season)
    if scope.day:
        with scope.farm.database.connect() as conn:
            if (made := scope.surveys(conn, survey_list(conn))).empty:
                raise PomariumError(f"There is no survey of {scope.day}. The Surveys page lists them.")
        view = View.of(made.iloc[-1])
    return tree_table(scope.farm, scope.names, view)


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


def readings(scope: Scope) -> Iterator[pd.DataFrame]:
    """In parts, since there may be millions. A season is the calendar year, and a day is UTC's."""
    span = scope.day or (scope.season and str(scope.season))
    for block in scope.blocks or [None]:
        yield from reading_tables(scope.farm, block, span=np.datetime64(span) if span else None)


def scores(scope: Scope) -> Iterator[pd.DataFrame]:
    for table in score_tables(scope.farm, scope.names, scope.season):
        yield table if scope.day is None else table[table.date == scope.day]


def changes(scope: Scope) -> pd.DataFrame:
    return all_changes(scope.farm)
