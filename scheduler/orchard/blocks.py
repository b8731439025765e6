"""Blocks' details, seasons and outlines, from a file or from a page."""

from collections.abc import Sequence

import pandas as pd
import shapely
from shapely.geometry import mapping
from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from db import blocks, captures, trees
from db.connect import writing
from db.frames import records
from engine.errors import PomariumError
from scheduler.details import Details
from scheduler.farm import Farm
from scheduler.orchard import naming
from scheduler.orchard.naming import RowChange, ensure_trees, name_new_trees, tidy_name
from scheduler.orchard.outlines import as_outline
from scheduler.orchard.places import LON_LAT, outline_holding
from scheduler.orchard.tallying import retally
from scheduler.tables import kinds
from scheduler.tables.check import check_rows
from scheduler.words import counted, one_line

SEASON_DAYS = ["full_bloom", "thinned", "harvest"]


def named_block(conn: Connection, name: str) -> int:
    if (block_id := blocks.find_block(conn, one_line(name))) is None:
        known = ", ".join(blocks.all_blocks(conn).name) or "none"
        raise PomariumError(f"There is no block called {name}. The blocks are: {known}.")
    return block_id


def block_ids(conn: Connection, names: "pd.Series[str]") -> "pd.Series[int]":
    """A new name makes a new block."""
    return names.map({name: blocks.ensure_block(conn, tidy_name(name, "block")) for name in names.unique()}).astype(int)


def with_tree_ids(conn: Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """Add `block_id` and `tree_id` to rows that name a `block`, and perhaps a `tree`. New names make new ones."""
    rows = rows.assign(block_id=block_ids(conn, rows.block), tree_id=pd.Series(None, rows.index, "Int64"))
    for block_id, own in rows.dropna(subset="tree").groupby("block_id"):
        rows.loc[own.index, "tree_id"] = ensure_trees(conn, block_id, own.tree)
    return rows


def store_blocks(conn: Connection, rows: pd.DataFrame) -> str:
    """An empty cell leaves what is known as it is."""
    for block_id, row in zip(block_ids(conn, rows.block), records(rows.drop(columns="block")), strict=True):
        blocks.update_block(conn, block_id, **{name: value for name, value in row.items() if value is not None})
    return f"Stored the details of {counted(len(rows), 'block')}."


def store_seasons(conn: Connection, rows: pd.DataFrame) -> str:
    known = blocks.all_seasons(conn)
    for block_id, own in rows.groupby(block_ids(conn, rows.block)):
        old = known[known.block_id == block_id].set_index("year").astype(object)
        _replace_seasons(conn, block_id, own.set_index("year").astype(object).combine_first(old).reset_index())
    return f"Stored {counted(len(rows), 'season')}."


def _replace_seasons(conn: Connection, block_id: int, seasons: pd.DataFrame) -> None:
    for season in records(seasons):
        days = [season[name] for name in SEASON_DAYS if season.get(name)]
        if days != sorted(days) or any(not season["year"] - 1 <= day.year <= season["year"] for day in days):
            raise PomariumError(
                f"{blocks.all_blocks(conn).name[block_id]}, {season['year']}: bloom, thinning and harvest must come "
                "in that order, and a season's year is that of its harvest. Correct the dates."
            )
    blocks.replace_seasons(conn, block_id, seasons)


def store_outlines(conn: Connection, outlines: dict[str, shapely.Geometry], details: Details) -> str:
    """A named block takes the file's only outline, or the one of its name."""
    if details.block:
        same = [area for name, area in outlines.items() if name.casefold() == details.block.strip().casefold()]
        outlines = {details.block: (same or list(outlines.values()))[0]} if same or len(outlines) == 1 else outlines
    if "" in outlines:
        raise PomariumError(
            f"{details.name}: an outline has no name. Give each a `name`, or name the block with --block."
        )
    _set_outlines(conn, dict(zip(block_ids(conn, pd.Series(list(outlines))), outlines.values(), strict=True)))
    return f"Stored the {'outlines' if len(outlines) > 1 else 'outline'} of {', '.join(outlines)}."


def _set_outlines(conn: Connection, outlines: dict[int, shapely.Geometry]) -> None:
    for block_id, area in outlines.items():
        blocks.update_block(conn, block_id, outline=mapping(area))
        blocks.locate_block(conn, block_id, area.centroid.x, area.centroid.y)
    west, south, east, north = shapely.total_bounds(list(outlines.values())).tolist()
    tables = [trees.within(conn, (west, south), (east, north)), *(trees.of_block(conn, each) for each in outlines)]
    follow_outlines(conn, pd.concat(tables)[lambda table: ~table.index.duplicated()])


def follow_outlines(conn: Connection, placed: pd.DataFrame) -> None:
    """Move trees into the blocks whose outlines hold them. They keep their names, unless those are taken there."""
    known, moved = blocks.all_blocks(conn), []
    for block_id, own in placed[~placed.floating & placed.lon.notna()].groupby("block_id"):
        homes = outline_holding(known, own[LON_LAT].to_numpy(), block_id).set_axis(own.index)
        for home, arriving in own[homes.fillna(block_id) != block_id].groupby(homes):
            there = trees.of_block(conn, home)
            change = arriving[["key", "row", "position"]].assign(block_id=home)
            if arriving.row.dropna().isin(there.row).any() or arriving.key.dropna().isin(there.key).any():
                own_name = naming.has_own_name(arriving) & ~arriving.key.isin(there.key)
                change = change.assign(key=change.key.where(own_name), row=None, position=None)
            trees.update_trees(conn, change)
            moved += [*arriving.index, *name_new_trees(conn, home, floating=False)]
            blocks.mark_changed(conn, [block_id])
    captures.follow_trees(conn, captures.that_found(conn, moved))
    retally(conn, moved)


def add_block(farm: Farm, name: str) -> int:
    with writing(farm.database) as conn:
        return blocks.ensure_block(conn, tidy_name(name, "block"))


def save_block(farm: Farm, block_id: int, typed: dict[str, object]) -> None:
    """A page's form, under the columns of the blocks table."""
    name = tidy_name(str(typed["block"]), "block")
    details = records(check_rows(pd.DataFrame([typed]), kinds.BLOCKS, "The block").drop(columns="block"))[0]
    with writing(farm.database) as conn:
        if blocks.find_block(conn, name) not in (None, block_id):
            raise PomariumError(f"There is already a block called {name}.")
        blocks.update_block(conn, block_id, name=name, **details)


def save_seasons(farm: Farm, block_id: int, typed: pd.DataFrame) -> None:
    rows = check_rows(typed.dropna(how="all").assign(block="this"), kinds.SEASONS, "The seasons")
    with writing(farm.database) as conn:
        _replace_seasons(conn, block_id, rows)


def save_outline(farm: Farm, block_id: int, corners: Sequence[Sequence[float]]) -> None:
    """No corners at all removes it."""
    area = as_outline(shapely.Polygon(corners if len(corners) > 2 else None), "The outline")
    if corners and area.is_empty:
        raise PomariumError("An outline needs at least three corners.")
    with writing(farm.database) as conn:
        _set_outlines(conn, {block_id: area}) if corners else blocks.update_block(conn, block_id, outline=None)


def renumber_block(farm: Farm, block_id: int, changes: dict[str, RowChange]) -> None:
    with writing(farm.database) as conn:
        naming.renumber(conn, block_id, changes)


def delete_block(farm: Farm, block_id: int) -> None:
    try:
        with writing(farm.database) as conn:
            blocks.delete_block(conn, block_id)
    except IntegrityError as error:
        raise PomariumError("This block still has scans, trees or other records, so it stays.") from error
