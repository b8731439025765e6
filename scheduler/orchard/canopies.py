"""Canopy sizes as they were last measured, what a pruning took from them, and what maps showed between the trees."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sqlalchemy import Connection

from db import canopies, captures, trees
from engine.names import Standing
from engine.orchard.poses import apply
from engine.orchard.tally import EAST_NORTH
from scheduler.orchard.places import LON_LAT

NEAR_PRUNING = timedelta(45)  # Over longer, growth and leaf fall change a canopy more than the saw does.
SPOT_COLUMNS = ["kind", "x", "y", *EAST_NORTH, "height_m", "width_m"]


def canopy_figures(conn: Connection, shown: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """Some trees with the sizes, `day` and `status` from the last of the `listed` surveys that says either.

    With `before_m3` and `removed_share` where a pruning is on record with a survey shortly before it and one after.
    """
    rows = canopies.measured(conn, listed.index).join(listed[["day", "order"]], on="survey_id").sort_values("order")
    last = rows.drop_duplicates("tree_id", keep="last").set_index("tree_id")
    table = shown.drop(columns="height_m", errors="ignore").join(last)
    table["status"] = table.status.fillna(str(Standing.UNSCANNED))
    return table.join(_removal(rows.dropna(subset="canopy_volume_m3"), canopies.pruned(conn, shown.block_id.unique())))


def _removal(rows: pd.DataFrame, pruned: pd.DataFrame) -> pd.DataFrame:
    """For each tree's last pruning that has both. A survey on the day itself is after, unless none came before."""
    views = rows[["tree_id", "day", "order", "canopy_volume_m3"]].merge(pruned, on="tree_id")
    days = pd.to_datetime(views.day) - pd.to_datetime(views.pruned_on)
    views, days = views[days.abs() <= NEAR_PRUNING], days[days.abs() <= NEAR_PRUNING].dt.days
    key = ["tree_id", "pruned_on"]
    earlier = (days < 0).groupby([views.tree_id, views.pruned_on]).transform("any")
    is_before = (days < 0) | ((days == 0) & ~earlier.astype(bool))
    before = views[is_before].sort_values("order").groupby(key).canopy_volume_m3.last().rename("before_m3")
    after = views[~is_before].sort_values("order").groupby(key).canopy_volume_m3.first().rename("after_m3")
    both = pd.concat([before, after], axis=1, join="inner").sort_index().reset_index("pruned_on")
    both = both[~both.index.duplicated(keep="last")]
    return both.assign(removed_share=(1 - both.after_m3 / both.before_m3.where(both.before_m3 > 0)).round(3))


def share_removed(table: pd.DataFrame) -> float:
    """Of all the canopy of some `canopy_figures`; NaN if no pruning has surveys round it."""
    return float(1 - table.after_m3.sum() / table.before_m3.sum()) if table.before_m3.sum() else np.nan


def removed_by(conn: Connection, block_id: int, tree_id: int | None, day: date) -> float:
    """The share of the canopy that one pruning took, of a tree or of its whole block."""
    rows = canopies.volumes_between(conn, block_id, tree_id, day - NEAR_PRUNING, day + NEAR_PRUNING)
    rows["order"] = range(len(rows))
    return share_removed(_removal(rows, pd.DataFrame({"tree_id": rows.tree_id.unique(), "pruned_on": day})))


def spots_beside(conn: Connection, capture_ids: Iterable[int], table: pd.DataFrame) -> pd.DataFrame:
    """The gaps and obstacles that some maps show, each with the `tree_id` nearest to it, its lon, lat and `day`.

    A spot is left out where a later survey has looked since: `table` has each tree's last `capture_id`.
    """
    tables = [pd.DataFrame(columns=[*SPOT_COLUMNS, "tree_id", "day", *LON_LAT])]
    for key, capture in captures.find_captures(conn, capture_ids).dropna(subset=["pose", "spots"]).iterrows():
        seen = captures.found_in(conn, key).dropna(subset="tree_id")
        if not len(spots := pd.DataFrame(capture.spots, columns=SPOT_COLUMNS)) or seen.empty:
            continue
        beside = seen.tree_id.iloc[KDTree(seen[EAST_NORTH]).query(spots[EAST_NORTH])[1]]
        spots[LON_LAT] = apply(np.array(capture.pose), spots[EAST_NORTH])
        tree_id = beside.map(trees.by_id(conn, beside).merged_into).fillna(beside).to_numpy(int)
        tables.append(
            spots.assign(tree_id=tree_id, day=capture.day)[table.capture_id.reindex(tree_id).isin([key]).values]
        )
    numbers = dict.fromkeys([*SPOT_COLUMNS[1:], *LON_LAT], float)
    return pd.concat(tables, ignore_index=True).astype(numbers | {"tree_id": int})
