import json

import laspy
import numpy as np
import pandas as pd
import pytest

from benchmarks.pruning_truth import limb_errors
from engine.names import Flag, Part, System
from engine.orchard.segment import segment_scan
from engine.pruning.mask import pruning_mask
from engine.pruning.plan import plan_tree
from engine.pruning.results import plan_scan
from engine.pruning.rules import Rules
from engine.pruning.survey import survey_scan
from engine.scan.cloud import Labels, Scan
from engine.scan.read import read_scan
from engine.scan.write import write_labelled
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate

SPINDLE = Rules.of("tall-spindle")


def test_a_bare_rows_limbs_are_found_and_measured(pruning, winter):
    errors = limb_errors(pruning.survey.trees, winter)

    assert errors.matched.sum() >= 0.85 * max(errors.true.sum(), errors.listed.sum())  # One row; most give 0.95.
    assert (errors[["trunk_mm", "limb_mm", "angle_deg"]].mean() < [2.5, 3.4, 3.7]).all()


@pytest.mark.parametrize("system", [System.OPEN_VASE, System.UFO])
def test_a_trunk_with_no_leader_ends_below_its_limbs(model, system):
    truth = simulate(Visit(RowPlan(system, 1, dormant=True), seed=900_003, spacing_m=0.007))

    (plan,) = plan_scan(segment_scan(truth.truth.scan, model), Rules.of(system)).plans

    assert plan.tree.polylines()[0][:, 2].max() < 1.2
    errors = limb_errors([plan.tree], truth)
    assert errors.matched.sum() >= errors.true.sum() - 1


def test_prune_writes_limbs_cuts_and_a_mask_that_agree(pomarium, winter, tmp_path):
    winter.save(tmp_path / "row.laz")

    result = pomarium("prune", tmp_path / "row.laz", "--system", "tall-spindle", "--out", tmp_path / "out")

    trees, limbs, cuts = (pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("trees", "limbs", "cuts"))
    cloud = laspy.read(tmp_path / "out" / "labelled.laz")
    assert f"{len(cuts)} cuts on 3 trees" in result.out
    assert " ".join(limbs) == "limb_id tree_id parent_id order x y z diameter_mm length_m angle_deg"
    assert list(cuts)[:4] == ["limb_id", "tree_id", "rule", "reason"]
    assert limbs.limb_id.is_unique
    trunks = limbs[limbs.order == 0]
    assert trunks[["x", "y", "z"]].to_numpy() == pytest.approx(trees[["x", "y", "z"]].to_numpy(), abs=0.08)
    gone = limbs.limb_id.isin(cuts.limb_id)
    for _ in range(limbs.order.max()):
        gone |= limbs.parent_id.isin(limbs.limb_id[gone])
    marked = np.asarray(cloud["cut"]) == 1
    assert set(cuts.limb_id) <= set(cloud["limb_id"][marked]) <= set(limbs.limb_id[gone])
    assert (winter.truth.labels.part[marked] == Part.BRANCH).mean() > 0.95


def test_in_leaf_the_plan_is_unsure_and_leaves_and_fruit_go_with_their_limb(found):
    pruning = plan_scan(found, SPINDLE)
    tree = pruning.plans[0].tree
    limb = tree.limbs().query("order == 1").nlargest(1, "fruit").limb_id.item()

    plan = plan_tree(tree, SPINDLE, {limb: "dead"})
    labels, mask = pruning_mask(found.scan.xyz_m, pruning.survey, [plan])

    assert set(pruning.trees.season) == {"summer"}
    assert "high" not in set(pruning.trees.sureness)
    assert set(pruning.cuts.rule) <= {"water_sprout", "shades_fruit"}
    assert Part.LEAF in labels.part[mask["cut"] == 1]
    assert len(set(labels.fruit_id[mask["cut"] == 1]) - {0}) == plan.summary()["fruit_lost"] > 0


def test_where_fruit_is_too_small_to_count_the_crop_lost_is_unknown(found):
    early = found.trees.head(1).assign(flags=Flag.FRUITLETS), found.fruit.head(0)
    (tree,) = survey_scan(found.scan.xyz_m, found.labels, *early, System.TALL_SPINDLE).trees

    figures = plan_tree(tree, SPINDLE, {tree.first_limb_id + 1: "dead"}).summary()

    assert (figures["season"], figures["cuts"] > 0) == ("summer", True)
    assert np.isnan([figures["fruit_lost"], figures["crop_lost_share"]]).all()


def test_a_scan_with_no_tree_gives_empty_tables(pomarium, tmp_path):
    field_m = np.random.default_rng(0).uniform(0, [2, 2, 0.01], (20_000, 3)).astype(np.float32)
    write_labelled(tmp_path / "field.laz", Scan(field_m, None), Labels(*np.zeros((3, len(field_m)), int)))

    result = pomarium("prune", tmp_path / "field.laz", "--system", "ufo", "--out", tmp_path)

    assert (result.code, "0 cuts on 0 trees" in result.out) == (0, True)
    assert pd.read_csv(tmp_path / "cuts.csv").empty


@pytest.mark.parametrize("name", ["branch_a", "branch_b", "branch_c"])
def test_a_real_branch_has_its_reference_length(real_data, model, name):
    expected = json.loads((real_data / "wood" / "expected.json").read_text())["branches"][name]

    (plan,) = plan_scan(segment_scan(read_scan(real_data / "wood" / "branches" / f"{name}.laz"), model), SPINDLE).plans

    assert plan.tree.length_m.sum() == pytest.approx(expected["total_length_m"], rel=0.15)


def test_every_real_dormant_tree_gives_one_tree_and_a_plan_within_the_limits(real_data, model):
    for name, expected in json.loads((real_data / "wood" / "expected.json").read_text())["dormant"].items():
        (plan,) = plan_scan(
            segment_scan(read_scan(real_data / "wood" / "dormant" / f"{name}.laz"), model), SPINDLE
        ).plans

        assert not plan.tree.in_leaf
        assert np.ptp(plan.tree.node_m[:, 2]) == pytest.approx(expected["height_m"], rel=0.15), name
        assert plan.tree.beyond(0).all()
        assert plan.removed_share <= (1 / 3 if len(plan.cuts) == 1 else 0.25) + 1e-9
