"""Make a survey from a table of counts: a scanning service's, or a clipboard's."""

from datetime import date
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, captures, trees
from db.connect import writing
from db.models.captures import Source
from engine.errors import PomariumError
from engine.names import DEFAULT_BLOCK, Stage, Standing
from engine.orchard.numbering import row_label, tree_name
from engine.orchard.poses import flatten, to_degrees
from engine.orchard.tally import EAST_NORTH
from scheduler.details import Details, check_day
from scheduler.farm import Farm
from scheduler.orchard.blocks import block_ids, follow_outlines
from scheduler.orchard.naming import ensure_trees, key_of, look_up, name_new_trees
from scheduler.orchard.places import LON_LAT
from scheduler.orchard.tallying import retally
from scheduler.scans.placing import place
from scheduler.tables.errors import refuse_first
from scheduler.tables.kinds import TREE_COUNTS
from scheduler.words import counted, some_of

STAGES = {"bud_count": Stage.DORMANT, "cluster_count": Stage.BLOOM, "fruit_count": Stage.FRUIT, "count": Stage.FRUIT}
SAME_TREE_M = 2.5
TWICE = "is listed twice for one day. Keep one count a tree, or give its row too."


def store_counts(farm: Farm, rows: pd.DataFrame, copy: Path, sha256: str, details: Details) -> str:
    """One capture for each block, day and column of counts."""
    stages = {column: stage for column, stage in STAGES.items() if column in rows and rows[column].notna().any()}
    if len(stages) > 1:
        stages.pop("count", None)
    if not stages:
        raise PomariumError(f"{details.name}: it holds no counts. Check which column has them.")
    rows = _completed(rows, details)
    with writing(farm.database) as conn:
        if len(captures.find_captures(conn, sha256=sha256)):
            return "Nothing changed: it is already stored."
        known = blocks.all_blocks(conn).name
        if rows.block.hasnans and rows.lat.hasnans and len(known) > 1:
            raise PomariumError(f"{details.name}: it does not say which block it is of. Name one, with --block.")
        notes, default = [], known.iloc[0] if len(known) == 1 else DEFAULT_BLOCK
        for block, of_block in rows.groupby(rows.block.fillna("")):
            anywhere = not block and len(known) > 1
            block_id = None if anywhere else int(block_ids(conn, pd.Series([block or default])).iloc[0])
            by_place = block_id is None or _goes_by_place(of_block, trees.of_block(conn, block_id))
            for (day, own), (column, stage) in product(of_block.groupby("date"), stages.items()):
                facts: dict[str, Any] = {"block_id": block_id, "named": not anywhere, "sha256": sha256}
                facts |= {"name": details.name, "day": check_day(day, details.name)}
                facts |= {"stage": details.stage if column == "count" and details.stage else stage}
                notes.append(_store(conn, farm, own.assign(count=own[column]), facts, by_place))
        farm.keep_file(copy, sha256)
    return " ".join([f"Stored the counts of {counted(len(rows), 'tree')}.", *filter(None, dict.fromkeys(notes))])


def _completed(rows: pd.DataFrame, details: Details) -> pd.DataFrame:
    """With every column, and in `tree` each name that the row gives in any way."""
    rows = rows.reindex(columns=[column.name for column in TREE_COUNTS.columns])
    numbers = dict.fromkeys(("lon", "lat", "fruit_diameter_mm", "trunk_diameter_mm"), float)
    rows = rows.astype({"block": "str", "tree": "str", "date": object, **numbers})
    rows = rows.assign(tree=full_names(rows, details.name))
    gone = rows.status == Standing.MISSING
    usual_day = details.day or max(rows.date.dropna(), default=date.today())
    rows = rows.assign(block=rows.block.fillna(details.block or np.nan), date=rows.date.fillna(usual_day), gone=gone)
    again = rows.assign(tree=rows.tree.map(key_of, na_action="ignore"), block=rows.block.str.casefold())
    refuse_first(again.duplicated(["block", "date", "tree"]) & rows.tree.notna(), rows.tree, details.name, TWICE)
    return rows


def full_names(rows: pd.DataFrame, file: str) -> "pd.Series[str]":
    """From whichever of tree, row and position a table has."""
    rows = rows.reindex(columns=["tree", "row", "position"]).astype({"tree": "str"})
    # Beside a row, a bare tree number is its position there.
    bare = rows.tree.str.extract(r"^([0-9]{1,6})(?:[.,]0+)?$")[0]
    position = rows.position.astype("Int64").fillna(bare.astype("Int64"))
    numbered = rows.row.notna() & position.notna()
    names = [tree_name(row_label(str(row)), at) for row, at in zip(rows.row[numbered], position[numbered], strict=True)]
    # An export has trees such as R1-T5.2, which share their position.
    rows.loc[numbered, "tree"] = [
        given if str(given).startswith(f"{name}.") else name
        for given, name in zip(rows.tree[numbered], names, strict=True)
    ]
    rowless = rows.row.isna() & bare.notna() & rows.row.notna().any()
    refuse_first(rowless, rows.tree, file, "has no row, unlike the others. Fill it in.")
    return rows.tree


def _store(conn: Connection, farm: Farm, rows: pd.DataFrame, facts: dict[str, Any], by_place: bool) -> str:
    rows = rows.assign(number=range(1, len(rows) + 1), count=rows["count"].mask(rows.gone).array)
    total = rows["count"].sum(min_count=1)
    facts = facts | {"source": Source.TABLE, "tree_count": len(rows), "count": None if pd.isna(total) else int(total)}
    if (located := rows.lat.notna()).any():
        rows.loc[located, EAST_NORTH] = flatten(rows.loc[located, LON_LAT])
    if by_place:
        refuse_first(~located, rows.tree, str(facts["name"]), "has no lat and lon, unlike the others. Add them.")
        capture_id = captures.add_capture(conn, **facts, earth_pose=to_degrees(rows[LON_LAT].iloc[0]).tolist())
        captures.replace_findings(conn, capture_id, rows, pd.DataFrame())
        return "" if place(conn, farm, capture_id) else "They wait to be placed, on the Review page."

    block_id, capture_id = facts["block_id"], captures.add_capture(conn, **facts)
    block = trees.of_block(conn, block_id)
    ids = ensure_trees(conn, block_id, rows.tree, keep=False)
    # Two halves of a merged tree add up, but a tree's name beside its number is the same count again.
    refuse_first(ids.duplicated() & ~ids.isin(block.merged_into), rows.tree, str(facts["name"]), TWICE)
    captures.replace_findings(conn, capture_id, rows.assign(tree_id=ids), pd.DataFrame())
    placeless = located & ids.map(block.lon).isna()
    trees.update_trees(conn, rows.loc[placeless, LON_LAT].set_axis(ids[placeless].to_numpy(int)))
    if placeless.any():
        name_new_trees(conn, block_id, floating=False)
        blocks.locate_block(conn, block_id, *rows[LON_LAT].mean())
        if blocks.all_blocks(conn).outline.notna().any():
            follow_outlines(conn, trees.by_id(conn, captures.trees_of(conn, [capture_id])))
    retally(conn, ids, facts["day"])
    new = rows.tree[~ids.isin(block.index)].tolist()
    return f"These were not known, and are new trees: {some_of(new)}." if new and len(block) else ""


def _goes_by_place(rows: pd.DataFrame, block: pd.DataFrame) -> bool:
    """A service numbers trees in its own way, so its names count only if they lead to the same places as its GPS."""
    if rows.tree.hasnans:
        return True
    on_earth = block[block.lon.notna() & ~block.floating]
    if rows.lat.hasnans or on_earth.empty:
        return False
    ours = on_earth.reindex(look_up(block, rows.tree).fillna(0).to_numpy(int))[LON_LAT].to_numpy()
    apart_m = np.linalg.norm(np.subtract(*np.split(flatten(np.vstack([rows[LON_LAT], ours])), 2)), axis=1)
    return bool((apart_m < SAME_TREE_M).mean() < 0.8)
