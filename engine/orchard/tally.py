"""A survey's figures for each tree, from all that its files showed and from what people have put right."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from engine.names import OUT_OF_SEASON, Flag, Standing
from engine.orchard.pooling import PLACE, pool_fruit

EAST_NORTH = PLACE[:2]
LEAST_COVER = 0.45  # of a well-seen tree's surface, all files together
ORPHAN_REACH_M = 1.5
DOUBTS = [flag for flag in Flag if flag not in (*OUT_OF_SEASON, Flag.NO_GROUND)]


def tally_trees(trees: pd.DataFrame, sightings: pd.DataFrame, fruit: pd.DataFrame | None) -> pd.DataFrame:
    """One row for each tree that the survey says anything of, indexed by tree.

    Args:
        trees: The living ones, with east_m, north_m and off_grid.
        sightings: With `tree`, the tree's id after any merging.
        fruit: As `pool_fruit` takes it. None where counts are as the files give them.
    """
    seen = sightings[sightings.tree.isin(trees.index)]
    clear, found = ~seen["flags"].str.contains(Flag.GLIMPSED), seen.number.notna() & ~seen.gone
    # The best view first: a clear one, then an empty place, a tree that stands but was not made out, and a glimpse.
    merit = np.select([found & clear & seen["count"].notna(), found & clear, seen.gone, ~found], [4, 3, 2, 1], 0)
    seen = seen.assign(merit=merit).sort_values(["merit", "seen_m2", "capture_id"], ascending=False)
    best, views = seen.drop_duplicates("tree").set_index("tree"), seen[seen.merit >= 3].groupby("tree")
    table = best[["capture_id", "number", "seen_m2", "cover", "fruit_diameter_mm"]].assign(
        height_m=views.height_m.first(), trunk_diameter_mm=views.trunk_diameter_mm.first(), sizes_mm=None
    )
    if fruit is None:
        latest = seen[(seen.merit == 4) & (seen.capture_id == seen.tree.map(best.capture_id))]
        table["count"] = latest.groupby("tree")["count"].sum().astype("Int64")
    else:
        countable = (best.merit == 4) | ((best.merit == 1) & best.capture_id.isin(seen.capture_id[seen.merit == 4]))
        pooled = pool_fruit(_reassigned(fruit, trees.loc[best.index[~best.gone]], seen), trees)
        pooled = pooled[pooled.tree.isin(best.index[countable])]
        sizes_mm = pooled.groupby("tree").diameter_mm
        table["count"] = sizes_mm.size().reindex(table.index, fill_value=0).astype("Int64").where(countable)
        table["fruit_diameter_mm"] = sizes_mm.median().round(1)
        whole_mm = pooled.diameter_mm.to_numpy().round().clip(0, 255).astype(np.uint8)
        table["sizes_mm"] = pd.Series({tree: whole_mm[rows].tobytes() for tree, rows in sizes_mm.indices.items()})
    more = {
        Flag.NOT_FOUND: best.merit == 1,
        Flag.PARTLY_SEEN: views.cover.sum(min_count=1).reindex(best.index) < LEAST_COVER,
        Flag.OFF_GRID: trees.off_grid[best.index] & ~best.gone,
    }
    flags = best["flags"].str.cat(
        [raised.map({True: str(flag), False: ""}).astype("str") for flag, raised in more.items()], " "
    )
    return table.assign(flags=flags.str.replace(" +", " ", regex=True).str.strip(), gone=best.gone)


def _reassigned(fruit: pd.DataFrame, trees: pd.DataFrame, seen: pd.DataFrame) -> pd.DataFrame:
    """A scan gives the fruit of a tree that it missed, or whose trunk lies past its end, to the neighbours."""
    if trees.empty:
        return fruit.head(0)
    xy_m, owner, trunks = (
        fruit[EAST_NORTH].to_numpy(),
        fruit.tree.to_numpy(copy=True),
        KDTree(trees[EAST_NORTH].to_numpy()),
    )
    reach_m = np.linalg.norm(xy_m - trees.reindex(owner)[EAST_NORTH].to_numpy(), axis=1)
    distance_m, nearest = trunks.query(xy_m)
    heir, made_out = trees.index.to_numpy()[nearest], seen[seen.merit != 1]
    missed = ~pd.MultiIndex.from_arrays([fruit.scan, heir]).isin(
        pd.MultiIndex.from_frame(made_out[["capture_id", "tree"]])
    )
    passes = np.where(np.isnan(reach_m), distance_m < ORPHAN_REACH_M, missed & (distance_m < reach_m))
    owner[passes] = heir[passes]
    return fruit.assign(tree=owner)[np.isin(owner, trees.index)]


def apply_fixes(table: pd.DataFrame, fixes: pd.DataFrame) -> pd.DataFrame:
    """Add status, doubtful and corrected.

    Args:
        fixes: tree_id, capture_id, count and missing; and `tree`, the tree's id after any merging.
    """
    merged, found = fixes.tree != fixes.tree_id, fixes.tree.isin(table.index[table.number.notna()])
    accepts = fixes["count"].isna() & ~fixes.missing
    # "Nothing here" was said of the double, and not of the tree that it was then merged into.
    fixes = fixes.assign(merged=merged, accepts=accepts)[~(merged & found & (fixes["count"].fillna(0) == 0))]
    fixes = fixes.sort_values(["accepts", "merged"]).drop_duplicates("tree").set_index("tree")
    table = table.reindex(table.index.union(fixes.index)).fillna({"flags": ""})
    fixed = fixes.reindex(table.index)
    marked_gone, recounted = fixed.missing.eq(True), fixed["count"].notna()
    count = fixed["count"].fillna(table["count"]).mask(marked_gone)
    gone = marked_gone | table.gone.eq(True)
    return table.assign(
        capture_id=table.capture_id.fillna(fixed.capture_id).astype(int),
        count=count,
        status=np.select([count.notna(), gone], [Standing.COUNTED, Standing.MISSING], Standing.UNSCANNED),
        doubtful=table["flags"].str.contains("|".join(DOUBTS)) & ~table.index.isin(fixes.index),
        corrected=marked_gone | recounted,
    )
