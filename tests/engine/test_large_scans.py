import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import laspy
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from db import captures
from engine.names import Part
from engine.orchard import looking, segment
from engine.scan import sizes, spooled_labels, spooling
from engine.scan.formats import las, ply, raw, text
from engine.scan.read import read_scan
from engine.scan.spool import Spool
from engine.scan.tiles import MARGIN_M, split_into_tiles
from engine.training.metrics import match
from tests.engine.files import write_las, write_ply

XYZ = ["x", "y", "z"]


@pytest.fixture
def small_machine(monkeypatch):
    """To it, the three trees of `row` are a farm of several parcels."""
    for name, value in {"HELD_POINTS": 1000, "TILE_POINTS": 60_000, "PARCEL_TILES": 2}.items():
        monkeypatch.setattr(sizes, name, value)
    for module in (las, ply, raw, text):
        monkeypatch.setattr(module, "CHUNK_POINTS", 7000)
    monkeypatch.setattr(spooled_labels, "WINDOW_POINTS", 50_000)


@pytest.fixture
def looked_at(monkeypatch):
    """The number of points in each tile that this process gave the network."""
    tiles, look = [], looking.look_at_tile
    monkeypatch.setattr(looking, "look_at_tile", lambda model, **t: tiles.append(t["core"].sum()) or look(model, **t))
    return tiles


@pytest.fixture(scope="module")
def shuffled_file(row_file, tmp_path_factory):
    cloud = laspy.read(row_file)
    cloud.points = cloud.points[np.random.default_rng(0).permutation(len(cloud.points))]
    cloud.write(path := tmp_path_factory.mktemp("large") / "shuffled.laz")
    return path


def tables(folder):
    return [pd.read_csv(folder / f"{name}.csv") for name in ("trees", "fruit")]


@given(st.integers(0, 99), st.floats(0.1, 200), st.floats(0.1, 200), st.integers(1, 60), st.floats(0, 0.9))
def test_every_place_is_in_one_tile_and_every_tile_in_one_parcel(seed, length_m, width_m, tiles_wanted, piled_share):
    xyz_m = (np.random.default_rng(seed).uniform(-0.5, 0.5, (3000, 3)) * [length_m, width_m, 1]).astype(np.float32)
    xyz_m[: int(piled_share * 3000)] = xyz_m.min(axis=0)  # as scanners write their misses
    xyz_m[-1000:] = xyz_m[-1000:].round(2)  # on the seams

    tiles, parcels = spooling.lay_out(xyz_m[::2], tiles_wanted * sizes.TILE_POINTS)

    holders = np.array([tile.holds(xyz_m) for tile in tiles])
    assert (holders.sum(axis=0) == 1).all()
    assert (spooling.tile_finder(tiles)(xyz_m) == holders.argmax(axis=0)).all()
    assert all(sum(map(tile.meets, parcels)) == 1 for tile in tiles)


@pytest.mark.parametrize("kind", ["las", "ply", "xyz"])
def test_a_spool_holds_what_a_plain_read_gives_with_each_points_surroundings(
    tmp_path, small_machine, monkeypatch, kind
):
    monkeypatch.setattr(sizes, "TILE_POINTS", 3000)
    monkeypatch.setattr("engine.scan.sampling.MOST_POINTS", 2000)
    rng, path = np.random.default_rng(0), tmp_path / f"a.{kind}"
    xyz = (rng.random((20_000, 3)) * [30, 20, 3]).round(3) + np.array([500_000, 4_000_000, 0])
    level = rng.integers(0, 256, 20_000).astype(np.uint16)
    level[-1] = 60_000  # Only this shows that colour has 16 bits.
    if kind == "las":
        write_las(path, xyz)
    elif kind == "ply":
        xyz[5::1000] = np.nan
        write_ply(path, xyz, red=level, green=level, blue=level)
    else:
        np.savetxt(path, xyz, "%.3f")

    spool, plain = spooling.read_or_spool(path, "m", "z", tmp_path / "tiles"), read_scan(path, "m", "z")

    assert (spool.sample.points, spool.sample.skipped_points) == (len(plain.xyz_m), plain.skipped_points)
    points = np.sort(np.concatenate([spool.points(tile) for tile in range(len(spool.tiles))]), order="row")
    assert np.abs(spool.sample.frame.to_file(points["xyz_m"]) - plain.frame.to_file(plain.xyz_m)).max() < 1e-4
    assert np.array_equal(spool.colour(points), plain.rgb)
    tile = spool.with_margin(2)
    near = KDTree(tile["xyz_m"][tile["core"]]).query(points["xyz_m"])[0] < 0.99 * MARGIN_M
    assert (KDTree(tile["xyz_m"]).query(points["xyz_m"][near])[0] == 0).all()


def test_a_spool_is_taken_up_again_unless_it_or_its_file_has_changed(tmp_path, small_machine):
    xyz, path = np.random.default_rng(0).random((2000, 3)) * 9, tmp_path / "a.las"

    def spooled():
        spool = spooling.read_or_spool(path, "m", "z", tmp_path / "tiles")
        return spool, spool.file(0).stat().st_mtime_ns, spool.sample.frame.to_file(spool.points(0)["xyz_m"])

    write_las(path, xyz)
    (spool, made_ns, _), (again, read_ns, _) = spooled(), spooled()
    assert (read_ns, again.tiles, again.sample.points) == (made_ns, spool.tiles, 2000)
    spool.file(0).write_bytes(bytes(spool.file(0).stat().st_size))
    assert spooled()[2] == pytest.approx(xyz, abs=0.001)
    write_las(path, xyz[::-1])
    assert spooled()[2] == pytest.approx(xyz[::-1], abs=0.001)


def test_a_shuffled_scan_that_is_cut_off_resumes_and_counts_as_if_held_whole(
    pomarium, tmp_path, shuffled_file, found, small_machine, looked_at, monkeypatch
):
    with monkeypatch.context() as cut:
        cut.setattr("engine.orchard.parcels.interpret", lambda *_: sys.exit(9))
        assert pomarium("segment", shuffled_file, "--out", tmp_path).code == 9
    assert len(Spool.load(next(tmp_path.glob(".*/spool-*/"))).parcels) > 1

    assert pomarium("segment", shuffled_file, "--out", tmp_path).code == 0

    given, labelled, (trees, fruit) = laspy.read(shuffled_file), laspy.read(tmp_path / "labelled.laz"), tables(tmp_path)
    assert sum(looked_at) == len(given.points) == json.loads((tmp_path / "summary.json").read_text())["points"]
    assert sorted(trees.fruit_count) == pytest.approx(sorted(found.trees.fruit_count), abs=2)
    whole_m = found.scan.frame.to_file(found.fruit[XYZ].to_numpy())
    assert len(match(fruit[XYZ].to_numpy(), whole_m, 0.02)[0]) >= 0.97 * max(len(fruit), len(whole_m))
    assert np.array_equal(labelled.xyz, given.xyz)
    on_fruit = np.asarray(labelled["part"]) == Part.FRUIT
    own = fruit.set_index("fruit_id").loc[labelled["fruit_id"][on_fruit]]
    assert np.linalg.norm(labelled.xyz[on_fruit] - own[XYZ], axis=1).max() < 0.12
    assert (labelled["tree_id"][on_fruit] == own.tree_id).mean() > 0.99
    assert not list(tmp_path.glob(".*"))


def test_a_spooled_scan_is_stored_and_planned_with_each_tree_once(pomarium, farm, tmp_path, row_file, small_machine):
    (tmp_path / "blocks.csv").write_text("block,lat,lon,timezone,system\nNorth,50.6,7,UTC,tall-spindle\n")

    assert pomarium("import", tmp_path / "blocks.csv", row_file, "--block", "North").code == 0

    pomarium("export", "limbs", "--out", tmp_path / "limbs.csv")
    assert pd.read_csv(tmp_path / "limbs.csv").query("order == 0").tree.value_counts().tolist() == [1, 1, 1]
    with farm.database.connect() as conn:
        scan = captures.find_captures(conn).iloc[0]
        counts = captures.found_in(conn, scan.name).set_index("number")["count"]
    with np.load(farm.preview_file(scan.sha256, scan.model_version)) as previews:
        assert [len(previews[f"fruit_{number}"]) for number in counts.index] == pytest.approx(list(counts), abs=1)
        assert len(previews["fruit_0"]) == counts.sum()
    assert not list((farm.folder / "tiles").iterdir())


def test_a_cluster_that_loses_a_worker_gives_what_one_process_does(
    pomarium, tmp_path, row_file, looked_at, monkeypatch
):
    monkeypatch.setattr(segment, "split_into_tiles", lambda xyz_m, _: split_into_tiles(xyz_m, 40_000))
    pomarium("segment", row_file, "--out", tmp_path / "here", "--no-cloud")
    looked_at.clear()
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", processes=True, dashboard_address=None) as cluster,
        Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor() as pool,
    ):
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--nthreads", "1", "--no-nanny"]
        workers = [subprocess.Popen([*command, "--no-dashboard", "--name", name]) for name in "ab"]

        def kill_one_at_work():
            while len(busy := [tasks for tasks in client.processing().values() if tasks]) < 2:
                time.sleep(0.02)
            workers[0].kill()
            return busy

        try:
            client.wait_for_workers(2, timeout=60)
            killed = pool.submit(kill_one_at_work)
            ran = pomarium(
                "segment", row_file, "--out", tmp_path / "there", "--no-cloud", "--cluster", cluster.scheduler_address
            )
            assert killed.result(0)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()

    assert (ran.code, looked_at) == (0, [])
    for here, there in zip(tables(tmp_path / "here"), tables(tmp_path / "there"), strict=True):
        pd.testing.assert_frame_equal(here, there, rtol=0, atol=0.0011)


def test_an_address_with_no_cluster_is_named(pomarium, tmp_path, row_file):
    refused = pomarium("segment", row_file, "--out", tmp_path / "out", "--cluster", "nonsense://")

    assert refused.code == 1
    assert "No Dask scheduler answers at nonsense://" in refused.err
