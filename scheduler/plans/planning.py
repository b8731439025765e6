"""The job that brings one scan's skeletons, comparisons and plans up to date, in that order."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from db import audits, captures, plans, trees
from db.frames import records
from engine.orchard.parcels import Report
from engine.pruning.audit import audit_tree
from engine.pruning.neighbours import plan_trees
from engine.pruning.plan import CUT_COLUMNS, Plan, plan_tree
from engine.pruning.rules import Rules
from engine.pruning.tree import Tree
from scheduler.farm import Farm
from scheduler.plans import files
from scheduler.plans.book import Book
from scheduler.plans.episodes import Pair
from scheduler.plans.following import to_trace, uncompared
from scheduler.plans.marking import figures, plan_view
from scheduler.plans.tracing import trace
from scheduler.scores.asking import queue_rescore

Step = Callable[[Connection], object]


def plan_scan(farm: Farm, request: dict[str, Any], report: Report) -> Iterator[Step]:
    capture_id = request["capture_id"]
    with farm.database.connect() as conn:
        stored, seen = captures.find_captures(conn, [capture_id]), captures.found_in(conn, capture_id)
        tree_ids = trees.by_id(conn, seen.tree_id.dropna()).pipe(lambda x: {*x.index, *x.merged_into.dropna()})

    def read() -> Book:
        with farm.database.connect() as conn:
            return Book(conn, tree_ids)

    book = read()
    wanted = to_trace(farm, book).query("capture_id == @capture_id")
    systems = wanted.block_id.map({key: rules.system for key, rules in book.rules.items()})
    for system in dict.fromkeys(book.rules[key].system for key in wanted.block_id):
        rows = trace(farm, stored.iloc[0], seen, system, lambda share: report(0.6 * share))
        yield partial(
            _store_tracing, farm, stored.iloc[0], seen, rows[rows.index.isin(systems.index[systems == system])]
        )
    if pairs := [pair for pair in uncompared(farm, read()) if pair.after.capture_id == capture_id]:
        compared = pd.DataFrame([_compare(farm, pair) for pair in pairs])
        yield partial(audits.replace_comparisons, keys=compared.key, rows=compared)
    book = read()
    for folder in book.stale().query("capture_id == @capture_id").skeleton.map(files.folder_of).unique():
        yield _plan(farm, book, folder, lambda share: report(0.7 + 0.3 * share))
    yield queue_rescore


def _store_tracing(farm: Farm, capture: pd.Series, seen: pd.DataFrame, rows: pd.DataFrame, conn: Connection) -> None:
    if captures.found_in(conn, capture.id).east_m.equals(seen.east_m):  # It was not counted again, nor removed.
        plans.replace_tracings(conn, rows)
    files.drop_unused(farm, capture.sha256, plans.skeletons_in_use(conn, capture.id))


def _compare(farm: Farm, pair: Pair) -> dict[str, Any]:
    with farm.database.connect() as conn:
        planned = pd.DataFrame(audits.given_cuts(conn, pair.given_id or 0), columns=list(CUT_COLUMNS))
    before, after = (files.load_skeleton(farm, view.skeleton) for view in (pair.before, pair.after))
    audit = audit_tree(before, after, planned if pair.given_id else None)
    counts = audit.cuts.status.value_counts().reindex(audits.COUNTS, fill_value=0).to_dict() if pair.given_id else {}
    found = {"found": int(audit.cuts.status.isin(["cut", "made", "unplanned"]).sum()), "cut_rows": records(audit.cuts)}
    return counts | found | {"key": pair.key, "removed_share": audit.removed_share, "rule_score": audit.rule_score}


def _plan(farm: Farm, book: Book, folder: str, report: Report) -> Step:
    """Each tree by its own block's rules, its marks and its earlier prunings. One with no view only casts shade."""
    views = {view.skeleton: view for view in book.views.itertuples() if files.folder_of(view.skeleton) == folder}

    def plan_one(tree: Tree, usual: Rules) -> Plan:
        view = views.get(files.skeleton_name(folder, tree))
        return plan_view(farm, view, book.inputs(view), tree).plan if view else plan_tree(tree, usual)

    usual = book.rules[next(iter(views.values())).block_id]
    planned = plan_trees(files.skeletons_in(farm, folder), usual, report, plan_one)
    made = {files.save_skeleton(farm, folder, plan.tree): plan for plan in planned}
    results = {name: figures(made[name], book.inputs(view)) for name, view in views.items()}

    def store(conn: Connection) -> None:
        for name, row in results.items():
            plans.store_plan(conn, name, views[name].Index, row)

    return store
