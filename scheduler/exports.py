"""Tables for use outside pomarium."""

import pandas as pd

from db import blocks, captures, trees
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block
from scheduler.orchard.yields import View, in_walking_order, survey_list, tree_figures

TREE_COLUMNS = [
    *("block", "tree", "row", "position", "status", "x", "y", "lon", "lat", "date", "fruit_count"),
    *("fruit_diameter_mm", "height_m", "trunk_diameter_mm", "flags", "scan", "corrected", "tags"),
]
COUNT_COLUMNS = {"fruit": "fruit_count", "bloom": "cluster_count", "dormant": "bud_count"}


def tree_table(farm: Farm, names: list[str] | None = None, view: View | None = None) -> pd.DataFrame:
    """The trees of some blocks or of all, by default each as it was last surveyed."""
    view = view or View()
    with farm.database.connect() as conn:
        known = blocks.all_blocks(conn)
        wanted = known.index if names is None else [named_block(conn, name) for name in names]
        table = in_walking_order(tree_figures(conn, trees.shown(conn, wanted), survey_list(conn), view))
        places = captures.file_places(conn, wanted).dropna().set_index(["capture_id", "number"])
        files, tags = captures.listed(conn).name, trees.all_tags(conn).groupby("tree_id").tag.agg("; ".join)
    table = table.join(places, on=["capture_id", "number"]).assign(
        block=table.block_id.map(known.name),
        lon=table.lon.mask(table.floating).round(8),
        lat=table.lat.mask(table.floating).round(8),
        scan=table.capture_id.map(files),
        tags=tags,
    )
    table = table.rename(columns={"name": "tree", "day": "date", "count": "fruit_count"})[TREE_COLUMNS]
    return table.rename(columns={"fruit_count": COUNT_COLUMNS[view.stage]})


def as_csv(table: pd.DataFrame) -> bytes:
    """With the byte-order mark that Excel needs, and an apostrophe before text that looks like a formula."""
    text = [name for name in table if pd.api.types.is_string_dtype(table[name].dropna())]
    inert = {name: table[name].astype("str").str.replace(r"^(\s*[=+\-@])", r"'\1", regex=True) for name in text}
    return table.assign(**inert).to_csv(index=False).encode("utf-8-sig")
