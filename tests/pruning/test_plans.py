import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import PomariumError
from engine.names import System
from engine.pruning.plan import plan_tree
from engine.pruning.rules import SETTINGS, Rules
from engine.pruning.tree import Tree
from engine.pruning.wording import block_rules_text, reason

SPINDLE = Rules.of("tall-spindle")
SOUND = [(0.8 + 0.16 * i, 14, 0.5, 90, 137 * i) for i in range(12)]
HEAVY = [(0.72, 24, 0.5, 90, 180), (2.8, 22, 0.5, 90, 0), *SOUND]


def test_the_24_mm_limb_goes_and_the_22_mm_limb_waits(build):
    plan = plan_tree(build(HEAVY), SPINDLE)

    figures = plan.summary()
    assert (figures["ltr_before"], figures["ltr_after"]) == pytest.approx((1.36, 1.13), abs=0.006)
    assert plan.removed_share == pytest.approx(576 / 3412)
    assert plan.cuts[["limb_id", "action", "figure", "unit", "side", "height_m"]].to_numpy().tolist() == [
        [2, "stub", 24, "mm", "behind", 0.72]
    ]
    assert plan.cuts.reason[0] == "It is 24 mm thick; the limit is 20 mm. Check at the tree."
    assert plan.deferred.limb_id.tolist() == [3]


@pytest.mark.parametrize(
    ("system", "limbs", "rule", "figure"),
    [
        ("tall-spindle", [(2.9, 8, 0.6, 10, 0)], "water_sprout", 10),
        ("tall-spindle", [(2.9, 8, 0.6, 35, 0)], "too_steep", 35),
        ("tall-spindle", [(2.9, 8, 0.3, 150, 270)], "hanging", 150),
        ("tall-spindle", [(0.4, 8, 0.5, 90, 0)], "too_low", 0.4),
        ("tall-spindle", [(2.9, 8, 1.2, 90, 90)], "in_alley", 1.2),
        ("tall-spindle", [(2.88, 9, 0.5, 90, 0), (2.96, 8, 0.5, 90, 30)], "crowded", 80),
        ("tall-spindle", [(2.8, 9, 0.6, 60, 0), (3, 8, 0.6, 90, 0)], "crossing", 0),
        ("fruiting-wall", [(2.9, 21, 0.25, 90, 90), (2.7, 30, 0.5, 90, 0)], "too_thick", 21),
        ("central-leader", [(2.9, 26, 0.5, 90, 0)], "thick_for_parent", 52),
        ("open-vase", [(2.9, 40, 1, 60, 0, (0.8, 8, 0.3, 70, 180))], "inward", 20),
        ("ufo", [(2.9, 20, 1, 5, 0, (0.8, 8, 0.4, 70, 0))], "side_shoot", 0.4),
    ],
)
def test_each_rule_cuts_the_limb_that_breaks_it_and_gives_the_figure(build, system, limbs, rule, figure):
    sound = [(0.8 + 0.16 * i, 14, 0.28, 89, 137 * i) for i in range(12)]

    (cut,) = plan_tree(build(limbs + sound), Rules.of(system)).cuts.itertuples()

    assert (cut.rule, cut.figure) == (rule, pytest.approx(figure, abs=3 if rule == "crossing" else 0.01))


def test_of_two_equal_cuts_the_one_that_shades_more_is_made(build):
    tree = build([(0.4, 14, 0.5, 90, 0), (2.9, 14, 0.5, 35, 0), *SOUND])

    plan = plan_tree(tree, Rules.of("tall-spindle", {"most_removed": 10}))

    assert (plan.cuts.limb_id.tolist(), plan.deferred.limb_id.tolist()) == ([3], [2])
    assert plan.summary()["light_gain"] > 0


def test_a_lone_cut_may_pass_a_quarter_but_not_after_another_pruning(build):
    tree = build([(0.72, 24, 0.5, 90, 180), *SOUND[:7]])  # 576 / 1948 is 30%

    assert plan_tree(tree, SPINDLE).cuts.limb_id.tolist() == [2]
    assert plan_tree(tree, SPINDLE, removed_this_year=0.02).cuts.empty


def test_marks_are_followed_and_dead_wood_is_free(build):
    plan = plan_tree(build(HEAVY), SPINDLE, {1: "cut", 2: "keep", 4: "dead", 5: "cut"})

    assert dict(zip(plan.cuts.limb_id, plan.cuts.rule, strict=True)) == {4: "dead", 5: "chosen", 3: "too_thick"}
    assert plan.removed_share == pytest.approx((196 + 484) / 3412)
    assert plan.warnings == ["Limb 1 is not cut: it is protected, or bears a limb that is kept."]


def test_in_leaf_only_sprouts_and_bare_shoots_over_fruit_are_cut(build):
    tree = build([*HEAVY, (2.9, 8, 0.6, 10, 0), (1.0, 8, 0.5, 90, 0)])
    fruit = np.zeros(len(tree.node_m))
    fruit[tree.first_node[4] - 4] = 3  # on the lowest sound limb, right under the last one
    leaves_m2 = tree.leaf_area_m2 * np.where(tree.node_limb == 16, 6, 1)

    plan = plan_tree(replace(tree, in_leaf=True, fruit=fruit, leaf_area_m2=leaves_m2, sky=tree.sky / 2), SPINDLE)

    assert dict(zip(plan.cuts.limb_id, plan.cuts.rule, strict=True)) == {16: "water_sprout", 17: "shades_fruit"}
    assert plan.summary()["fruit_lost"] == 0


def test_a_plan_that_takes_much_of_the_crop_says_so(build):
    plan = plan_tree(build([(0.72, 22, 3, 90, 0), *SOUND[:8]]), SPINDLE)

    assert "endangers the crop" in plan.warnings[0]


def limbs(depth):
    shape = st.tuples(st.floats(0, 3), st.floats(4, 60), st.floats(0.1, 1.5), st.floats(0, 180), st.floats(0, 360))
    own = limbs(depth - 1) if depth else st.just([])
    return st.lists(st.builds(lambda limb, own: (*limb, *own), shape, own), max_size=(2, 2, 9)[depth])


CHANGES = st.fixed_dictionaries({}, optional={n: st.floats(s.least, s.most) for n, s in SETTINGS.items()})
MARKS = st.dictionaries(st.integers(0, 60), st.sampled_from(["keep", "cut", "dead"]), max_size=4)


@settings(max_examples=80)
@given(limbs(2), st.sampled_from(System), CHANGES, MARKS, st.sampled_from([0, 0, 0.1, 0.4]))
def test_the_limits_hold_and_a_cut_takes_exactly_what_grows_beyond_it(build, shape, system, changes, marks, spent):
    tree, rules = build(shape), Rules.of(system, changes)
    marks = {1 + limb % len(tree.parent): mark for limb, mark in marks.items()}

    plan = plan_tree(tree, rules, marks, spent)

    beyond = np.zeros(len(tree.node_m), bool)
    for cut in plan.cuts.itertuples():
        beyond |= (tree.node_limb == cut.limb_id - 1) & ((tree.along_m > cut.along_m - 1e-6) | (cut.action == "remove"))
    for node, parent in enumerate(tree.node_parent[1:], 1):
        beyond[node] |= beyond[parent]
    assert np.array_equal(plan.taken, beyond)
    spared = plan.protected | np.isin(tree.limb_ids, [limb for limb, mark in marks.items() if mark == "keep"])
    assert spared[0]
    assert not plan.taken[spared[tree.node_limb]].any()
    live = plan.cuts[plan.cuts.rule != "dead"]
    whole_mm2 = np.square(tree.diameter_mm[tree.order == 1]).sum()
    on_trunk = live.limb_id[tree.order[live.limb_id - 1] == 1][live.action != "shorten"]
    assert np.square(tree.diameter_mm[on_trunk - 1]).sum() <= plan.removed_share * whole_mm2 + 1e-6
    unmarked = "cut" not in marks.values()
    cap = rules["most_removed"] / 100 if unmarked and (len(live) > 1 or spent) else 1 / 3
    assert live.empty or spent + plan.removed_share <= cap + 1e-6
    assert (live.action == "stub").sum() <= rules["most_size_cuts"]
    assert (plan.light_after[~plan.taken] >= plan.light_before[~plan.taken] - 1e-9).all()


@pytest.mark.parametrize(
    "changes", [{"too_thick": "20"}, {"too_thick": float("nan")}, {"most_removed": 34}, {"stub": None}, {"tall": 1}]
)
def test_a_bad_setting_is_refused(changes):
    with pytest.raises(PomariumError, match=r"cannot be|no pruning rule"):
        Rules.of("ufo", changes)


@pytest.mark.parametrize("system", System)
def test_rules_pass_through_json(system):
    rules = Rules.of(system, {"hanging": None})

    assert Rules.of(system, json.loads(json.dumps(rules.values))) == rules


def test_a_reason_can_be_written_in_other_units():
    assert (
        reason("too_thick", 25.4, 20, lambda mm, _: f"{mm / 25.4:.1f} in") == "It is 1.0 in thick; the limit is 0.8 in."
    )


def test_the_crews_page_has_the_rules_that_its_trees_need(build):
    cuts = pd.concat([plan_tree(build(shape), SPINDLE).cuts for shape in (HEAVY, [(0.4, 8, 0.5, 90, 0), *SOUND])])

    text = " ".join(block_rules_text(cuts, 2, SPINDLE))

    assert "about 1 cut a tree" in text
    assert "over 20 mm thick, thickest first (about 50% of the cuts)" in text
    assert "Never cut the leader" in text
    assert "water sprout" not in text
    assert "thick" not in " ".join(block_rules_text(cuts, 2, Rules.of("tall-spindle", {"too_thick": None})))


def test_a_limb_is_found_again_by_its_base_and_direction(build):
    limb, again = build(HEAVY).limbs().iloc[5], build(SOUND)
    base_m, direction = limb[["x", "y", "z"]].to_numpy(float), limb[["dx", "dy", "dz"]].to_numpy(float)

    assert again.find_limb(base_m + 0.02, direction) == limb.limb_id - 2
    assert again.find_limb(base_m, -direction) is None


def test_a_saved_tree_gives_the_same_plan(pruning, tmp_path):
    plan = pruning.plans[1]
    plan.tree.save(tmp_path / "tree.npz")

    again = plan_tree(Tree.load(tmp_path / "tree.npz"), SPINDLE)

    pd.testing.assert_frame_equal(again.cuts, plan.cuts)
    assert again.summary()["light_gain"] == plan.summary()["light_gain"] > 0


def test_planning_and_auditing_load_nothing_heavy():
    check = "import sys, engine.pruning.plan, engine.pruning.audit; print({'torch', 'numba'} & set(sys.modules))"

    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"
