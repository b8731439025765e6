import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from engine.errors import PomariumError
from engine.haenet.model import Model
from engine.orchard.segment import segment_scan
from engine.scan.tiles import MARGIN_M, split_into_tiles
from engine.training.metrics import match


def centres(found):
    return found.fruit[["x", "y", "z"]].to_numpy()


@given(st.integers(0, 99), st.floats(0.1, 60), st.floats(0.1, 60), st.integers(50, 3000))
def test_each_point_is_in_one_core_and_has_its_surroundings_in_that_tile(seed, length_m, width_m, tile_points):
    xyz_m = np.random.default_rng(seed).uniform(-0.5, 0.5, (2000, 3)) * [length_m, width_m, 1]

    tiles = split_into_tiles(xyz_m, tile_points)

    assert sorted(np.concatenate([tile.rows[tile.core] for tile in tiles])) == list(range(2000))
    for tile in tiles:
        near = KDTree(xyz_m[tile.rows[tile.core]]).query(xyz_m)[0] < 0.99 * MARGIN_M
        assert np.isin(np.flatnonzero(near), tile.rows).all()


def test_seams_neither_lose_nor_double_fruit(row, model, found):
    assert len(split_into_tiles(row.truth.scan.xyz_m, 40_000)) > 1

    tiled = segment_scan(row.truth.scan, model, tile_points=40_000)

    same = len(match(centres(tiled), centres(found), 0.02)[0])
    assert same >= 0.97 * max(len(found.fruit), len(tiled.fruit))
    assert len(tiled.trees) == len(found.trees)


def cramped(model, most_voxels):
    class SmallGpu(Model):
        def run(self, keys, features):
            if len(keys) > most_voxels:
                raise torch.OutOfMemoryError
            return super().run(keys, features)

    return SmallGpu(**vars(model))


def test_running_out_of_gpu_memory_means_smaller_tiles(row, model, found):
    halved = segment_scan(row.truth.scan, cramped(model, 90_000))

    assert len(match(centres(halved), centres(found), 0.02)[0]) >= 0.97 * max(len(found.fruit), len(halved.fruit))


def test_a_gpu_with_no_room_at_all_says_so(row, model):
    with pytest.raises(PomariumError, match="--device cpu"):
        segment_scan(row.truth.scan, cramped(model, 0))
