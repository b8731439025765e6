"""Whole tables, for a researcher."""

from collections.abc import Iterable

import pandas as pd
from sqlalchemy import Connection, select

from db.captures import OF_TREE
from db.frames import among, read
from db.models.captures import FruitRow, SightingRow


def fruit_in(conn: Connection, capture_ids: Iterable[int]) -> pd.DataFrame:
    """The table's columns, and the lasting `tree_id` of a fruit that has an owner."""
    query = select(FruitRow, SightingRow.tree_id).outerjoin(SightingRow, OF_TREE)
    query = query.where(among(FruitRow.capture_id, capture_ids))
    return read(conn, query.order_by(FruitRow.capture_id, FruitRow.number))
