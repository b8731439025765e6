"""Prunings as a manager looks through them: what needs attention, trends, and each tree's latest score."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, prunings, scores
from engine.scoring.inputs import VERDICT_DAY
from engine.scoring.names import Verdict
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block

UNSCORED = "not scored yet"
DECIDED = [Verdict.EFFECTIVE, Verdict.NO_CHANGE, Verdict.NOT_EFFECTIVE, Verdict.OVER_PRUNED]
FIRST_COLUMNS = ["block", "tree", "date", "light", "angle", "microclimate", "f", "alpha", "score", "verdict"]


def pruning_list(conn: Connection, tree_id: int | None = None) -> pd.DataFrame:
    """`prunings.listed`, newest first, with the `block`'s name, and `urgency` from 1 down; 0 needs no attention."""
    table = prunings.listed(conn, tree_id)
    day, verdict = pd.to_datetime(table.day), table.verdict
    concerns = [
        verdict == Verdict.OVER_PRUNED,
        verdict == Verdict.NOT_EFFECTIVE,
        (verdict == Verdict.NOT_ENOUGH_DATA) & table.sensed & (table.days.fillna(0) >= VERDICT_DAY).astype(bool),
        table.rests_on_air | (verdict == Verdict.NO_CHANGE),
    ]
    table = table.assign(
        block=table.block_id.map(blocks.all_blocks(conn).name),
        season=table.season.fillna(day.dt.year).astype(int),
        verdict=verdict.fillna(UNSCORED),
        urgency=np.select(concerns, range(1, len(concerns) + 1), 0) * table.judgement.isna(),
    )
    return table.iloc[np.lexsort((table.index, -day.to_numpy().astype(np.int64)))]


def needing_attention(listed: pd.DataFrame) -> pd.DataFrame:
    """The worst first. One that a manager has judged has had its attention."""
    return listed[listed.urgency > 0].sort_values(["urgency", "score"], kind="stable")


def trends(listed: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each pruning counts once, and one with no score is in no mean.

    Columns: `by`, prunings, scored, score (the mean), decided, and the shares of those effective and over_pruned.
    """
    decided = listed.verdict.isin(DECIDED)
    table = listed.assign(
        decided=decided,
        effective=(listed.verdict == Verdict.EFFECTIVE).astype(float).where(decided),
        over_pruned=(listed.verdict == Verdict.OVER_PRUNED).astype(float).where(decided),
    )
    return table.groupby(by, dropna=False, as_index=False).agg(
        prunings=("score", "size"),
        scored=("score", "count"),
        score=("score", "mean"),
        decided=("decided", "sum"),
        effective=("effective", "mean"),
        over_pruned=("over_pruned", "mean"),
    )


def latest_scores(listed: pd.DataFrame, block_ids: Iterable[int], season: int | None) -> tuple[pd.DataFrame, ...]:
    """The last scored pruning of each tree, and of each whole block, in a season or in any.

    A block's score is never given to its trees. The first frame is indexed by tree, and the second by block.
    Columns: pruning_id, day, score, verdict, urgency.
    """
    chosen = listed[listed.block_id.isin(list(block_ids)) & ((listed.season == season) | (season is None))]
    chosen = chosen.reset_index(names="pruning_id").sort_values("score", key=pd.isna, kind="stable")
    parts = (chosen[chosen.tree_id.notna()], "tree_id"), (chosen[chosen.tree_id.isna()], "block_id")
    return tuple(
        rows.drop_duplicates(key)
        .astype({key: int})
        .set_index(key)[["pruning_id", "day", "score", "verdict", "urgency"]]
        for rows, key in parts
    )


def score_tables(farm: Farm, names: list[str] | None = None, season: int | None = None) -> Iterator[pd.DataFrame]:
    """A row for each pruning and day, valid or not, of some blocks or of all. In parts, since there may be millions."""
    with farm.database.connect() as conn:
        wanted = blocks.all_blocks(conn).index if names is None else [named_block(conn, name) for name in names]
        for table in scores.histories(conn, wanted, season):
            columns = FIRST_COLUMNS + table.columns.drop(FIRST_COLUMNS).tolist()
            yield table[columns].round(dict.fromkeys(("f", "alpha", "score"), 6))
