from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.pruning_truth import audit_counts
from engine.orchard.segment import segment_scan
from engine.pruning.audit import audit_tree
from engine.pruning.plan import plan_tree
from engine.pruning.results import plan_scan
from engine.pruning.rules import Rules
from engine.simulate.pruned import simulate_pruned

LIMBS = [(0.8 + 0.16 * i, (10, 20, 15)[i % 3], 0.7, 70 + 3 * i, 137 * i) for i in range(12)]  # Σ d² is 2,900


def moved(tree):
    turn = Rotation.from_euler("xz", [1, 8], degrees=True)
    node_m, around_m = (turn.apply(xyz_m) + np.array([0.4, -0.3, 0.2]) for xyz_m in (tree.node_m, tree.around_m))
    return replace(tree, node_m=node_m, around_m=around_m, soil_m=0.2)


def planned(tree, *limb_ids):
    return plan_tree(tree, Rules.of("tall-spindle"), dict.fromkeys(limb_ids, "cut")).cuts


def test_cuts_are_made_missed_or_unplanned_and_scored_by_their_sections(build):
    before, after = build(LIMBS), moved(build([limb for i, limb in enumerate(LIMBS) if i not in (1, 5)]))

    audit = audit_tree(before, after, planned(before, 2, 3))

    assert dict(zip(audit.cuts.limb_id, audit.cuts.status, strict=True)) == {2: "missed", 3: "made", 7: "unplanned"}
    assert audit.rule_score == pytest.approx(2 * 400 / (2 * 400 + 100 + 225))
    assert audit.removed_share == pytest.approx(625 / 2900)


def test_with_no_plan_cuts_are_listed_and_no_one_is_scored(build):
    audit = audit_tree(build(LIMBS), moved(build([(*LIMBS[0][:2], 0.3, *LIMBS[0][3:]), *LIMBS[1:-1]])))

    assert audit.cuts[["limb_id", "status", "action"]].to_numpy().tolist() == [
        [2, "cut", "shorten"],
        [13, "cut", "remove"],
    ]
    assert np.isnan(audit.rule_score)


def test_removing_over_a_third_scores_at_most_a_quarter(build):
    before, after = build(LIMBS), build([limb for i, limb in enumerate(LIMBS) if i not in (1, 4, 7)])

    assert audit_tree(before, moved(after), planned(before, 3, 6)).rule_score == 0.25


def test_wood_that_the_second_scan_did_not_reach_is_not_cut(build):
    before = build(LIMBS)

    audit = audit_tree(
        before, moved(replace(before, around_m=before.node_m[before.node_m[:, 2] < 2])), planned(before, 12)
    )

    assert audit.cuts.status.tolist() == ["unseen"]
    assert audit.removed_share == 0
    assert np.isnan(audit.rule_score)


def test_wood_that_leaves_hide_is_not_cut(build):
    before = build(LIMBS)
    after = replace(before, in_leaf=True, around_m=before.node_m[before.node_limb != 5])

    assert audit_tree(before, after).cuts.empty


def test_limbs_cut_from_a_simulated_row_are_found(winter_visit, winter, pruning, model):
    limb_ids = winter.skeleton[winter.skeleton.order == 1].limb_id.unique()[2::6].tolist()
    pruned = simulate_pruned(winter_visit, limb_ids, replace(winter_visit, seed=7, heading_deg=22))
    later = plan_scan(segment_scan(pruned.truth.scan, model), pruning.rules)

    counts = audit_counts(pruning.survey.trees, later.survey.trees, [winter, pruned], limb_ids)

    assert counts["cuts_found"] >= counts["cuts"] - 1 >= 8
    assert counts["cuts_listed"] <= counts["cuts"] + 2
