"""Tables for use outside pomarium."""

import numpy as np
import pandas as pd

from db import blocks, trees
from engine.errors import PomariumError
from scheduler.farm import Farm

TREE_COLUMNS = [
    *("block", "tree", "row", "position", "status", "x", "y", "lon", "lat", "date", "fruit_count"),
    *("fruit_diameter_mm", "height_m", "trunk_diameter_mm", "flags", "scan"),
]


def trees_csv(farm: Farm, block: str | None = None) -> bytes:
    """Each tree as last counted, in one block or in all."""
    with farm.database.connect() as conn:
        known = blocks.all_blocks(conn)
        wanted = list(known.id) if block is None else [blocks.find_block(conn, " ".join(block.split()))]
        if None in wanted:
            raise PomariumError(f"There is no block called {block}. The blocks are: {', '.join(known.name) or 'none'}.")
        tables = [trees.latest_trees(conn, block_id) for block_id in wanted if block_id is not None]
    table = pd.concat([pd.DataFrame(), *tables]).reindex(columns=TREE_COLUMNS)
    table["status"] = np.where(table.fruit_count.isna(), "unscanned", "counted")
    return _csv(table.round({"lon": 8, "lat": 8}), text=["block", "scan"])


def _csv(table: pd.DataFrame, text: list[str]) -> bytes:
    """With the byte-order mark that Excel needs, and an apostrophe before text that looks like a formula."""
    inert = {name: table[name].astype("str").str.replace(r"^(\s*[=+\-@])", r"'\1", regex=True) for name in text}
    return table.assign(**inert).to_csv(index=False).encode("utf-8-sig")
