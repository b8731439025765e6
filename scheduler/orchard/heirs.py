"""Let one record of a tree take over from another, with all that people have said of it."""

import pandas as pd
from sqlalchemy import Connection

from db import surveys, trees
from scheduler.orchard.naming import has_own_name
from scheduler.orchard.places import living


def bequeath(conn: Connection, old: pd.DataFrame, heirs: "pd.Series[int]", *, sightings: bool) -> None:
    """Delete the `old` trees. `heirs` gives the tree that takes over from each."""
    for old_id in old.index[old.kept | sightings]:
        trees.hand_over(conn, old_id, heirs[old_id], sightings=sightings)
    trees.set_values(conn, heirs[old.index[old.kept]], kept=True)
    trees.set_values(conn, heirs[old.index[old.removed]], removed=True, key=None)
    for old_id, into in old.merged_into.dropna().items():
        pair = [heirs[old_id], heirs.get(into, into)]
        if len(living(trees.by_id(conn, pair))) == len(set(pair)) == 2:
            trees.merge(conn, *pair)
    trees.delete_trees(conn, old.index)
    for old_id, tree in old[has_own_name(old)].iterrows():
        heir = living(trees.by_id(conn, [heirs[old_id]]))
        if len(heir) and tree.key not in set(trees.of_block(conn, heir.block_id.iloc[0]).key):
            trees.set_values(conn, heir.index, name=tree["name"], key=tree.key, chosen=True)
    surveys.sum_up_blocks(conn, old.block_id.unique())
