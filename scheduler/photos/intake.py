"""Take in a photo: keep the file, and queue the finding of its branches."""

from datetime import date
from pathlib import Path

import pandas as pd
from sqlalchemy import Connection

from db import blocks, jobs, photos, trees
from db.connect import writing
from db.models.system import Lane
from engine.errors import PomariumError
from engine.names import DEFAULT_BLOCK
from engine.trim.photos import day_taken, photo_size
from engine.trim.plans import TRUNK_MM
from scheduler.details import Details, check_day
from scheduler.farm import Farm
from scheduler.orchard.naming import ensure_trees, look_up, tidy_name
from scheduler.scans.intake import Receipt

TRACE_PHOTO = "trace_photo"


def branches_file(farm: Farm, sha256: str) -> Path:
    return farm.folder / "previews" / f"{sha256}-branches.npz"


def picture_file(farm: Farm, sha256: str) -> Path:
    """Upright and small enough for a page, without the camera's notes of where it was."""
    return farm.folder / "previews" / f"{sha256}-picture.jpg"


def submit_photo(farm: Farm, copy: Path, sha256: str, details: Details) -> Receipt:
    """The same bytes twice change nothing, unless they now come with the tree that they lacked."""
    photo_size(copy, details.name)
    day = check_day(details.day or day_taken(copy, details.name) or date.today(), details.name)
    tree = None if details.tree is None else tidy_name(details.tree, "tree")
    with writing(farm.database) as conn:
        if len(stored := photos.find_photos(conn, sha256=sha256)):
            if not (tree and stored.tree_id.isna().all()):
                return Receipt(sha256)
            told = _of_new_tree(conn, block := details.block or stored.block.iloc[0], tree)
            photos.update_photo(conn, stored.index[0], **place_of(conn, block, tree))
            return Receipt(sha256, message=told, moved=True)
        block = _only_block(conn, details.name) if details.block is None else tidy_name(details.block, "block")
        payload = {"sha256": sha256, "name": details.name, "day": day.isoformat(), "block": block, "tree": tree}
        job_id = jobs.enqueue(conn, TRACE_PHOTO, sha256, details.name, payload, priority=1, lane=Lane.QUICK)
        farm.keep_file(copy, sha256)
        return Receipt(sha256, job_id, _of_new_tree(conn, block, tree))


def _of_new_tree(conn: Connection, block: str, tree: str | None) -> str | None:
    """In a block that has trees, a new name may be a slip."""
    if not tree or (block_id := blocks.find_block(conn, tidy_name(block, "block"))) is None:
        return None
    if (known := trees.of_block(conn, block_id)).empty or look_up(known, pd.Series([tree])).notna().all():
        return None
    return (
        f"{tree} was not known in {block}, and is a new tree with no place on the map. "
        "If the name is wrong, change it under the photo, on the Photos page."
    )


def _only_block(conn: Connection, name: str) -> str:
    known = blocks.all_blocks(conn).name.tolist() or [DEFAULT_BLOCK]
    if len(known) > 1:
        raise PomariumError(f"{name}: say which block it shows, with --block or by a subfolder of the inbox.")
    return str(known[0])


def place_of(conn: Connection, block: str, tree: str | None) -> dict[str, int | None]:
    """New names make a new block and a new tree."""
    block_id = blocks.ensure_block(conn, tidy_name(block, "block"))
    tree_id = int(ensure_trees(conn, block_id, pd.Series([tree])).iloc[0]) if tree else None
    return {"block_id": block_id, "tree_id": tree_id}


def stored_photo(farm: Farm, sha256: str) -> pd.Series | None:
    with farm.database.connect() as conn:
        stored = photos.find_photos(conn, sha256=sha256)
    return stored.iloc[0] if len(stored) else None


def correct_photo(farm: Farm, photo: pd.Series, tree: str, trunk_diameter_mm: float | None) -> str | None:
    """Returns what there is to say of a tree that this makes."""
    if trunk_diameter_mm is not None and not TRUNK_MM[0] <= trunk_diameter_mm <= TRUNK_MM[1]:
        raise PomariumError(f"Give a trunk diameter from {TRUNK_MM[0]} to {TRUNK_MM[1]:,} mm, or leave it empty.")
    with writing(farm.database) as conn:
        told = _of_new_tree(conn, photo.block, tree.strip())
        place = place_of(conn, photo.block, tree.strip())
        photos.update_photo(conn, photo.name, **place, trunk_diameter_mm=trunk_diameter_mm)
    return told


def keep_branches(farm: Farm, photo: pd.Series, branches: list[int]) -> None:
    """They take the place of any that were kept before."""
    with writing(farm.database) as conn:
        photos.update_photo(conn, photo.name, kept=sorted(set(branches)) or None)


def remove_photo(farm: Farm, photo: pd.Series) -> None:
    with writing(farm.database) as conn:
        photos.delete_photo(conn, photo.name)
    farm.remove_files(photo.sha256)
