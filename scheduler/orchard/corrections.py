"""What a person puts right. It is stored on the lasting trees, so counting a scan again does not undo it."""

from collections.abc import Iterable, Sequence

import pandas as pd
from sqlalchemy import Connection

from db import blocks, surveys, trees
from db.connect import writing
from engine.errors import PomariumError
from engine.orchard.numbering import parse_name, tree_name
from scheduler.farm import Farm
from scheduler.orchard.naming import key_of, look_up, name_new_trees, tidy_name
from scheduler.orchard.places import CROWN_REACH_M, living, neighbourhood
from scheduler.orchard.tallying import retally
from scheduler.scans.verdicts import revisit

MOST_FRUIT = 100_000
SAME_PLACE_M = 0.15
NO_LONGER = "That tree is no longer in the records."


def add_tree(farm: Farm, block_id: int, lon_lat: Sequence[float], *, floating: bool, name: str = "") -> int:
    """One that the scans missed. It is numbered by its place, and takes the fruit round it from its neighbours."""
    with writing(farm.database) as conn:
        new = pd.DataFrame([{"block_id": block_id, "lon": lon_lat[0], "lat": lon_lat[1], "floating": floating}])
        if len(near := living(neighbourhood(conn, new, SAME_PLACE_M).drop(0))):
            raise PomariumError(f"{near.name.iloc[0]} already stands there.")
        trees.add_trees(conn, new.assign(kept=True, added_on=pd.Timestamp.now().date()))
        tree_id = name_new_trees(conn, block_id, floating)[-1]
        if name.strip():
            _rename(conn, _tree(conn, tree_id), name)
        revisit(conn, farm, trees.by_id(conn, [tree_id]))
        return tree_id


def remove_tree(farm: Farm, tree_id: int) -> None:
    """For what was never a tree, such as a post. Its fruit goes to the neighbours."""
    with writing(farm.database) as conn:
        _tree(conn, tree_id)
        trees.set_values(conn, [tree_id], removed=True, key=None, kept=True)
        retally(conn, neighbourhood(conn, trees.by_id(conn, [tree_id]), CROWN_REACH_M).index)


def restore_tree(farm: Farm, tree_id: int) -> None:
    """Undo a removal or a merge."""
    with writing(farm.database) as conn:
        if (tree := trees.by_id(conn, [tree_id]).filter([tree_id], axis=0)).empty:
            raise PomariumError(NO_LONGER)
        block_id, name = tree.block_id.iloc[0], tree.name.iloc[0]
        free = key_of(name) not in set(trees.of_block(conn, block_id).key) or tree.key.notna().all()
        trees.set_values(conn, [tree_id], removed=False, merged_into=None, key=key_of(name) if free else None)
        name_new_trees(conn, block_id, bool(tree.floating.iloc[0]))
        retally(conn, {*neighbourhood(conn, tree, CROWN_REACH_M).index, *tree.merged_into.dropna()})


def merge_trees(farm: Farm, tree_id: int, into: str) -> int:
    """For one tree that is known as two. Returns the one that stays."""
    with writing(farm.database) as conn:
        tree = _tree(conn, tree_id)
        other = look_up(trees.of_block(conn, tree.block_id), pd.Series([into])).iloc[0]
        if pd.isna(other) or other == tree_id:
            raise PomariumError(f"This block has no other tree called {into}.")
        stays = _tree(conn, other)
        if pd.notna(tree.lon) and pd.isna(stays.lon):
            trees.set_values(conn, [other], **tree[["lon", "lat", "floating"]].to_dict())
        elif pd.notna(tree.lon) and tree.floating != stays.floating:
            raise PomariumError(
                "Only one of these trees is on the map. Place the other's scan on the Scans page, which joins them."
            )
        trees.merge(conn, tree_id, other)
        retally(conn, neighbourhood(conn, trees.by_id(conn, [tree_id, other]), CROWN_REACH_M).index)
        return int(other)


def rename_tree(farm: Farm, tree_id: int, name: str) -> None:
    with writing(farm.database) as conn:
        _rename(conn, _tree(conn, tree_id), name)
        retally(conn, [tree_id])


def _rename(conn: Connection, tree: pd.Series, name: str) -> None:
    """A name such as "3-12" also sets the row and position."""
    name, block = tidy_name(name, "tree"), trees.of_block(conn, tree.block_id)
    if key_of(name) in set(block.key.drop(tree.name)):
        raise PomariumError(f"This block already has a tree called {name}. If they are one tree, merge them.")
    number = dict(zip(("row", "position"), place, strict=True)) if (place := parse_name(name)) else {}
    name = tree_name(*place) if place else name
    trees.set_values(conn, [tree.name], name=name, key=key_of(name), chosen=True, kept=True, off_grid=False, **number)


def fix_count(farm: Farm, tree_id: int, survey_id: int, count: int | None = None, *, missing: bool = False) -> None:
    """With neither a count nor `missing`, the survey's own figure is accepted."""
    if count is not None and not 0 <= count <= MOST_FRUIT:
        raise PomariumError(f"A count must be from 0 to {MOST_FRUIT:,}.")
    with writing(farm.database) as conn:
        tree, known = _tree(conn, tree_id), surveys.all_surveys(conn)
        if survey_id not in known.index or known.block_id[survey_id] != tree.block_id:
            raise PomariumError("That survey is no longer stored.")
        files, own = surveys.capture_ids(conn, survey_id), surveys.counts_of(conn, tree_id)
        best = own.capture_id[own.survey_id == survey_id].tolist()
        trees.replace_fix(conn, tree_id, [*best, *files], {"count": None if missing else count, "missing": missing})
        trees.set_values(conn, [tree_id], kept=True)
        retally(conn, [tree_id], known.day[survey_id])


def tag_trees(farm: Farm, tree_ids: Sequence[int], add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
    with writing(farm.database) as conn:
        spelt = {tag.casefold(): tag for tag in trees.all_tags(conn).tag.unique()}
        tags = [spelt.get(tag.casefold(), tag) for tag in (tidy_name(each, "tag") for each in add)]
        present = living(trees.by_id(conn, tree_ids))
        trees.change_tags(conn, list(present.index), tags, remove)
        trees.set_values(conn, present.index, kept=True)
        blocks.mark_changed(conn, set(present.block_id))


def _tree(conn: Connection, tree_id: int) -> pd.Series:
    """Its `name` attribute is its id, as for any row of a frame."""
    if tree_id not in (found := living(trees.by_id(conn, [tree_id]))).index:
        raise PomariumError(NO_LONGER)
    return found.loc[tree_id]
