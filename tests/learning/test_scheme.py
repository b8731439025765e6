from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import PomariumError
from engine.names import System
from engine.pruning.flat import Branch, flat_tree
from engine.pruning.plan import plan_tree
from engine.pruning.rules import Rules
from engine.trim.scheme.history import NO_HISTORY, History
from engine.trim.scheme.inputs import Case, Inputs, as_inputs
from engine.trim.scheme.network import Network
from engine.trim.scheme.planning import imitate, plan_limbs
from engine.trim.scheme.reading import read_tree
from engine.trim.scheme.text import read_text, rule_text
from engine.trim.scheme.training import path_trim_loss
from engine.trim.scheme.weights import load_scheme
from tests.learning.conftest import HANGING, spindle
from tests.pruning.test_plans import HEAVY, SOUND, SPINDLE


def picture(system=System.TALL_SPINDLE, zoom=1, **more):
    """A trunk 30 px thick, with a steep limb, one of 18 px, eight level ones, and a side shoot on the steep one."""
    lines = [([500, 1500], [500, 0], 30, -1), ([500, 900], [600, 600], 6, 0), ([500, 1200], [200, 1200], 18, 0)]
    lines += [([500, y], [250, y], 12, 0) for y in range(200, 1000, 100)] + [([550, 750], [800, 750], 4, 1)]
    branches = [Branch(zoom * np.array([a, b], float), np.full(2, zoom * width), on) for a, b, width, on in lines]
    return flat_tree(branches, system, **more)


def test_a_picture_with_no_scale_is_cut_by_ratios_and_angles_alone_at_any_zoom():
    near, far = (plan_limbs(picture(zoom=zoom).tree, SPINDLE).cuts for zoom in (3, 1))

    assert near.reason.tolist() == far.reason.tolist()
    assert near.reason.tolist()[0].startswith("It is 60% as thick")
    assert picture().branch[far.limb_id - 1].tolist() == [2, 1]
    assert far.side.tolist() == ["left", "right"]
    assert far[["height_m", "diameter_mm"]].isna().all(axis=None)
    assert picture().in_pixels(far[["x", "y", "z"]].to_numpy())[0, 1] == pytest.approx(1200, abs=12)


def test_a_side_shoot_in_a_picture_has_a_length_only_if_the_trunks_diameter_is_known():
    unscaled, scaled = (picture(System.UFO, trunk_diameter_mm=mm).tree for mm in (None, 45))

    reasons = [plan_limbs(tree, Rules.of("ufo", {"hanging": None})).cuts.reason.item() for tree in (unscaled, scaled)]

    assert not any(letter.isdigit() for letter in reasons[0])
    assert "0.38 m long" in reasons[1]  # 250 px at 1.5 mm each
    with pytest.raises(PomariumError, match="Check the diameter"):
        picture(trunk_diameter_mm=4500)


def test_the_rule_text_has_the_blocks_numbers_and_only_the_rules_that_apply(build):
    rules = Rules.of("tall-spindle", {"too_thick": 22, "hanging": None})

    text, flat = rule_text(rules, build(SOUND), 0.1), rule_text(rules, picture().tree)

    assert "Cut a limb thicker than 22 mm." in text
    assert text.endswith("Most wood removed in a year 15%.")
    assert "hangs" not in text
    assert not any(word in flat for word in (" mm", "alley"))


def test_a_number_changed_in_the_text_alone_moves_the_mask(build, shipped):
    tree = build([(1.04, 10, 0.5, 125, 200), *SOUND[2:]], trunk_mm=60)
    limbs, text = read_tree(tree, SPINDLE, 0.0).limbs, rule_text(SPINDLE, tree)
    cases = [Case(limbs, read_text(text.replace("140°", limit)), NO_HISTORY) for limit in ("140°", "115°")]

    lax, strict = Network(np, shipped.weights)(as_inputs(cases))[0] > 0

    assert (lax.sum(), np.flatnonzero(strict).tolist()) == (0, [0])


def test_numpy_on_one_tree_gives_what_torch_gives_in_a_padded_batch(build, shipped):
    history = History.of({"day": [3, 15], **dict.fromkeys(("tau", "cv", "q", "r_t", "r_h"), (0.2, 0.4))}, [0.6])
    trees = {picture().tree: history, build(HEAVY): NO_HISTORY}
    cases = [Case(read_tree(x, SPINDLE, 0.0).limbs, read_text(rule_text(SPINDLE, x)), trees[x]) for x in trees]
    network = Network(torch, {name: torch.tensor(x) for name, x in shipped.weights.items()})

    batched = network(Inputs(*map(torch.from_numpy, as_inputs(cases))))[0][0].numpy()

    (alone,) = Network(np, shipped.weights)(as_inputs(cases[:1]))[0]
    assert alone == pytest.approx(batched[: len(alone)], abs=1e-3)
    assert history.series[0, :2].tolist() == [0.2, 0.4]


def test_the_path_trim_loss_of_a_limb_and_its_shoot_at_even_odds():
    even, cut, borne = torch.zeros(1, 2), torch.tensor([[1.0, 0]]), torch.tensor([[[0.0, 0], [1, 0]]])

    loss = path_trim_loss(even, even, cut, cut, borne, torch.ones(1, 2, dtype=torch.bool))

    # Both go, the shoot with a chance of 3/4. The overlap is (2 · 0.5 + 1) / (1 + 1 + 1).
    assert loss.item() == pytest.approx(0.6931 + 0.1 / 3 + 0.5 * (0.6931 + 0.2877) / 2 + 0.6931, abs=1e-3)


@settings(max_examples=6)
@given(st.sampled_from(list(System)), st.integers(0, 99), st.integers(2, 11))
def test_a_network_that_wants_everything_cut_is_held_to_the_limits_and_marks(build, shipped, system, seed, kept):
    reckless = {**shipped.weights, "cut.bias": np.array([100], np.float32)}

    plan = imitate(spindle(build, seed), Rules.of(system), reckless, {kept: "keep"})

    assert plan.removed_share <= 0.25
    assert not plan.protected[plan.tree.node_limb[plan.taken]].any()
    assert kept not in plan.cuts.limb_id.tolist()
    assert plan.cuts.reason.str.endswith(".").all()


def test_the_shipped_network_imitates_the_rules_but_a_new_farm_gets_the_rules_themselves(build, shipped):
    tree, reckless = spindle(build, 0), replace(shipped, weights={**shipped.weights, "cut.bias": np.ones(1) * 100})

    assert imitate(tree, SPINDLE, shipped.weights).cuts.limb_id.tolist() == [HANGING]
    assert plan_limbs(tree, SPINDLE, scheme=reckless).cuts.equals(plan_tree(tree, SPINDLE).cuts)


def test_a_bare_trunk_has_no_cuts(shipped):
    whip = flat_tree([Branch(np.array([[0.0, 900], [0, 0]]), np.array([20.0, 8]), -1)], System.TALL_SPINDLE).tree

    assert imitate(whip, SPINDLE, shipped.weights).cuts.empty


def test_weights_are_trained_and_evaluated_by_the_commands(pomarium, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.trim.scheme.examples.VARIANTS", 1)
    assert pomarium("train", "--network", "scheme", "--out", tmp_path, "--trees", 1, "--steps", 1).code == 0

    assert (
        '"f1"'
        in pomarium("evaluate", "--network", "scheme", "--trees", 1, "--model", tmp_path / "scheme.safetensors").out
    )
    with pytest.raises(PomariumError, match="not the Trim Scheme's weights"):
        load_scheme(tmp_path / "missing")
