"""A scan's labels and skeletons, which are kept beside its previews and go with them."""

import shutil
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

import numpy as np

from engine.errors import PomariumError
from engine.pruning.tree import Tree
from engine.scan.cloud import Frame
from scheduler.disk import sync, whole_file
from scheduler.farm import Farm

FRAME = "frame.npz"


def kept(farm: Farm, name: str) -> Path:
    return farm.folder / "previews" / name


def labels_file(farm: Farm, sha256: str, model_version: str) -> Path:
    return farm.preview_file(sha256, model_version).with_suffix(".labels.npz")


def new_folder(farm: Farm, sha256: str, frame: Frame) -> str:
    """Each tracing has its own, so that the limbs of a plan that was given out keep their numbers."""
    kept(farm, name := f"{sha256}-skeletons-{uuid4().hex[:8]}").mkdir()
    with whole_file(farm.folder, kept(farm, name) / FRAME) as part:
        np.savez(part, origin=frame.origin, to_metres=frame.to_metres)
    sync(kept(farm, ""))
    return name


def folder_of(skeleton: str) -> str:
    return skeleton.partition("/")[0]


def frame_of(farm: Farm, folder: str) -> Frame:
    with np.load(kept(farm, folder) / FRAME) as file:
        return Frame(file["origin"], file["to_metres"])


def skeleton_name(folder: str, tree: Tree) -> str:
    return f"{folder}/{tree.tree_id}.npz"


def save_skeleton(farm: Farm, folder: str, tree: Tree) -> str:
    with whole_file(farm.folder, kept(farm, name := skeleton_name(folder, tree))) as part:
        tree.save(part)
    return name


def skeletons_in(farm: Farm, folder: str) -> list[Tree]:
    return [Tree.load(path) for path in sorted(kept(farm, folder).iterdir()) if path.stem.isdigit()]


def load_skeleton(farm: Farm, name: str) -> Tree:
    try:
        return _loaded(kept(farm, name), kept(farm, name).stat().st_mtime_ns)
    except FileNotFoundError as error:
        raise PomariumError("The scan that this plan was made from is no longer stored.") from error


@lru_cache(maxsize=16)
def _loaded(path: Path, saved_ns: int) -> Tree:
    return Tree.load(path)


def drop_unused(farm: Farm, sha256: str, in_use: Iterable[str]) -> None:
    folders = set(map(folder_of, in_use))
    for path in kept(farm, "").glob(f"{sha256}-skeletons-*"):
        if path.name not in folders:
            shutil.rmtree(path, ignore_errors=True)
