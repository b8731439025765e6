"""The trees as one survey, one season or the latest word shows them."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, surveys
from engine.crop.seasons import best_counts, rank_surveys, season_of
from engine.names import CANOPY, Stage, Standing

CROP = ["count", "fruit_diameter_mm"]


@dataclass(frozen=True)
class View:
    """With neither, each tree as it was last surveyed."""

    season: int | None = None
    visit: tuple[date, str, str] | None = None  # day, stage and source, which several blocks' surveys may share

    @classmethod
    def of(cls, survey: Any) -> Self:
        return cls(visit=(survey.day, survey.stage, survey.source))

    @classmethod
    def parse(cls, text: str) -> Self:
        """What `str` gives."""
        if text.isdecimal() or text == "latest":
            return cls(int(text) if text.isdecimal() else None)
        day, stage, source = text.split("_")
        return cls(visit=(date.fromisoformat(day), Stage(stage), source))

    def __str__(self) -> str:
        return "_".join(map(str, self.visit or [self.season or "latest"]))

    @property
    def stage(self) -> str:
        return self.visit[1] if self.visit else Stage.FRUIT


def survey_list(conn: Connection) -> pd.DataFrame:
    """`all_surveys` with each one's season, its `order` in time, `per_tree`, and its `rank` as a view of the crop."""
    known, seasons, lat = surveys.all_surveys(conn), blocks.all_seasons(conn), blocks.all_blocks(conn).lat
    spring_harvest = (pd.to_datetime(seasons.harvest).dt.month <= 5).groupby(seasons.block_id).any()
    southern = (lat < 0) | (lat.isna() & spring_harvest.reindex(lat.index, fill_value=False))
    known = known.assign(
        season=np.array(
            [season_of(day, southern[key]) for day, key in zip(known.day, known.block_id, strict=True)], int
        ),
        order=range(len(known)),
        per_tree=(known.total / known.counted).astype(float),
    )
    dated = known.join(seasons.set_index(["block_id", "year"]), on=["block_id", "season"])
    return known.assign(rank=rank_surveys(dated[~dated.withdrawn]).reindex(known.index, fill_value=0))


def latest_view(listed: pd.DataFrame) -> View:
    """The last season with a crop; failing that, the last survey."""
    if (listed["rank"] > 0).any():
        return View(season=int(listed.season[listed["rank"] == listed["rank"].max()].max()))
    live = listed[~listed.withdrawn]
    return View.of(live.iloc[-1]) if len(live) else View()


def surveys_in(listed: pd.DataFrame, view: View) -> pd.DataFrame:
    live = listed[~listed.withdrawn]
    if view.visit:
        return live[(live[["day", "stage", "source"]] == list(view.visit)).all(axis=1)]
    if view.season is None:
        return live
    of_season = live[live.season == view.season]
    return of_season[of_season["rank"] == of_season.groupby("block_id")["rank"].transform("max")]


def tree_figures(conn: Connection, shown: pd.DataFrame, listed: pd.DataFrame, view: View) -> pd.DataFrame:
    """Some trees, each with its status and the figures and `day` of the survey that speaks for it, if any does."""
    listed = listed[listed.block_id.isin(shown.block_id.unique())]
    wanted = surveys_in(listed, view)
    rows = surveys.counts_in(conn, wanted.index).join(wanted[["day", "season", "order", "rank"]], on="survey_id")
    chosen = rows if view.visit else speaking_rows(rows)
    table = shown.join(chosen.set_index("tree_id").astype({"doubtful": "boolean", "corrected": "boolean"}))
    table[CANOPY] = rows.sort_values("order").groupby("tree_id")[CANOPY].last()  # A map may be newer than the count.

    # A tree that was found gone stays so until it is seen again, but felling it later does not undo its crop.
    words = surveys.ever_missing(conn).join(listed[~listed.withdrawn], on="survey_id", how="inner")
    until = words.block_id.map(wanted.groupby("block_id").order.max())
    last = words[words.order <= until].sort_values("order").drop_duplicates("tree_id", keep="last").set_index("tree_id")
    gone = table.index.isin(last.index[last.status == Standing.MISSING])
    table.loc[gone, [*CROP, *CANOPY, "height_m", "trunk_diameter_mm"]] = np.nan
    return table.assign(
        status=np.select([gone, table["count"].notna()], [Standing.MISSING, Standing.COUNTED], Standing.UNSCANNED),
        day=table.day.mask(gone, last.day.reindex(table.index)),
        flags=table["flags"].fillna("").mask(gone, ""),
        doubtful=table.doubtful.fillna(False).astype(bool) & ~gone,
        corrected=table.corrected.fillna(False).astype(bool),
    )


def speaking_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """For each tree, the count that stands for its crop; or else what was last seen of it, with no crop."""
    best = best_counts(rows)
    rest = rows[~rows.tree_id.isin(best.tree_id)].sort_values("order").drop_duplicates("tree_id", keep="last")
    return pd.concat([best, rest.assign(**{name: rest[name].where(rest[name].isna()) for name in CROP})])


def in_walking_order(table: pd.DataFrame) -> pd.DataFrame:
    """By block, row and position, with row 10 after row 9, row 3A before row 4, and row AA after row Z."""
    runs = {row: [(len(run), run) for run in re.findall(r"\d+|\D+", row)] for row in table.row.dropna().unique()}
    rank = {row: index for index, row in enumerate(sorted(runs, key=lambda row: runs[row]))}
    keys = (table.position.to_numpy(float, na_value=np.inf), table.row.map(rank).to_numpy(float), table.block_id)
    return table.iloc[np.lexsort(keys)]
