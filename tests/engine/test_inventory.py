import json
from dataclasses import replace

import laspy
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from engine.dfsnet.weights import load_sparse_model
from engine.names import Part
from engine.orchard.canopies import foliage, measure_canopies
from engine.orchard.ground import Ground
from engine.orchard.inventory import TOO_SPARSE, take_inventory
from engine.orchard.networks import suited_network
from engine.orchard.planting import choose_trees
from engine.scan.cloud import Scan
from engine.scan.labelled import XYZ, load_labelled, save_labelled
from engine.simulate.maps import Drive, simulate_map
from engine.simulate.plots import Plot
from engine.simulate.row import RowPlan
from engine.training.map_metrics import MapTally
from engine.training.metrics import match


@pytest.fixture(scope="module")
def sparse_model():
    return load_sparse_model(device="cpu")


@pytest.fixture(scope="module")
def truth():
    plot = Plot(RowPlan(trees=8, tree_gap_m=1.2, size=0.8), 3.6, gap_share=0.12, sapling_share=0, obstacles_per_m=0.15)
    return simulate_map(Drive(plot, 950_001, thinning_m=0.12))


@pytest.fixture(scope="module")
def map_file(truth, tmp_path_factory):
    save_labelled(path := tmp_path_factory.mktemp("maps") / "map.laz", truth)
    return path


def test_a_round_crown_has_the_volume_of_its_cylinder_and_two_walls():
    xyz_m = np.random.default_rng(0).uniform([-1, -1, 1], [1, 1, 4], (30_000, 3))
    xyz_m = xyz_m[np.hypot(*xyz_m[:, :2].T) < 1]

    sizes = measure_canopies(xyz_m, np.array([[0, 0], [5, 0]]))

    # Without 2% at each end, a disc keeps 0.895 of its width, and a column 0.96 of its height.
    assert sizes.iloc[0].tolist() == pytest.approx([1.79, np.pi * 3, 2 * 2.88 * 1.79], rel=0.1)
    assert sizes.iloc[1].isna().all()


def test_grass_and_strays_that_pass_for_leaves_are_no_part_of_a_crown():
    rng = np.random.default_rng(0)
    crown_m, grass_m = rng.uniform([-0.5, -0.5, 0.6], [0.5, 0.5, 3], (5000, 3)), rng.uniform(-2, 2, (9000, 3))
    grass_m[:, 2] = rng.uniform(0, 0.15, 9000)
    xyz_m = np.vstack([crown_m, grass_m[:300], [[2.5, 0, 2]]])

    assert np.array_equal(foliage(xyz_m, np.full(len(xyz_m), Part.LEAF), Ground(grass_m)), crown_m)


def test_even_planting_keeps_a_doubtful_tree_drops_a_doubtful_post_and_names_the_gap():
    odds_at = dict.fromkeys([0, 2, 4, 8, 10, 14, 16, 18], 4.0) | {6: -1.0, 9: 1.0}
    east = np.array([(x, 0) for x in odds_at], float)
    north = np.array([(60, 1.1 * y) for y in range(16)])

    trees_m, gaps_m = choose_trees(np.vstack([east, north]), np.array([*odds_at.values(), *[4.0] * 16]), np.zeros(26))

    assert trees_m.tolist() == [[x, 0] for x in (0, 2, 4, 6, 8, 10, 14, 16, 18)] + north.tolist()
    assert gaps_m.tolist() == [[12, 0]]


def test_the_places_where_a_hedges_crowns_meet_do_not_halve_its_planting_distance():
    between = np.arange(21) % 2
    place_m = np.outer(np.arange(21) + between * np.random.default_rng(0).normal(0, 0.15, 21), [1, 0])

    trees_m, gaps_m = choose_trees(place_m, *np.where(between, [[3], [-1]], [[4], [0.5]]))

    assert (trees_m.tolist(), len(gaps_m)) == (place_m[::2].tolist(), 0)


def test_an_unseen_map_gives_its_trees_in_one_tile_or_in_many(truth, sparse_model):
    whole, tiled = (take_inventory(truth.scan, sparse_model, tile_points=points) for points in (None, 8000))
    (tally := MapTally()).add(truth, whole)

    figures = tally.summary()
    assert figures["tree_f1"] == 1
    assert figures["accuracy"] > 90
    assert figures["height_mae_m"] < 0.15
    assert figures["volume_error"] < 0.15
    assert len(match(tiled.trees[["x", "y"]], whole.trees[["x", "y"]], 0.1)[0]) == len(tiled.trees) == len(whole.trees)


def test_heading_origin_and_order_of_points_change_nothing(truth, sparse_model):
    xyz_m = truth.scan.xyz_m[::3].astype(float)
    turn, shift_m = Rotation.from_euler("z", 71, degrees=True), np.array([13.37, -40.11, 2.5])
    moved_m = np.random.default_rng(0).permutation(turn.apply(xyz_m) + shift_m)

    first, second = (take_inventory(Scan(x.astype(np.float32), None), sparse_model).trees for x in (xyz_m, moved_m))

    assert len(first) > 10
    assert second[XYZ].to_numpy() == pytest.approx(turn.apply(first[XYZ].to_numpy(copy=True)) + shift_m, abs=0.02)
    assert second.canopy_volume_m3.tolist() == pytest.approx(first.canopy_volume_m3.tolist(), rel=0.03, nan_ok=True)


@pytest.mark.parametrize("points", [1, 2, 40])
def test_a_few_scattered_points_make_no_trees_and_say_why(sparse_model, points):
    scan = Scan(np.random.default_rng(0).uniform(0, 30, (points, 3)).astype(np.float32), None)

    found = take_inventory(scan, sparse_model)

    assert (len(found.trees), len(found.spots), len(found.labels.part)) == (0, 0, points)
    assert found.notes == [TOO_SPARSE]


def test_the_network_follows_the_spacing_and_not_the_colour(truth, row):
    coloured = replace(truth.scan, rgb=np.zeros(truth.scan.xyz_m.shape, np.uint8))

    assert suited_network(coloured) == "dfsnet"
    assert suited_network(replace(row.truth.scan, rgb=None)) == "haenet"


def test_segment_picks_dfsnet_labels_every_point_and_leaves_the_count_empty(pomarium, truth, map_file, tmp_path):
    assert "fruit not counted. Used DFSNet" in pomarium("segment", map_file, "--out", tmp_path).out

    trees, gaps, obstacles = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("trees", "gaps", "obstacles"))
    assert (len(trees), len(gaps)) == (len(truth.trees), 16 - len(truth.trees))
    assert trees.fruit_count.isna().all()
    assert json.loads((tmp_path / "summary.json").read_text())["fruit"] is None
    assert len(laspy.read(tmp_path / "labelled.laz").part) == len(truth.scan.xyz_m)
    things_m = truth.scan.xyz_m[np.isin(truth.labels.part, (Part.PERSON, Part.SIGN, Part.OTHER)), :2]
    assert len(match(obstacles[["x", "y"]], things_m, 0.5)[0]) == len(obstacles) > 0


def test_a_named_network_overrules_the_choice_but_prune_refuses_dfsnet(pomarium, map_file, tmp_path):
    assert "Used HAE-Net" in pomarium("segment", map_file, "--out", tmp_path, "--model", "haenet", "--no-cloud").out

    refused = pomarium("prune", map_file, "--system", "tall-spindle", "--out", tmp_path, "--model", "dfsnet")
    assert refused.code == 1
    assert "knows no branches" in refused.err


def test_an_imported_map_gives_lasting_trees_with_canopies_and_no_count(pomarium, truth, map_file, tmp_path):
    assert "Used DFSNet" in pomarium("import", map_file, "--block", "North").out

    for name in ("trees", "gaps"):
        assert pomarium("export", name, "--out", tmp_path / f"{name}.csv").code == 0
    trees = pd.read_csv(tmp_path / "trees.csv")
    assert (trees.canopy_volume_m3.count(), trees.fruit_count.count()) == (len(truth.trees), 0)
    assert len(pd.read_csv(tmp_path / "gaps.csv")) == 16 - len(truth.trees)


def test_the_papers_text_files_can_be_trained_on_and_scored(pomarium, truth, tmp_path):
    label = pd.Series(truth.labels.part).map({2: 0, 3: 0, 6: 0, 4: 1, 7: 2, 5: 3, 1: 4, 8: 5, 9: 6, 0: 7})
    (folder := tmp_path / "scenes").mkdir()
    np.savetxt(folder / "scene.txt", np.column_stack([truth.scan.xyz_m - truth.scan.xyz_m.min(axis=0), label]), "%.6f")

    read = load_labelled(folder / "scene.txt").labels.part
    assert (read == np.where(np.isin(truth.labels.part, (3, 6)), Part.LEAF, truth.labels.part)).all()
    run = ("--network", "dfsnet", "--steps", 2, "--voxels", 1000, "--sampling", "random", "--layers", 1)
    assert pomarium("train", folder, "--out", tmp_path / "run", *run).code == 0
    figures = json.loads(pomarium("evaluate", folder, "--model", tmp_path / "run" / "dfsnet.safetensors").out)
    assert 0 <= figures["miou"] < 50
    assert figures["tree_f1"] is None


def test_real_rows_give_their_trees_with_no_options(pomarium, real_data, tmp_path):
    pomarium("segment", real_data / "wood/rows/kimm_rows.laz", "--out", tmp_path, "--no-cloud")

    found_m = pd.read_csv(tmp_path / "trees.csv")[["x", "y"]].to_numpy()
    true = pd.read_csv(real_data / "wood/rows/kimm_rows.trees.csv")
    certain_m, doubtful_m = (true.loc[true.certain == flag, ["x", "y"]].to_numpy() for flag in (1, 0))
    hits = match(found_m, certain_m, 0.5)[0]
    excused = match(np.delete(found_m, hits, axis=0), doubtful_m, 0.5)[0]
    assert 2 * len(hits) / (len(found_m) - len(excused) + len(certain_m)) >= 0.85
