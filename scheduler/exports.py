"""Tables for use outside pomarium."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection

from db import captures, trees
from engine.names import CANOPY
from scheduler.crop.ledger import Ledger, read_ledger
from scheduler.crop.tree_crop import with_crop
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block
from scheduler.orchard.places import for_maps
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
FORMULA = r"^[\pZ\pC]*[=+\-@]"  # after any spaces and controls
ROWS_AT_ONCE = 100_000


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
    table = (
        for_maps(table)
        .join(places, on=["capture_id", "number"])
        .assign(
            block=table.block_id.map(ledger.blocks.name),
            scan=table.capture_id.map(files.name),
            model_version=table.capture_id.map(files.model_version),
            tags=tags,
        )
    )
    table = table.round(dict.fromkeys(CROP_NAMES, 1)).astype(dict.fromkeys(("hand_count", "target", "remove"), "Int64"))
    return table.rename(columns={"name": "tree", "day": "date", "count": "fruit_count"} | CROP_NAMES | BY_HAND)


def as_csv(table: pd.DataFrame) -> bytes:
    return b"".join(csv_parts([table]))


def csv_parts(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """One file from tables with the same columns, so that a long one need not be held whole.

    It has the byte-order mark that Excel needs, and an apostrophe before text that looks like a formula.
    """
    for index, table in enumerate(tables):
        if not index:
            yield BOM_UTF8 + _lines(pd.DataFrame([table.columns]))
        for first in range(0, len(table), ROWS_AT_ONCE):
            yield _lines(table.iloc[first : first + ROWS_AT_ONCE])


def _lines(table: pd.DataFrame) -> bytes:
    """pandas' writer takes several times as long, and pyarrow's puts quotes round all text."""
    lines = pc.binary_join_element_wise(*(_fields(column) for _, column in table.items()), ",", null_handling="replace")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer().to_pybytes() + b"\n"


def _fields(cells: pd.Series) -> pa.Array:
    """Each distinct value is spelt once."""
    codes, distinct = pd.factorize(cells + 0.0 if cells.dtype.kind == "f" else cells)  # -0 is 0
    spelt = pd.Series(distinct, dtype=cells.dtype).astype("str")  # A float32 would come back wider, with more digits.
    text = pa.chunked_array(pa.array(spelt)).cast(pa.string()).combine_chunks()
    if cells.dtype.kind == "O":
        risky = pc.match_substring_regex(text, FORMULA)
        if pc.any(risky).as_py():  # A column of objects may hold numbers too, and those keep their minus signs.
            risky = pc.and_(risky, pa.array([isinstance(cell, str) for cell in distinct]))
            text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, '[",\r\n]'), quoted, text)
    return text.take(pa.array(codes, mask=codes < 0))
