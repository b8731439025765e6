"""Queries on hand counts, and on what else the crop's estimates need."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Float, delete, func, insert, select

from db.blocks import mark_changed
from db.frames import among, insert_rows, read
from db.models.captures import CountRow
from db.models.crop import ChosenTreeRow, CropSettingsRow, HandCountRow
from db.models.orchard import TreeRow
from db.surveys import FIGURES, IN_ORDER


def hand_counts(conn: Connection) -> pd.DataFrame:
    """Indexed by id. Columns: block_id and tree, as they are now; tree_id, day, hand_count."""
    now = (
        func.coalesce(TreeRow.block_id, HandCountRow.block_id).label("block_id"),
        func.coalesce(TreeRow.name, HandCountRow.tree).label("tree"),
    )
    query = select(HandCountRow.id, *now, HandCountRow.tree_id, HandCountRow.day, HandCountRow.hand_count)
    query = query.outerjoin(TreeRow, TreeRow.id == HandCountRow.tree_id).order_by(HandCountRow.day, HandCountRow.id)
    return read(conn, query).astype({"block_id": int}).set_index("id")


def change_hand_counts(conn: Connection, old: pd.DataFrame, new: pd.DataFrame) -> None:
    conn.execute(delete(HandCountRow).where(among(HandCountRow.id, old.index)))
    insert_rows(conn, HandCountRow, new)
    mark_changed(conn, {*old.block_id, *new.block_id})


def counts_of_trees(conn: Connection, tree_ids: Iterable[int]) -> pd.DataFrame:
    """In every survey that counted them."""
    query = select(*FIGURES).where(among(CountRow.tree_id, tree_ids), CountRow.count.is_not(None))
    return read(conn, query.order_by(CountRow.tree_id, CountRow.survey_id))


def trunks_in(conn: Connection, survey_ids: Iterable[int]) -> pd.DataFrame:
    """Columns: survey_id, tree_id, trunk_diameter_mm."""
    query = select(CountRow.survey_id, CountRow.tree_id, CountRow.trunk_diameter_mm).order_by(*IN_ORDER)
    return read(conn, query.where(among(CountRow.survey_id, survey_ids), CountRow.trunk_diameter_mm.is_not(None)))


def trunk_means(conn: Connection, survey_ids: Iterable[int]) -> pd.DataFrame:
    """Indexed by survey: its `trees` that have a height, those `measured` at the trunk, and the means of both."""
    means = (func.avg(each, type_=Float).label(each.name) for each in (CountRow.height_m, CountRow.trunk_diameter_mm))
    counts = func.count(CountRow.height_m).label("trees"), func.count(CountRow.trunk_diameter_mm).label("measured")
    query = select(CountRow.survey_id, *counts, *means).where(among(CountRow.survey_id, survey_ids))
    return read(conn, query.group_by(CountRow.survey_id)).set_index("survey_id").sort_index()


def sizes_in(conn: Connection, survey_ids: Iterable[int]) -> pd.DataFrame:
    """Columns: survey_id, tree_id, sizes_mm."""
    query = select(CountRow.survey_id, CountRow.tree_id, CountRow.sizes_mm).order_by(*IN_ORDER)
    return read(conn, query.where(among(CountRow.survey_id, survey_ids), CountRow.sizes_mm.is_not(None)))


def chosen_trees(conn: Connection, block_id: int, first: date, last: date) -> pd.DataFrame:
    """For the surveys from one day to another, indexed by tree. Columns: day, seed, among."""
    query = select(ChosenTreeRow).join(TreeRow).where(TreeRow.block_id == block_id)
    query = query.order_by(ChosenTreeRow.tree_id, ChosenTreeRow.day)
    return read(conn, query.where(ChosenTreeRow.day.between(first, last))).set_index("tree_id")


def replace_chosen(conn: Connection, block_id: int, first: date, last: date, chosen: pd.DataFrame) -> None:
    ours = ChosenTreeRow.tree_id.in_(select(TreeRow.id).where(TreeRow.block_id == block_id))
    conn.execute(delete(ChosenTreeRow).where(ours, ChosenTreeRow.day.between(first, last)))
    insert_rows(conn, ChosenTreeRow, chosen)


def all_settings(conn: Connection) -> dict[int, dict[str, Any]]:
    return {key: changed for key, changed in conn.execute(select(CropSettingsRow.block_id, CropSettingsRow.changed))}  # noqa: C416


def put_settings(conn: Connection, block_id: int, changed: dict[str, Any]) -> None:
    conn.execute(delete(CropSettingsRow).where(CropSettingsRow.block_id == block_id))
    conn.execute(insert(CropSettingsRow).values(block_id=block_id, changed=changed))
    mark_changed(conn, [block_id])
