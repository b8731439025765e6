"""Choose the trees to count by hand, and take the counts back."""

import secrets
from collections.abc import Iterable

import pandas as pd
from sqlalchemy import Connection

from db import crop, trees
from db.connect import writing
from engine.crop.calibration import LEAST_HAND_COUNTS, choose_trees
from engine.errors import PomariumError
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.ledger import named_hand_counts, read_ledger
from scheduler.details import check_day
from scheduler.farm import Farm
from scheduler.orchard.blocks import block_ids
from scheduler.orchard.count_tables import full_names
from scheduler.orchard.naming import key_of, look_up, tidy_name
from scheduler.tables.check import check_rows
from scheduler.tables.kinds import HAND_COUNTS
from scheduler.words import counted, day_text, some_of

MOST_AT_ONCE = 100_000


def store_hand_counts(conn: Connection, rows: pd.DataFrame) -> str:
    """A tree's count replaces any of the same day. One that fits no survey is kept, for one that is yet to come."""
    if len(rows) > MOST_AT_ONCE:
        raise PomariumError(f"There are more than {MOST_AT_ONCE:,} hand counts. Import them in parts.")
    rows = rows.assign(tree=full_names(rows, "The hand counts"))
    new = rows.assign(block_id=block_ids(conn, rows.block), day=rows.date, tree_id=pd.Series(dtype="Int64"))
    for block_id, own in new.groupby("block_id"):
        new.loc[own.index, "tree_id"] = look_up(trees.of_block(conn, block_id), own.tree)
    for day in new.day.unique():
        check_day(day, "The hand counts")
    new = new.assign(tree=[tidy_name(name, "tree") for name in new.tree])
    new = new.assign(key=_keys(new)).drop_duplicates(["key", "hand_count"])
    if len(twice := new[new.key.duplicated()]):
        raise PomariumError(
            f"Line {twice.index[0]}: {twice.tree.iloc[0]} has two hand counts for one day. Keep the right one."
        )
    old = named_hand_counts(conn)
    crop.change_hand_counts(conn, old[_keys(old).isin(new.key)], new)
    trees.set_values(conn, new.tree_id.dropna(), kept=True)
    return _outcome(conn, new)


def _keys(counts: pd.DataFrame) -> "pd.Series[str]":
    tree = counts.tree_id.astype("str").fillna("named " + counts.tree.map(key_of).astype("str"))
    return counts.block_id.astype("str") + " " + counts.day.astype("str") + " " + tree


def _outcome(conn: Connection, new: pd.DataFrame) -> str:
    ledger = read_ledger(conn)
    ours = ledger.hand_counts[_keys(ledger.hand_counts).isin(new.key)]
    notes = [f"Stored {counted(len(new), 'hand count')}."]
    for round_id in ours.round_id[ours.unused.isna()].unique().astype(int):
        visit, short = ledger.rounds.loc[round_id], LEAST_HAND_COUNTS - len(ledger.used_in(round_id))
        survey = f"{ledger.blocks.name[visit.block_id]}, surveyed {day_text(visit['first'])},"
        if calibration := ledger.calibrations.get(round_id):
            notes.append(f"{survey} has {calibration.ratio:.2f} fruit for each one seen.")
        else:
            notes.append(f"{survey} needs {f'{short} more' if short > 0 else 'some on trees with fruit in view'}.")
    notes += [f"Kept but not used, since {why}: {some_of(own.tolist())}." for why, own in ours.groupby("unused").tree]
    return " ".join(notes)


def save_hand_counts(farm: Farm, typed: pd.DataFrame) -> str:
    """From a page, under the columns of the hand counts table."""
    rows = check_rows(typed, HAND_COUNTS, "The hand count")
    with writing(farm.database) as conn:
        return store_hand_counts(conn, rows)


def delete_hand_counts(farm: Farm, ids: Iterable[int]) -> None:
    with writing(farm.database) as conn:
        known = crop.hand_counts(conn)
        crop.change_hand_counts(conn, known[known.index.isin(list(ids))], known.head(0))


def draw_trees(farm: Farm, found: BlockCrop, seed: int | None = None) -> None:
    """In place of any that were chosen for that round before."""
    seed = secrets.randbelow(2**31) if seed is None else seed
    chosen = choose_trees(found.trees, found.settings.hand_counts, seed)
    if len(chosen) < LEAST_HAND_COUNTS:
        raise PomariumError(
            f"{found.block['name']}: calibration needs {LEAST_HAND_COUNTS} well-seen trees, and this survey has "
            f"{len(chosen)}. Scan more of the block."
        )
    rows = pd.DataFrame({"tree_id": chosen, "day": found.round["first"], "seed": seed, "among": found.counted})
    with writing(farm.database) as conn:
        crop.replace_chosen(conn, found.block.name, found.round["first"], found.round["last"], rows)


def sheet_of(conn: Connection, found: BlockCrop) -> pd.DataFrame:
    """The chosen trees and any others that were counted by hand, in walking order, with `seed` and `among`."""
    chosen = crop.chosen_trees(conn, found.block.name, found.round["first"], found.round["last"])
    table = found.trees[found.trees.index.isin(chosen.index) | found.trees.hand_count.notna()]
    return table.join(chosen.loc[~chosen.index.duplicated(), ["seed", "among"]])
