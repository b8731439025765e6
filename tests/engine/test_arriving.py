import laspy
import numpy as np
import pytest
from pyproj import CRS
from scipy.spatial import KDTree

from engine.errors import ScanError
from engine.orchard.looking import look_at_tiles
from engine.orchard.segment import interpret
from engine.scan.arriving import SurpriseError, start_reading
from engine.scan.read import read_scan
from engine.scan.tiles import MARGIN_M, tiles_on_arrival

BLOCK = 3000
SIDE_M = np.linspace(0, 100, 30_000)
WALKS_M = {
    "one side": np.sort(np.tile(SIDE_M, 2)),
    "there and back": np.append(SIDE_M, SIDE_M[::-1]),
    "both sides from one end": np.tile(SIDE_M, 2),
}


def write_walk(path, along_m, level=None):
    rng = np.random.default_rng(0)
    cloud = laspy.create(point_format=7)
    cloud.header.scales = [0.001] * 3
    cloud.header.add_crs(CRS(32632))  # Noise cannot show its units.
    cloud.header.offsets = [500_000, 0, 0]
    cloud.xyz = cloud.header.offsets + rng.uniform(-1, 1, (len(along_m), 3)) + np.outer(along_m, [0, 1, 0])
    cloud.red = cloud.green = cloud.blue = rng.integers(0, 65536, len(along_m)) if level is None else level
    cloud.write(path)
    return path


def swept(path):
    """The scan, its tiles, and how many blocks had been read when each was given out."""
    with start_reading(path, block_points=BLOCK) as arriving:
        read, blocks = [], arriving.blocks
        arriving.blocks = lambda: (read.append(number) or number for number in blocks())
        given = [(tile, len(read)) for tile in tiles_on_arrival(arriving, arriving.sweep, 2000)]
        return arriving.sweep.scan, *zip(*given, strict=True)


@pytest.mark.parametrize("walk", WALKS_M)
def test_tiles_start_before_half_the_file_is_read_and_lack_nothing(tmp_path, walk):
    scan, tiles, blocks_read = swept(write_walk(tmp_path / "a.laz", WALKS_M[walk]))

    assert blocks_read[0] < 10
    assert sorted(np.concatenate([tile.rows[tile.core] for tile in tiles])) == list(range(60_000))
    for tile in tiles:
        near = KDTree(scan.xyz_m[tile.rows[tile.core]]).query(scan.xyz_m, distance_upper_bound=0.99 * MARGIN_M)[0]
        assert np.isin(np.flatnonzero(np.isfinite(near)), tile.rows).all()


def test_a_shuffled_file_waits_for_its_end(tmp_path):
    shuffled_m = np.random.default_rng(1).permutation(WALKS_M["one side"])

    assert set(swept(write_walk(tmp_path / "a.las", shuffled_m))[2]) == {20}


def test_a_point_that_lands_in_a_started_tile_is_a_surprise(tmp_path):
    along_m = WALKS_M["one side"].copy()
    along_m[50_500] = 3

    with pytest.raises(SurpriseError):
        swept(write_walk(tmp_path / "a.laz", along_m))


@pytest.mark.parametrize("level", [None, np.arange(60_000) % 256, (np.arange(60_000) == 41_500) * 65535])
def test_the_whole_scan_is_what_a_plain_read_gives_even_if_colour_comes_late(tmp_path, level):
    path = write_walk(tmp_path / "a.laz", WALKS_M["there and back"], level)

    with start_reading(path, block_points=BLOCK) as arriving:
        scan, plain = arriving.whole(), read_scan(path)

    assert np.abs(scan.frame.to_file(scan.xyz_m) - plain.frame.to_file(plain.xyz_m)).max() < 1e-4
    assert (scan.rgb == plain.rgb).all()


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_a_large_file_that_is_cut_short_is_refused(tmp_path, name):
    path = write_walk(tmp_path / name, WALKS_M["one side"])
    path.write_bytes(path.read_bytes()[:-3600])

    with pytest.raises(ScanError, match="cut short"), start_reading(path, block_points=BLOCK) as arriving:
        arriving.whole()


def test_counting_on_arrival_gives_the_same_trees_and_fruit(row_file, model, found):
    with start_reading(row_file, block_points=20_000) as arriving:
        tiles = tiles_on_arrival(arriving, arriving.sweep, 60_000)
        early = interpret(arriving.sweep.scan, model, *look_at_tiles(arriving.sweep.scan, tiles, model))

    assert list(early.trees.fruit_count) == pytest.approx(list(found.trees.fruit_count), abs=2)
