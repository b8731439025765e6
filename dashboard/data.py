"""What the pages read. Large frames are cached until a block's revision changes, and are not to be altered."""

from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from dashboard.caching import shared
from dashboard.layout import lay_out
from db import blocks, captures, jobs, scores, trees
from scheduler.crop.ledger import Ledger, read_ledger
from scheduler.crop.tree_crop import with_crop
from scheduler.farm import Farm
from scheduler.orchard import yields
from scheduler.orchard.yields import View
from scheduler.scores.listing import latest_scores, pruning_list

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Revisions = tuple[tuple[int, int], ...]  # some blocks' ids and revisions
Pulse = tuple[Revisions, int | None, tuple[int, ...]]


def ask(
    farm: Farm,
    query: Callable[Concatenate[Connection, Arguments], Answer],
    /,
    *args: Arguments.args,
    **more: Arguments.kwargs,
) -> Answer:
    with farm.database.connect() as conn:
        return query(conn, *args, **more)


def pulse(farm: Farm) -> Pulse:
    """Cheap, and different after any change to blocks, trees or scans."""
    with farm.database.connect() as conn:
        return blocks.revisions(conn), captures.newest(conn), tuple(captures.waiting(conn))


def revisions(farm: Farm, block_ids: Iterable[int] | None = None) -> Revisions:
    known = ask(farm, blocks.revisions)
    return known if block_ids is None else tuple(each for each in known if each[0] in set(block_ids))


def all_blocks(farm: Farm) -> pd.DataFrame:
    return _cached(farm, revisions(farm), blocks.all_blocks)


def all_surveys(farm: Farm) -> pd.DataFrame:
    return _cached(farm, revisions(farm), yields.survey_list)


def all_tags(farm: Farm) -> pd.DataFrame:
    return _cached(farm, revisions(farm), trees.all_tags)


def ledger(farm: Farm) -> Ledger:
    return _cached(farm, revisions(farm), read_ledger)


@shared(most=16)
def _cached(farm: Farm, at: Revisions, query: Callable[[Connection], Any]) -> Any:
    return ask(farm, query)


@shared(most=8)
def block_trees(farm: Farm, at: Revisions) -> pd.DataFrame:
    """In walking order, with each tree's place on the map."""
    known = all_blocks(farm).loc[[block_id for block_id, _ in at]]
    return lay_out(yields.in_walking_order(ask(farm, trees.shown, known.index)), known)


@shared(most=12)
def figures(farm: Farm, at: Revisions, view: View) -> pd.DataFrame:
    return ask(
        farm, with_crop, ledger(farm), ask(farm, yields.tree_figures, block_trees(farm, at), all_surveys(farm), view)
    )


def compared(farm: Farm, at: Revisions, view: View, against: View | None) -> pd.DataFrame:
    """`figures` with the count `before`, the `change` from it, and the `score` of that season's pruning."""
    return _compared(farm, at, view, against, score_pulse(farm))


@shared(most=4)
def _compared(farm: Farm, at: Revisions, view: View, against: View | None, scored_at: object) -> pd.DataFrame:
    table = figures(farm, at, view)
    before = figures(farm, at, against)["count"] if against else pd.Series(None, table.index, "Int64")
    season = max(yields.surveys_in(all_surveys(farm), view).season, default=None)
    scored, _ = latest_scores(all_prunings(farm, scored_at), (key for key, _ in at), season)
    return table.assign(before=before, change=table["count"] - before, score=scored.score)


def score_pulse(farm: Farm) -> object:
    """Cheap, and different after any change to prunings or scores."""
    with farm.database.connect() as conn:
        return blocks.revisions(conn), scores.pulse(conn)


@shared(most=2)
def all_prunings(farm: Farm, at: object) -> pd.DataFrame:
    return ask(farm, pruning_list)


def warm_up(farm: Farm) -> None:
    """Read what the first page shows, before anyone asks for it."""
    figures(farm, revisions(farm), yields.latest_view(all_surveys(farm)))


def unfinished_jobs(farm: Farm) -> pd.DataFrame:
    return ask(farm, jobs.unfinished)


def preview_name(farm: Farm, capture_id: int) -> str:
    scan = ask(farm, captures.find_captures, [capture_id]).iloc[0]
    return farm.preview_file(scan.sha256, scan.model_version).name


@shared(most=32)
def preview(farm: Farm, name: str, tree_number: int) -> tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]:
    """The points and fruit of one tree, or of the whole scan for number 0."""
    with np.load(farm.folder / "previews" / name) as file:
        return file[f"points_{tree_number}"], file[f"fruit_{tree_number}"]
