"""The limbs and cuts of the trees' plans, and their audits."""

from collections.abc import Callable

import pandas as pd
from sqlalchemy import Connection

from db import audits, blocks, captures, plans
from engine.crop.seasons import season_of
from engine.pruning.plan import CUT_COLUMNS
from engine.pruning.tree import LIMB_COLUMNS
from engine.scan.labelled import XYZ, in_file_frame
from scheduler.exporting.scope import Scope
from scheduler.orchard.yields import in_walking_order
from scheduler.plans import files
from scheduler.plans.book import LEAF_FALL
from scheduler.plans.listing import cuts_of, planned_trees

SOURCE = ["block", "tree", "date", "scan", "model_version"]


def cut_table(scope: Scope) -> pd.DataFrame:
    return _table(scope, cuts_of, list(CUT_COLUMNS))


def limb_table(scope: Scope) -> pd.DataFrame:
    def limbs(conn: Connection, planned: pd.DataFrame) -> pd.DataFrame:
        skeletons = planned.skeleton.items()
        return pd.concat(files.load_skeleton(scope.farm, name).limbs().assign(tree_id=key) for key, name in skeletons)

    return _table(scope, limbs, LIMB_COLUMNS)


def audit_table(scope: Scope) -> pd.DataFrame:
    with scope.farm.database.connect() as conn:
        table, names = in_walking_order(audits.listed(conn, scope.block_ids(conn))), blocks.all_blocks(conn).name
    for column, wanted in (("year", scope.season), ("after_day", scope.day)):
        table = table if wanted is None else table[table[column] == wanted]
    table = table.assign(block=table.block_id.map(names), tree=table.name).round(3)
    return table[["block", "tree", "crew", "before_day", "after_day", "removed_share", "rule_score", *audits.COUNTS]]


def _table(
    scope: Scope, rows_of: Callable[[Connection, pd.DataFrame], pd.DataFrame], columns: list[str]
) -> pd.DataFrame:
    """Of each tree's last plan in the scope, with x, y and z in its scan's own frame."""
    parts, shown = [], SOURCE + [name for name in columns if name != "tree_id"]
    with scope.farm.database.connect() as conn:
        known, scans = blocks.all_blocks(conn), captures.listed(conn).name
        for block_id in scope.block_ids(conn):
            days = [day for day in plans.listed(conn, block_id).day.unique() if scope.day in (None, day)]
            days = [x for x in days if scope.season in (None, season_of(x + LEAF_FALL, known.lat[block_id] < 0))]
            planned = planned_trees(conn, block_id, max(days, default=None))
            if (planned := planned[planned.day.isin(days)]).empty:
                continue
            facts = {"tree": planned.name, "date": planned.day, "scan": planned.capture_id.map(scans)}
            source = planned.assign(**facts, block=known.name[block_id], folder=planned.skeleton.map(files.folder_of))
            table = rows_of(conn, planned).join(source[[*SOURCE, "folder"]], on="tree_id").reset_index(drop=True)
            for folder, own in table.groupby("folder"):
                table.loc[own.index, XYZ] = in_file_frame(own, files.frame_of(scope.farm, folder))[XYZ]
            parts.append(table[shown])
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=shown)
