"""All that some trees' plans and audits depend on, but their skeletons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import audits, learning, plans
from engine.crop.seasons import season_of
from engine.pruning.rules import Rules
from engine.trim.scheme.history import SCORES
from engine.trim.scheme.reading import kind_of
from scheduler.learning.versions import in_use
from scheduler.plans.episodes import Episode, Row, digest, episodes_of

PLANS_VERSION = 1  # Raise it when the engine would choose other cuts, and every tree is planned again.
LEAF_FALL = timedelta(61)  # before a season begins

Past = tuple[tuple[int, float], ...]  # the ids and scores of a tree's finished prunings, the newest first


def pruning_year(day: date, southern: bool) -> int:
    """It runs from leaf fall, so a winter's cuts and the next summer's share one cap."""
    return season_of(day + LEAF_FALL, southern)


def block_rules(conn: Connection) -> dict[int, Rules]:
    """For the blocks that have a training system."""
    return {row.Index: Rules.of(row.system, row.changes) for row in plans.all_rules(conn).itertuples()}


def by(table: pd.DataFrame, column: str) -> dict[int, list[Row]]:
    groups = defaultdict(list)
    for row in table.dropna(subset=column).itertuples():
        groups[int(getattr(row, column))].append(row)
    return groups


@dataclass(frozen=True)
class Inputs:
    rules: Rules
    marks: list[Row]
    spent: float  # the share of its wood that the tree had lost that year
    guessed: bool  # One of those prunings has no known share, and is taken to have used up the cap.
    ahead: tuple[int, int]  # roughly the way that its row is numbered, in its scan; (0, 0) if unknown
    version: int  # of the learned plans; 0 where they have nothing for this kind of pruning
    past: Past

    @property
    def stamp(self) -> str:
        marks = [int(mark.id) for mark in self.marks]
        learned = (self.version, self.past) if self.version else ()
        return digest(PLANS_VERSION, self.rules.values, marks, self.spent, self.guessed, self.ahead, *learned)


class Book:
    def __init__(self, conn: Connection, tree_ids: Iterable[int] | None = None, *, with_past: bool = False) -> None:
        wanted = None if tree_ids is None else list(tree_ids)
        self.rules, self.southern = block_rules(conn), (plans.all_rules(conn).lat < 0).to_dict()
        views = plans.views(conn, wanted).sort_values(["day", "seen_m2"], ascending=[True, False])
        self.views, self.untraced = views[views.skeleton.notna()], views[views.system.isna()]
        rising = plans.numbering(conn, self.views.capture_id.unique())
        steps = rising.div(rising.abs().max(axis=1), axis=0).fillna(0).round()
        self.ahead = {key: (int(east), int(north)) for key, east, north in steps.itertuples()}
        self.marks = by(plans.marks(conn, wanted), "tree_id")
        recorded, given = audits.prunings_of(conn, wanted), by(audits.given(conn, wanted), "tree_id")
        of_tree, of_block = by(recorded, "tree_id"), by(recorded, "block_id")
        self.episodes: dict[int, list[Episode]] = {}
        self.homes: dict[int, int] = {}
        for tree_id, own in by(self.views, "tree_id").items():
            self.homes[tree_id] = own[0].block_id
            days = {each.day: each for each in of_block[own[0].block_id] + of_tree[tree_id]}
            self.episodes[tree_id] = list(episodes_of(own, [days[day] for day in sorted(days)], given[tree_id]))
        keys = None if wanted is None else [pair.key for _, each in self.each_episode() for pair in each.pairs]
        self.compared = audits.comparisons(conn, keys)
        self.shares: dict[str, float] = self.compared.removed_share.to_dict()
        self.version = in_use(conn)
        self.learned: list[str] = learning.versions(conn).kinds[self.version] if self.version else []
        scored = learning.finished(conn, wanted) if self.version or with_past else None
        self.scored = {name: {} if scored is None else by(scored, name) for name in ("tree_id", "block_id")}

    def each_episode(self) -> Iterator[tuple[int, Episode]]:
        return ((tree_id, episode) for tree_id, own in self.episodes.items() for episode in own)

    def past(self, tree_id: int, day: date) -> Past:
        """The tree's own prunings and its block's, whose scores had ended by a day."""
        every = self.scored["tree_id"].get(tree_id, []) + self.scored["block_id"].get(self.homes[tree_id], [])
        ended = [x for x in every if x.day < day and datetime.fromtimestamp(x.end_s, UTC).date() <= day]
        return tuple((int(x.id), round(x.score, 3)) for x in sorted(ended, key=lambda x: x.day)[::-1][:SCORES])

    def inputs(self, view: Row) -> Inputs:
        rules, southern, shares = self.rules[view.block_id], self.southern[view.block_id], []
        for episode in self.episodes[view.tree_id]:
            pair = episode.shown_by(self.shares)
            measured = self.shares[pair.key] if pair else np.nan
            day = episode.day if episode.pruning or not pair else pair.after.day
            earlier = day < view.day or (pair and pair.after.Index == view.Index)
            if earlier and pruning_year(day, southern) == pruning_year(view.day, southern):
                if episode.pruning:
                    known = measured, episode.pruning.removed_share, getattr(episode.given, "removed_share", np.nan)
                    shares.append(next((share for share in known if share >= 0), np.nan))
                elif measured >= 0:
                    shares.append(measured)
        spent, guessed = float(np.nansum(shares)), bool(np.isnan(shares).any())
        spent = max(spent, rules["most_removed"] / 100) if guessed else spent
        ahead = self.ahead.get((view.capture_id, view.row), (0, 0))
        version = self.version * (kind_of(rules.system, view.in_leaf) in self.learned)
        past = self.past(view.tree_id, view.day)
        return Inputs(rules, self.marks[view.tree_id], round(spent, 3), guessed, ahead, version, past)

    def stale(self) -> pd.DataFrame:
        """The views whose stored plans are not those that their inputs would give."""
        return self.views[np.array([self.inputs(x).stamp != x.stamp for x in self.views.itertuples()], bool)]
