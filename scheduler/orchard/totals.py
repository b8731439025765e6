"""Blocks' totals, with the share of their trees that those cover."""

import numpy as np
import pandas as pd

from engine.names import Standing


def block_totals(trees: pd.DataFrame, blocks: pd.DataFrame) -> pd.DataFrame:
    """Indexed like `blocks`. Every column can be added up over blocks, and is NaN where it is unknown.

    `both`, `before` and `change` are over the trees that were counted in both of two views.
    """
    count, change = (trees[name].astype(float) for name in ("count", "change"))
    parts = pd.DataFrame(
        {
            "known": 1,
            "counted": count.notna(),
            "missing": trees.status == Standing.MISSING,
            "count": count,
            "sized": count.where(trees.fruit_diameter_mm.notna()),
            "size_sum_mm": count * trees.fruit_diameter_mm,
            "both": change.notna(),
            "before": count - change,
            "change": change,
        }
    )
    totals = parts.groupby(trees.block_id).sum(min_count=1).reindex(blocks.index).astype(float)
    totals = totals.fillna(dict.fromkeys(("known", "counted", "missing", "both"), 0))
    return totals.assign(standing=np.fmax(totals.known, blocks.planted_trees.astype(float)) - totals.missing)
