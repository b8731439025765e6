"""Tables for use outside pomarium."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd
from sqlalchemy import Connection

from db import captures, trees
from engine.names import CANOPY
from scheduler.crop.ledger import Ledger, read_ledger
from scheduler.crop.tree_crop import with_crop
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block
from scheduler.orchard.yields import View, in_walking_order, tree_figures

TREE_COLUMNS = [
    *("block", "tree", "row", "position", "status", "x", "y", "lon", "lat", "date", "fruit_count"),
    *("fruit_diameter_mm", "height_m", "trunk_diameter_mm", "flags", "scan", "corrected", "tags"),
    *(
        "fruit_estimate",
        "fruit_low",
        "fruit_high",
        "counted_by_hand",
        "fruit_per_cm2",
        "target",
        "remove",
        "model_version",
    ),
    *CANOPY,
]
CROP_NAMES = {"estimate": "fruit_estimate", "low": "fruit_low", "high": "fruit_high", "load": "fruit_per_cm2"}
BY_HAND = {"hand_count": "counted_by_hand"}  # Under its own name, the file would read back as hand counts.
COUNT_COLUMNS = {"fruit": "fruit_count", "bloom": "cluster_count", "dormant": "bud_count"}
FORMULA = re.compile(r"\s*[=+\-@]")


def tree_table(farm: Farm, names: list[str] | None = None, view: View | None = None) -> pd.DataFrame:
    """The trees of some blocks or of all, by default each as it was last surveyed."""
    view = view or View()
    with farm.database.connect() as conn:
        ledger = read_ledger(conn)
        wanted = ledger.blocks.index if names is None else [named_block(conn, name) for name in names]
        table = in_walking_order(tree_figures(conn, trees.shown(conn, wanted), ledger.surveys, view))
        table = in_columns(conn, ledger, with_crop(conn, ledger, table))
    return table[TREE_COLUMNS].rename(columns={"fruit_count": COUNT_COLUMNS[view.stage]})


def in_columns(conn: Connection, ledger: Ledger, table: pd.DataFrame) -> pd.DataFrame:
    """Trees `with_crop`, with all of TREE_COLUMNS."""
    places = captures.file_places(conn, table.block_id.unique()).dropna().set_index(["capture_id", "number"])
    files, tags = captures.listed(conn), trees.all_tags(conn).groupby("tree_id").tag.agg("; ".join)
    table = table.join(places, on=["capture_id", "number"]).assign(
        block=table.block_id.map(ledger.blocks.name),
        lon=table.lon.mask(table.floating).round(8),
        lat=table.lat.mask(table.floating).round(8),
        scan=table.capture_id.map(files.name),
        model_version=table.capture_id.map(files.model_version),
        tags=tags,
    )
    table = table.round(dict.fromkeys(CROP_NAMES, 1)).astype(dict.fromkeys(("hand_count", "target", "remove"), "Int64"))
    return table.rename(columns={"name": "tree", "day": "date", "count": "fruit_count"} | CROP_NAMES | BY_HAND)


def as_csv(table: pd.DataFrame) -> bytes:
    """With the byte-order mark that Excel needs, and an apostrophe before text that looks like a formula."""
    text = [name for name in table if table[name].dtype.kind == "O"]
    return table.assign(**{name: _inert(table[name]) for name in text}).to_csv(index=False).encode("utf-8-sig")


def _inert(cells: pd.Series) -> pd.Series:
    """A column of objects may hold numbers too, and those keep their minus signs."""
    risky = [cell for cell in cells.unique().tolist() if isinstance(cell, str) and FORMULA.match(cell)]
    return cells.astype(object).mask(cells.isin(risky), "'" + cells.astype("str")) if risky else cells


def csv_parts(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """One file from tables with the same columns, so that a long one need not be held whole."""
    for index, table in enumerate(tables):
        yield as_csv(table).partition(b"\n")[2] if index else as_csv(table)
