"""Which counts stand for a season's crop."""

from datetime import date

import numpy as np
import pandas as pd

from engine.names import Stage

LEAST_FRUIT = 2  # a tree, on average; fewer may be false finds on trees that bear nothing yet
LEFT_AFTER_PICKING = 0.1  # of an earlier count; thinning leaves more
# A count gives way to another of that season that saw this much more of the tree: beside its neighbours, or outright.
WORSE_COVER, WORSE_AREA = 0.65, 0.35


def season_of(day: date, southern: bool) -> int:
    """The year of the harvest. South of the equator, a season begins in July of the year before."""
    return day.year + (southern and day.month >= 7)


def rank_surveys(surveys: pd.DataFrame) -> "pd.Series[int]":
    """2 for a survey of the crop, 1 for one that looked for fruit and found next to none, 0 for any other.

    Args:
        surveys: block_id, season, day, stage, per_tree, and that season's `thinned` and `harvest` days, where known.
    """
    day, thinned, harvest = (pd.to_datetime(surveys[name]) for name in ("day", "thinned", "harvest"))
    usable = (surveys.stage == Stage.FRUIT) & surveys.per_tree.notna() & ~(day > harvest)
    season = [surveys.block_id, surveys.season]
    most = surveys.per_tree.where(usable)[day.sort_values().index].groupby(season).cummax().reindex(surveys.index)
    bearing = usable & (surveys.per_tree >= LEAST_FRUIT) & (surveys.per_tree >= LEFT_AFTER_PICKING * most)
    # Fruit that was thinned off must not be added to what stayed on other trees.
    outdated = (day < thinned) & (bearing & (day >= thinned)).groupby(season).transform("any")
    return pd.Series(np.select([outdated, bearing, usable], [0, 2, 1], 0), surveys.index)


def best_counts(counts: pd.DataFrame) -> pd.DataFrame:
    """Each tree's row for its latest season: the last count that saw it well.

    Args:
        counts: tree_id, count, cover, seen_m2, corrected, and its survey's season, order in time and rank.
    """
    counts = counts[(counts["rank"] > 0) & counts["count"].notna()]
    best = counts.groupby(["tree_id", "season"])[["cover", "seen_m2"]].transform("max")
    poor = (counts.cover < WORSE_COVER * best.cover) | (counts.seen_m2 < WORSE_AREA * best.seen_m2)
    order = np.lexsort((counts.order, ~poor | counts.corrected, counts.season, counts["rank"]))
    return counts.iloc[order].drop_duplicates("tree_id", keep="last")
