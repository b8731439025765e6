import laspy
import numpy as np
import pytest
import torch

from engine.errors import ScanError
from engine.haenet.weights import load_model
from engine.names import Part
from engine.scan.labelled import find_labelled, load_labelled
from engine.scan.write import write_labelled

HOPS_STORED = np.array([1, 2, 3, 4, 5, 6, 3, 1, 1, 1])  # by our part


def write_binary_ply(path, scan, **fields):
    columns = dict(zip("xyz", scan.xyz_m.T, strict=True)) | dict(zip(("red", "green", "blue"), scan.rgb.T, strict=True))
    columns |= fields
    lines = [f"property {values.dtype} {name}" for name, values in columns.items()]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(scan.xyz_m)}", *lines, "end_header\n"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join(header).encode() + np.rec.fromarrays(list(columns.values())).tobytes())
    return path


@pytest.fixture(scope="module")
def hops(row, tmp_path_factory):
    folder, scan, labels = tmp_path_factory.mktemp("hops"), row.truth.scan, row.truth.labels
    trunk, fruit = labels.part == Part.TRUNK, labels.part == Part.FRUIT
    fields = {
        "semantic": HOPS_STORED[labels.part],
        "semantic_h": 1 + (trunk | fruit),
        "instance": np.where(trunk, labels.tree_id, fruit * (labels.fruit_id + 300)),
        "instance_h": (trunk | fruit) * labels.tree_id,
    }
    for split in ("train", "val"):
        write_binary_ply(folder / "HOPS" / split / "TLS" / "0.ply", scan, **fields)
    write_binary_ply(folder / "HOPS" / "test" / "UAV" / "0.ply", scan)
    return folder


def test_hops_is_learnt_from_train_and_judged_on_val_and_its_test_tiles_are_refused(hops):
    assert find_labelled([hops]) == [hops / "HOPS/train/TLS/0.ply"]
    assert find_labelled([hops / "HOPS"], "val") == [hops / "HOPS/val/TLS/0.ply"]
    with pytest.raises(ScanError, match="train or val"):
        load_labelled(*find_labelled([hops / "HOPS/test"]))


def test_hops_labels_become_ours_with_ids_past_255(hops, row):
    tile, ours = load_labelled(hops / "HOPS/train/TLS/0.ply"), row.truth.labels

    assert tile.plant_is_whole
    assert (tile.labels.part == np.where(ours.part == Part.BRANCH, Part.LEAF, ours.part)).all()
    assert set(tile.fruit.fruit_id) == set(ours.fruit_id[ours.fruit_id > 0] + 300)
    assert list(tile.trees.tree_id) == list(tile.fruit.tree_id.unique()) == [1, 2, 3]


def test_training_on_hops_stays_near_the_shipped_weights(hops, pomarium, tmp_path, model):
    pomarium("train", hops, "--out", tmp_path, "--steps", 2, "--voxels", 2000)

    tuned = load_model(tmp_path / "haenet.safetensors", "cpu")
    before, after = (torch.nn.utils.parameters_to_vector(each.network.parameters()) for each in (model, tuned))

    assert 0 < (after - before).abs().max() < 0.005


def test_a_cloud_corrected_in_cloudcompare_gets_ids_that_follow_its_parts(row, tmp_path):
    truth = row.truth
    part, tree_id, fruit_id = (getattr(truth.labels, name).astype("f4") for name in ("part", "tree_id", "fruit_id"))
    added, removed, halved = truth.fruit.nlargest(3, "points").fruit_id
    fruit_id[fruit_id == added] = np.nan
    part[fruit_id == removed] = Part.LEAF
    fruit_id[np.flatnonzero(fruit_id == halved)[::2]] = 0
    tree_id[(part == Part.TRUNK) & (tree_id == 3)] = 0
    fields = {"scalar_Part": part, "scalar_tree_id_(Extra)": tree_id, "scalar_fruit_id": fruit_id}

    loaded = load_labelled(write_binary_ply(tmp_path / "labelled.ply", truth.scan, **fields))

    now = {
        old: np.quantile(loaded.labels.fruit_id[truth.labels.fruit_id == old], 0.1) for old in (added, removed, halved)
    }
    assert (now[removed], now[halved]) == (0, halved)
    assert now[added] > truth.labels.fruit_id.max()
    assert (list(loaded.trees.tree_id), loaded.plant_is_whole) == ([1, 2, 4], False)


def test_labels_that_were_smoothed_are_refused(row, tmp_path):
    write_labelled(tmp_path / "a.las", row.truth.scan, row.truth.labels)
    cloud = laspy.read(tmp_path / "a.las")
    cloud.remove_extra_dim("part")
    cloud.add_extra_dim(laspy.ExtraBytesParams("Part", "f4"))
    cloud["Part"] = row.truth.labels.part + 0.4
    cloud.write(tmp_path / "a.las")

    with pytest.raises(ScanError, match="`part` must be whole"):
        load_labelled(tmp_path / "a.las")
