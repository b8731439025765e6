"""Canopy sizes, zones to spray by, and the gaps and obstacles that sparse maps show."""

import pandas as pd

from db import blocks, trees
from engine.errors import PomariumError
from engine.names import CANOPY, Spot
from scheduler.crop.ledger import read_ledger
from scheduler.exporting.scope import Scope
from scheduler.exporting.zones import zones_of
from scheduler.orchard.canopies import canopy_figures, spots_beside
from scheduler.orchard.places import LON_LAT, for_maps
from scheduler.orchard.yields import in_walking_order, survey_list

TREE = ["block", "tree", "row", "position", "date"]


def canopy_table(scope: Scope) -> pd.DataFrame:
    table = _measured(scope).rename(columns={"before_m3": "volume_before_m3", "after_m3": "volume_after_m3"})
    pruned = ["pruned_on", "volume_before_m3", "volume_after_m3", "removed_share"]
    return table[[*TREE, *LON_LAT, "height_m", *CANOPY, *pruned]]


def spray_zone_table(scope: Scope) -> pd.DataFrame:
    """A rate of 100% is the dose for the block's mean canopy."""
    if (placed := _measured(scope).dropna(subset="lon")).empty:
        raise PomariumError("Zones need trees with a place on Earth. Place the scans on the Scans page.")
    with scope.farm.database.connect() as conn:
        ledger = read_ledger(conn)
    tables = []
    for block_id, own in placed.groupby("block_id"):
        zones = zones_of(own, ["canopy_volume_m3", "leaf_wall_area_m2"], ledger.settings[block_id].zones, digits=2)
        zones.insert(0, "block", own.block.iloc[0])
        per_ha = {"canopy_m3_per_ha": zones.canopy_volume_m3, "wall_m2_per_ha": zones.leaf_wall_area_m2}
        tables.append(zones.assign(**{name: (x * zones.trees / zones.area_ha).round() for name, x in per_ha.items()}))
    return pd.concat(tables)


def gap_table(scope: Scope) -> pd.DataFrame:
    spots = _spots(scope)
    return spots[spots.kind == Spot.GAP].drop(columns=["kind", "height_m", "width_m"])


def obstacle_table(scope: Scope) -> pd.DataFrame:
    spots = _spots(scope)
    return spots[spots.kind != Spot.GAP]


def _measured(scope: Scope) -> pd.DataFrame:
    with scope.farm.database.connect() as conn:
        listed, block_ids = survey_list(conn), scope.block_ids(conn)
        wanted = scope.surveys(conn, listed)
        so_far = listed[
            ~listed.withdrawn & (listed.order <= listed.block_id.map(wanted.groupby("block_id").order.max()))
        ]
        table = canopy_figures(conn, in_walking_order(trees.shown(conn, block_ids)), so_far)
        names = blocks.all_blocks(conn).name
    if (table := table[table.canopy_volume_m3.notna() & table.survey_id.isin(wanted.index)]).empty:
        raise PomariumError("No measured canopy fits that. Import a scan, or check the block, season and date.")
    return for_maps(table).assign(block=table.block_id.map(names), tree=table.name, date=table.day)


def _spots(scope: Scope) -> pd.DataFrame:
    table = _measured(scope)
    with scope.farm.database.connect() as conn:
        spots = spots_beside(conn, table.capture_id.unique(), table)
    spots = spots.join(table[[*TREE, "floating"]], on="tree_id").rename(columns={"tree": "beside_tree"})
    return for_maps(spots)[["block", "beside_tree", "date", "kind", "x", "y", *LON_LAT, "height_m", "width_m"]]
