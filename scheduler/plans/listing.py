"""Each tree's plan among its scans, and the tables made of them."""

from collections.abc import Iterable
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from db import audits, plans, trees
from engine.names import Stage
from engine.pruning.plan import CUT_COLUMNS
from scheduler.orchard.yields import in_walking_order
from scheduler.plans.episodes import LONGEST

WAITING = "It is waiting to be planned."
OUTDATED = "A scan in leaf is not planned once a later year has one."


def outdated(views: pd.DataFrame) -> pd.Index:
    """The views that are not worth tracing."""
    year = pd.to_datetime(views.day).dt.year.where(views.stage != Stage.DORMANT)
    return views.index[year < year.groupby(views.tree_id).transform("max")]


def best_views(listed: pd.DataFrame, day: date | None = None) -> pd.DataFrame:
    """From `plans.listed`, each tree's last view up to a day, indexed by tree, with its `sighting`.

    A view that gave no plan hides none of the same season. A day's best is taken, or the one after pruning.
    """
    old = listed.index.isin(outdated(listed)) & listed.system.isna()
    listed = listed.assign(why_none=listed.why_none.mask(old, OUTDATED))
    listed = (listed if day is None else listed[listed.day <= day]).reset_index(names="sighting")
    days = pd.to_datetime(listed.day)
    listed = listed.assign(usable=listed.why_none.isna(), when=days)
    recent = listed[days.groupby(listed.tree_id).transform("max") - days <= LONGEST]
    order = ["usable", "when", "after", "seen_m2", "capture_id"]
    best = recent.sort_values(order).drop_duplicates("tree_id", keep="last").set_index("tree_id")
    return best.assign(why_none=best.why_none.mask(best.usable & best.stamp.isna(), WAITING))


def planned_trees(conn: Connection, block_id: int, day: date | None = None) -> pd.DataFrame:
    """The `best_views` that have plans, in walking order, with their trees' name, row and position."""
    best = best_views(plans.listed(conn, block_id), day)
    return in_walking_order(trees.shown(conn, [block_id]).join(best[best.stamp.notna()], how="inner"))


def cut_table(cut_rows: Iterable[dict[str, object]]) -> pd.DataFrame:
    return pd.DataFrame(list(cut_rows), columns=list(CUT_COLUMNS)).astype(CUT_COLUMNS)


def cuts_of(conn: Connection, planned: pd.DataFrame) -> pd.DataFrame:
    """The cuts of some `planned_trees`, in their order, with the lasting tree_id."""
    stored = plans.cut_rows(conn, planned.sighting).to_dict()
    return cut_table(cut | {"tree_id": key} for key, own in planned.sighting.items() for cut in stored.get(own) or [])


def by_crew(audited: pd.DataFrame) -> pd.DataFrame:
    """From `audits.listed`. Sums and means leave out what is unknown, and are empty where all of it is."""
    crews = audited.dropna(subset="removed_share").groupby("crew", dropna=False)
    means = crews.agg(
        trees=("tree_id", "nunique"), removed_share=("removed_share", "mean"), rule_score=("rule_score", "mean")
    )
    return means.join(crews[audits.COUNTS].sum(min_count=1)).sort_values("rule_score").reset_index()
