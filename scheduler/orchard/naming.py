"""Give trees their lasting names, and find them by the names that people type."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from db import blocks, surveys, trees
from engine.errors import PomariumError
from engine.orchard.likeness import TRAITS
from engine.orchard.numbering import number_trees, parse_name, row_label, tree_name
from engine.orchard.poses import flatten
from engine.orchard.rows import find_rows
from scheduler.orchard.places import LON_LAT, living
from scheduler.words import one_line

LONGEST_NAME = 80
PLACE = [*LON_LAT, "floating", "sure", *TRAITS]


@dataclass(frozen=True)
class RowChange:
    row: str
    first_tree: int = 1  # the new lowest position
    reverse: bool = False


def tidy_name(name: str, what: str) -> str:
    if not 0 < len(tidy := one_line(name)) <= LONGEST_NAME:
        raise PomariumError(f"Give the {what} a name of 1 to {LONGEST_NAME} characters.")
    return tidy


def key_of(name: str) -> str:
    """The same for every spelling of a name."""
    place = parse_name(name)
    return (tree_name(*place) if place else one_line(name)).casefold()


def has_own_name(table: pd.DataFrame) -> "pd.Series[bool]":
    """Whether each living tree is called something other than a row and position."""
    return table.key.notna() & ~table.name.str.replace(r"\.[0-9]+$", "", regex=True).map(parse_name).astype(bool)


def look_up(known: pd.DataFrame, names: "pd.Series[str]") -> "pd.Series[int]":
    """Each name's tree among a block's. One that was renamed or merged still answers to its row and position."""
    numbered = known[known.row.notna() & known.position.notna() & ~known.removed].sort_values(
        "key", na_position="first"
    )
    owners = numbered.merged_into.fillna(numbered.index.to_series())
    ids = {
        tree_name(*place).casefold(): owner
        for *place, owner in zip(numbered.row, numbered.position, owners, strict=True)
    }
    ids |= dict(zip(known.key.dropna(), known.key.dropna().index, strict=True))

    def find(name: str) -> int | None:
        # "B-12" and "B12" are a row and position only where the block has such a row.
        lettered = re.fullmatch(r"(.*[^\W\d_])[-_/ ]*([0-9]{1,6})", name.strip())
        return ids.get(key_of(name)) or (lettered and ids.get(key_of(f"{lettered[1]}-T{lettered[2]}")))

    return names.map(find, na_action="ignore").astype("Int64")


def ensure_trees(conn: Connection, block_id: int, names: "pd.Series[str]", *, keep: bool = True) -> "pd.Series[int]":
    """The id for each name, where there is one. A name that the block lacks becomes a tree with no place yet."""
    ids = look_up(trees.of_block(conn, block_id), names)
    keys = names[ids.isna()].dropna().map(key_of)
    new = [tidy_name(name, "tree") for name in names[keys.drop_duplicates().index]]
    added = pd.DataFrame([parse_name(name) or (None, None) for name in new], columns=["row", "position"], dtype=object)
    added = added.assign(block_id=block_id, name=new, key=keys.unique(), chosen=True)
    ids = ids.fillna(keys.map(dict(zip(added.key, trees.add_trees(conn, added), strict=True))).astype("Int64"))
    if keep:
        trees.set_values(conn, ids.dropna().unique(), kept=True)
    blocks.mark_changed(conn, [block_id])
    return ids


def name_new_trees(conn: Connection, block_id: int, floating: bool, day: date | None = None) -> list[int]:
    """Number and name the block's placed trees that lack either. Returns those whose counts this bears on.

    Args:
        day: That of a scan which has just come in.
    """
    block = living(trees.of_block(conn, block_id))
    here = block[block.lon.notna() & (block.floating == floating)]
    if not (pending := here.row.isna() | here.key.isna()).any():
        return []
    rows, elsewhere = find_rows(flatten(here[LON_LAT])), set(block.row[block.lon.notna()].drop(here.index).dropna())
    numbered = number_trees(rows, here.row, here.position.to_numpy(float, na_value=np.nan), elsewhere)
    # While the first visit's files are still coming in, nothing hangs on the names, and they may start afresh.
    days = surveys.all_surveys(conn).query("block_id == @block_id").day
    if day and not numbered.in_order.all() and not (here.kept | here.chosen).any() and (days == day).all():
        numbered = number_trees(rows, here.row.where(here.row.isna()), np.full(len(here), np.nan), elsewhere)
        here, pending = here.assign(key=None), pending | True
    named = here[pending].assign(row=numbered.row, position=numbered.position)
    return _store_names(conn, block.drop(named.index), named)


def _store_names(conn: Connection, others: pd.DataFrame, named: pd.DataFrame) -> list[int]:
    """A tree that was known only by its name takes the place of the new one that has its number."""
    plain = pd.Series([tree_name(*place) for place in zip(named.row, named.position, strict=True)], named.index, "str")
    namesakes = look_up(others[others.lon.isna()], plain[named.key.isna()]).dropna().drop_duplicates()
    for new_id, old_id in namesakes.items():
        trees.hand_over(conn, new_id, old_id, sightings=True)
    trees.update_trees(conn, named.loc[namesakes.index, PLACE].set_axis(namesakes.to_numpy(int)))
    trees.delete_trees(conn, namesakes.index)

    named = named.drop(namesakes.index)
    used, names = {*others.key.dropna(), *named.key.dropna()}, named.name.to_dict()
    for tree_id in named.index[named.key.isna()]:
        spellings = (f"{plain[tree_id]}{'' if n == 1 else f'.{n}'}" for n in range(1, len(used) + 2))
        names[tree_id] = next(name for name in spellings if key_of(name) not in used)
        used.add(key_of(names[tree_id]))
    name = pd.Series(names, dtype="str")
    off_grid = named.key.isna() & (name != plain[named.index])
    trees.update_trees(conn, named[["row", "position"]].assign(name=name, key=name.map(key_of), off_grid=off_grid))
    return [*named.index[(named.name == "") | (off_grid != named.off_grid)], *namesakes]


def renumber(conn: Connection, block_id: int, changes: dict[str, RowChange]) -> None:
    """Put rows into the grower's own numbering. Records stay with their trees, and chosen names stay as they are."""
    block = trees.of_block(conn, block_id)
    old = block[block.row.isin(changes) & block.position.notna()]
    new = old[["row", "position", "name", "key"]].assign(chosen=True)
    for row, own in old.groupby("row"):
        change, standing = changes[row], own.position[own.key.notna()] if own.key.notna().any() else own.position
        places = standing.max() - own.position if change.reverse else own.position - standing.min()
        new.loc[own.index, "row"] = row_label(tidy_name(change.row, "row"))
        new.loc[own.index, "position"] = change.first_tree + places
    for tree_id, was, now in zip(old.index, old.itertuples(), new.itertuples(), strict=True):
        stem, dot, copy = was.name.partition(".") if was.off_grid else (was.name, "", "")
        if key_of(stem) == tree_name(was.row, was.position).casefold():
            new.at[tree_id, "name"] = tree_name(now.row, now.position) + dot + copy
    new["key"] = new.name.map(key_of).where(old.key.notna())
    names = pd.concat([new, block.drop(new.index)]).dropna(subset="key")
    if names.key.duplicated().any():
        twice = names.name[names.key.duplicated()].iloc[0]
        raise PomariumError(f"Two trees would be called {twice}. Give each row a name of its own.")
    trees.update_trees(conn, new)
    blocks.mark_changed(conn, [block_id])
