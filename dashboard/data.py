"""What the pages read. A block's trees are cached until its revision changes."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from dashboard.layout import lay_out
from db import blocks, jobs, scans, trees
from scheduler.farm import Farm


def all_blocks(farm: Farm) -> pd.DataFrame:
    """Indexed by id. Columns: name, revision."""
    with farm.database.connect() as conn:
        return blocks.all_blocks(conn).set_index("id")


@lru_cache(maxsize=256)
def block_trees(farm: Farm, block_id: int, revision: int) -> pd.DataFrame:
    """`trees.latest_trees` with each tree's place on the map. Shared between visitors, so not to be changed."""
    with farm.database.connect() as conn:
        return lay_out(trees.latest_trees(conn, block_id))


def block_totals(farm: Farm, known: pd.DataFrame) -> pd.DataFrame:
    """Indexed like `known`. Columns: name, trees, counted, fruit, per_tree, size_mm; the last three may be unknown."""
    totals = [_totals(block_trees(farm, block_id, revision)) for block_id, revision in known.revision.items()]
    return known[["name"]].join(pd.DataFrame(totals, index=known.index))


def _totals(block: pd.DataFrame) -> dict[str, float]:
    counts = block.fruit_count.astype(float)
    fruit = counts.sum(min_count=1)
    return {
        "trees": len(block),
        "counted": counts.count(),
        "fruit": fruit,
        "per_tree": counts.mean(),
        "size_mm": (counts * block.fruit_diameter_mm).sum() / fruit if fruit > 0 else np.nan,
    }


def tree(farm: Farm, tree_id: int) -> "pd.Series[Any] | None":
    with farm.database.connect() as conn:
        found = trees.latest_tree(conn, tree_id)
    return found.iloc[0] if len(found) else None


def fruit_sizes_mm(farm: Farm, scan_id: int, tree_number: int | None = None) -> list[float]:
    with farm.database.connect() as conn:
        return scans.fruit_sizes_mm(conn, scan_id, tree_number)


def unowned_fruit(farm: Farm, block_id: int) -> int:
    with farm.database.connect() as conn:
        return scans.unowned_fruit(conn, block_id)


def all_scans(farm: Farm) -> pd.DataFrame:
    with farm.database.connect() as conn:
        return scans.all_scans(conn)


def unfinished_jobs(farm: Farm) -> pd.DataFrame:
    with farm.database.connect() as conn:
        return jobs.unfinished(conn)


@lru_cache(maxsize=32)
def preview(farm: Farm, scan_id: int, tree_number: int) -> tuple[np.ndarray, np.ndarray]:
    """The points and fruit of one tree, or of the whole scan for number 0. KeyError if there is none."""
    with farm.database.connect() as conn:
        scan = scans.find_scan(conn, id=scan_id)
    if scan is None:
        raise KeyError(scan_id)
    with np.load(farm.preview_file(scan["sha256"])) as file:
        return file[f"points_{tree_number}"], file[f"fruit_{tree_number}"]
