"""The farm's rounds of surveys, each with its hand counts and calibration.

Nothing here is stored, so estimates follow every correction, recount and change of date.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, crop, trees
from engine.crop.calibration import Calibration, calibrate
from engine.crop.rounds import HAND_COUNT_DAYS, days_apart, find_rounds
from engine.crop.seasons import best_counts
from engine.crop.settings import CropSettings
from engine.names import Stage
from scheduler.orchard.naming import look_up
from scheduler.orchard.yields import survey_list

SEASON = ["full_bloom", "thinned", "harvest", "harvest_kg"]
NO_TREE = "the block has no tree of that name"
NO_SURVEY = f"no survey of fruit is within {HAND_COUNT_DAYS} days, with no thinning or harvest between"
NOT_COUNTED = "the survey did not count that tree"
CORRECTED = "the survey's count of that tree was corrected"
RECOUNTED = "the tree has a later hand count"


@dataclass(frozen=True, eq=False)
class Ledger:
    blocks: pd.DataFrame
    settings: dict[int, CropSettings]
    surveys: pd.DataFrame  # `survey_list` with SEASON, and the `round_id` of those that counted fruit
    rounds: pd.DataFrame  # by first survey: block_id, season, source, SEASON, first, last, counted, rank, order
    hand_counts: pd.DataFrame  # with round_id, the count `detected`, and why it is `unused`, if it is
    calibrations: dict[int, Calibration]  # by round

    def rounds_of(self, block_id: int, season: int | None = None, *, calibrated_first: bool = False) -> pd.DataFrame:
        """The one that best stands for the crop comes first: the latest, unless it saw far fewer trees."""
        own = self.rounds[self.rounds.block_id == block_id]
        own = own if season is None else own[own.season == season]
        wide = own.counted >= own.groupby(["season", "rank"]).counted.transform("max") / 2
        calibrated = own.index.isin(self.calibrations) & calibrated_first
        return own.iloc[np.lexsort((own.order, wide, calibrated, own["rank"], own.season, own["rank"] == 2))[::-1]]

    def used_in(self, round_id: int) -> pd.DataFrame:
        """The hand counts behind a round's calibration."""
        return self.hand_counts[(self.hand_counts.round_id == round_id) & self.hand_counts.unused.isna()]


def read_ledger(conn: Connection) -> Ledger:
    known, changed, seasons = blocks.all_blocks(conn), crop.all_settings(conn), blocks.all_seasons(conn)
    surveys = survey_list(conn).join(seasons.set_index(["block_id", "year"])[SEASON], on=["block_id", "season"])
    fruit = surveys[(surveys.stage == Stage.FRUIT) & ~surveys.withdrawn & (surveys.counted > 0)]
    fruit = fruit.assign(round_id=find_rounds(fruit))
    spans = fruit.groupby("round_id").agg(
        first=("day", "first"), last=("day", "last"), counted=("counted", "sum"), rank=("rank", "max")
    )
    hand = _joined(conn, named_hand_counts(conn), fruit)
    fitted = {key: calibrate(own.detected, own.hand_count) for key, own in hand[hand.unused.isna()].groupby("round_id")}
    return Ledger(
        known,
        {key: CropSettings(**changed.get(key, {})) for key in known.index},
        surveys.assign(round_id=fruit.round_id.astype(float)),
        spans.join(fruit[["block_id", "season", "source", "order", *SEASON]]),
        hand,
        {int(key): each for key, each in fitted.items() if each},
    )


def named_hand_counts(conn: Connection) -> pd.DataFrame:
    """One that came before its tree was known finds it now."""
    hand = crop.hand_counts(conn)
    for block_id, loose in hand[hand.tree_id.isna()].groupby("block_id"):
        hand.loc[loose.index, "tree_id"] = look_up(trees.of_block(conn, block_id), loose.tree)
    return hand


def _joined(conn: Connection, hand: pd.DataFrame, surveys: pd.DataFrame) -> pd.DataFrame:
    """Each goes to the nearest round that counted its tree, or else to the nearest."""
    counts = crop.counts_of_trees(conn, hand.tree_id.dropna().unique()).join(surveys, on="survey_id", how="inner")
    # Within a round, the same count speaks for a tree as does on the map.
    in_round = counts.groupby(["round_id", "tree_id"]).ngroup()
    seen = best_counts(counts.assign(rank=2, tree=counts.tree_id, tree_id=in_round))
    seen = seen.assign(tree_id=seen.tree).set_index(["round_id", "tree_id"])[["count", "corrected"]]
    pairs = hand.reset_index().rename(columns={"day": "counted_on"}).merge(surveys, on="block_id")
    pairs = pairs.assign(apart=days_apart(pairs.counted_on, pairs), tree_id=pairs.tree_id.fillna(0).astype(int))
    pairs = pairs.dropna(subset="apart").join(seen, on=["round_id", "tree_id"])
    pairs = pairs.assign(unseen=pairs["count"].isna(), earlier=-pairs.order)
    best = pairs.sort_values(["unseen", "apart", "earlier"]).drop_duplicates("id").set_index("id").reindex(hand.index)
    hand = hand.assign(round_id=best.round_id.astype(float), detected=best["count"].astype(float))
    causes = {
        NO_TREE: hand.tree_id.isna(),
        NO_SURVEY: hand.round_id.isna(),
        NOT_COUNTED: hand.detected.isna(),
        CORRECTED: best.corrected.eq(True),
        RECOUNTED: hand.duplicated(["round_id", "tree_id"], keep="last"),
    }
    unused = pd.Series(np.select(list(causes.values()), list(causes), ""), hand.index, "str")
    return hand.assign(unused=unused.where(unused != ""))
