"""Queries on canopy sizes."""

from collections.abc import Iterable
from datetime import date

import pandas as pd
from sqlalchemy import Connection, and_, or_, select

from db.frames import among, read
from db.models.captures import CountRow, SurveyRow
from db.models.orchard import TreeRow
from db.models.prunings import PruningRow
from db.surveys import IN_ORDER

SIZES = CountRow.height_m, CountRow.width_m, CountRow.canopy_volume_m3, CountRow.leaf_wall_area_m2


def measured(conn: Connection, survey_ids: Iterable[int]) -> pd.DataFrame:
    """The surveys' word on each tree that they measured, or found gone."""
    query = select(CountRow.tree_id, CountRow.survey_id, CountRow.capture_id, CountRow.status, *SIZES)
    says = or_(CountRow.canopy_volume_m3.is_not(None), CountRow.status == "missing")
    return read(conn, query.where(among(CountRow.survey_id, survey_ids), says).order_by(*IN_ORDER))


def volumes_between(conn: Connection, block_id: int, tree_id: int | None, first: date, last: date) -> pd.DataFrame:
    """Of one tree or a whole block, in order of time. Columns: tree_id, day, canopy_volume_m3."""
    query = select(CountRow.tree_id, SurveyRow.day, CountRow.canopy_volume_m3).join(SurveyRow)
    query = query.where(SurveyRow.block_id == block_id, ~SurveyRow.withdrawn, SurveyRow.day.between(first, last))
    query = query.where(CountRow.canopy_volume_m3.is_not(None), *[CountRow.tree_id == tree_id] * (tree_id is not None))
    return read(conn, query.order_by(SurveyRow.day, *IN_ORDER))


def pruned(conn: Connection, block_ids: Iterable[int]) -> pd.DataFrame:
    """Each day that each tree was pruned, alone or with its block. Columns: tree_id, pruned_on."""
    wanted, days = list(block_ids), select(TreeRow.id.label("tree_id"), PruningRow.day.label("pruned_on"))
    links = (
        PruningRow.tree_id == TreeRow.id,
        and_(PruningRow.tree_id.is_(None), PruningRow.block_id == TreeRow.block_id),
    )
    found = (read(conn, days.join(PruningRow, link).where(among(TreeRow.block_id, wanted))) for link in links)
    return pd.concat(found).drop_duplicates().sort_values(["tree_id", "pruned_on"])
