"""From the records to what the scoring engine is given."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, hourly, prunings
from db.frames import records
from engine.names import System
from engine.scoring.inputs import Pruning, Series, hours_needed
from scheduler.scores.hourly import NOTHING, HourlyMeans
from scheduler.scores.serving import SHARED, Link, in_service, link_sensors

BATCH = 200  # prunings to be worked out
REPEAT_COST = 0.2  # of one that will only take the results of another
GIVEN = ["day", "leaf_out", "removed_share", "next_day", "rule_score"]
SCANNED = ["scan_angles_deg", "scan_angles_before_deg"]

Case = tuple[Pruning, list[Series]]


@dataclass(frozen=True, eq=False)
class Batch:
    block_id: int
    cases: dict[int, Case]  # Trees that were pruned alike, and have no sensors of their own, share one object.
    fresh_means: list[dict[str, Any]]  # for the cache


def lacking(known: pd.DataFrame) -> "pd.Series[str]":
    """What each block must be given before it is scored, for those that lack anything."""
    place, system = known.lat.isna() | known.lon.isna(), known.system.isna()
    needs = ["its place and training system", "its place", "its training system"]
    return pd.Series(np.select([place & system, place, system], needs, ""), known.index)[place | system]


@dataclass(frozen=True, eq=False)
class Casebook:
    """The prunings that can be scored, and all that they depend on but readings and thresholds."""

    blocks: pd.DataFrame  # system, lat, lon, full_blooms
    prunings: pd.DataFrame  # with next_day
    links: pd.DataFrame
    waiting: pd.DataFrame  # the prunings of blocks that lack something

    @classmethod
    def read(cls, conn: Connection, block_ids: Sequence[int] | None = None) -> Self:
        known = blocks.all_blocks(conn)
        recorded = prunings.of_blocks(conn, known.index if block_ids is None else block_ids)
        known = known.drop(lacking(known).index)
        blooms = blocks.all_seasons(conn).dropna(subset="full_bloom").groupby("block_id").full_bloom
        days = {block_id: tuple(own) for block_id, own in blooms}
        known = known[["system", "lat", "lon"]].assign(full_blooms=[days.get(key, ()) for key in known.index])
        ready = recorded[recorded.block_id.isin(known.index)]
        ready = ready.assign(
            next_day=_next_days(ready), removed_share=ready.removed_share.fillna(ready.scan_removed_share)
        )
        links = link_sensors(ready, hourly.placed_channels(conn, ready.block_id.unique()))
        return cls(known, ready, links, recorded.drop(ready.index))

    def stamps(self, of_blocks: "pd.Series[str]") -> "pd.Series[int]":
        """A hash for each pruning, which changes with anything here or in its block's text in `of_blocks`."""
        block = (self.blocks.map(str).sum(axis=1) + of_blocks).astype("str")
        own = self.prunings[GIVEN].assign(
            block=self.prunings.block_id.map(block),
            **{name: self.prunings[name].map(repr, na_action="ignore") for name in SCANNED},
        )
        stamps = pd.util.hash_pandas_object(own).to_numpy(copy=True)
        served = self.prunings.index.get_indexer(self.links.pruning_id)
        np.add.at(stamps, served, pd.util.hash_pandas_object(self.links, index=False).to_numpy())
        return pd.Series(stamps.view(np.int64), self.prunings.index)

    def batches(self, conn: Connection, pruning_ids: Iterable[int], now_s: float) -> Iterator[Batch]:
        chosen = self.prunings[self.prunings.index.isin(list(pruning_ids))].sort_values("day", kind="stable")
        sensed = chosen.index.isin(self.links.pruning_id[~self.links.role.isin(SHARED)])
        repeats = chosen.duplicated(["block_id", *GIVEN]) & chosen[SCANNED].isna().all(axis=1) & ~sensed
        spent = pd.Series(np.where(repeats, REPEAT_COST, 1), chosen.index).groupby(chosen.block_id).cumsum()
        for (block_id, _), own in chosen.groupby(["block_id", np.ceil(spent / BATCH)]):
            yield self._batch(conn, block_id, own, now_s)

    def _batch(self, conn: Connection, block_id: int, rows: pd.DataFrame, now_s: float) -> Batch:
        system, lat, lon, blooms = self.blocks.loc[block_id]
        place = {"system": System(system), "latitude": lat, "longitude": lon, "full_blooms": blooms, "now_s": now_s}
        links: dict[int, list[Link]] = {key: [] for key in rows.index.tolist()}
        nearby = self.links[self.links.pruning_id.isin(rows.index)]
        for key, *link in zip(*(column.tolist() for _, column in nearby.items()), strict=True):
            links[key].append(Link(*link))
        alike = defaultdict[tuple[Pruning, tuple[Link, ...]], list[int]](list)
        for key, row in zip(links, records(rows[GIVEN + SCANNED]), strict=True):
            row.update({name: tuple(row[name] or ()) for name in SCANNED})
            alike[Pruning(**place, **row), tuple(links[key])].append(key)
        pieces: dict[tuple[int, ...], tuple[Pruning, list[tuple[Link, range]]]] = {}
        for (pruning, served), keys in alike.items():
            spans = hours_needed(pruning) or [range(0)]
            own = [(x, x.within(hours)) for x in in_service(pruning, list(served)) for hours in spans]
            pieces[tuple(keys)] = pruning, own
        wanted = {(x.channel_id, x.quantity, hours) for _, own in pieces.values() for x, hours in own if x.channel_id}
        means = HourlyMeans(conn, lon, wanted)

        def series(link: Link, hours: range) -> Series:
            return Series(*link[:3], hours.start, means.over(link.channel_id, hours) if link.channel_id else NOTHING)

        cases = {keys: (pruning, [series(*piece) for piece in own]) for keys, (pruning, own) in pieces.items()}
        return Batch(block_id, {key: case for keys, case in cases.items() for key in keys}, means.fresh)


def _next_days(recorded: pd.DataFrame) -> "pd.Series[Any]":
    """A score ends at the next pruning of its tree or of its whole block. One tree's does not end its block's."""
    days = pd.DataFrame({"block": recorded.block_id, "tree": recorded.tree_id.fillna(0)}).astype(int)
    days = days.assign(day=recorded.day.map(date.toordinal).astype(int)).sort_values("day")
    days["next"] = days.day

    def following(later: pd.DataFrame, by: list[str]) -> Any:
        found = pd.merge_asof(
            days[[*by, "day"]], later, on="day", by=by, direction="forward", allow_exact_matches=False
        )
        return found.next.to_numpy(float)

    first = np.fmin(following(days, ["block", "tree"]), following(days[days.tree == 0], ["block"]))
    return pd.Series([date.fromordinal(int(x)) if x == x else None for x in first.tolist()], days.index, object)
