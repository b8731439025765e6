from dataclasses import replace

import numpy as np
import pytest

from engine.pruning.wording import block_rules_text
from engine.trim.scheme.evidence import Record
from engine.trim.scheme.history import NO_HISTORY
from engine.trim.scheme.lessons import Source
from engine.trim.scheme.planning import plan_limbs
from engine.trim.scheme.reading import read_tree
from engine.trim.scheme.trials import learn
from engine.trim.scheme.weights import scheme_bytes, scheme_from
from tests.learning.conftest import HANGING, LONG, spindle
from tests.pruning.test_plans import SPINDLE

KIND, HANGS, IS_LONG = "tall-spindle, dormant", HANGING - 2, LONG - 2  # places among a reading's limbs


@pytest.fixture(scope="module")
def pruned(build, shipped):
    """Makes records. A crew makes each cut with some chance, and each cut adds something to the score."""
    readings = [read_tree(spindle(build, seed), SPINDLE, 0.0) for seed in range(12)]
    seen = [(x, x.states(shipped.weights, NO_HISTORY)) for x in readings]

    def pruned(trees, sources, chances=(), worth=(), seed=0):
        rng, records = np.random.default_rng(seed), []
        for key in range(trees):
            (reading, states), chance = seen[key % len(seen)], np.array([0.85, *[0.15] * 9])
            chance[list(dict(chances))] = list(dict(chances).values())
            done = rng.random(10) < chance
            score = 0.5 + sum(x * done[at] for at, x in dict(worth).items()) + rng.normal(0, 0.05)
            records.append(Record(key, reading, states, reading.ruled, done, done | True, frozenset(sources), score, 1))
        return records

    return pruned


def test_scores_teach_a_rule_that_the_defaults_lack_and_the_cut_says_why(build, shipped, pruned):
    scheme, (trial,) = learn(shipped, KIND, pruned(120, [Source.SCORES], worth={IS_LONG: 0.15, HANGS: 0.05}))

    plan = plan_limbs(spindle(build, 50), SPINDLE, scheme=scheme_from(scheme_bytes(scheme, "")))

    assert trial.gain == pytest.approx(0.15, abs=0.06)
    assert dict(zip(plan.cuts.limb_id, plan.cuts.rule, strict=True)) == {LONG: "learned_length", HANGING: "hanging"}
    assert "scored better" in plan.departures[LONG]
    assert any(x.startswith("Remove limbs whose length is over") for x in block_rules_text(plan.cuts, 1, SPINDLE))


def test_a_growers_mark_and_the_cap_beat_what_was_learned_and_other_systems_are_left_alone(build, shipped, pruned):
    scheme, tree = learn(shipped, KIND, pruned(30, [Source.CREWS], {IS_LONG: 1}))[0], spindle(build, 50)

    assert LONG in plan_limbs(tree, SPINDLE, scheme=scheme).departures
    assert plan_limbs(tree, SPINDLE, {LONG: "keep"}, scheme=scheme).cuts.limb_id.tolist() == [HANGING]
    assert plan_limbs(tree, SPINDLE, None, 0.24, scheme=scheme).cuts.empty
    assert not plan_limbs(replace(tree, in_leaf=True, fruit=tree.step_m * 0), SPINDLE, scheme=scheme).departures


@pytest.mark.parametrize("seed", range(3))
def test_a_crews_slips_and_scores_that_are_only_noise_change_nothing(shipped, pruned, seed):
    assert learn(shipped, KIND, pruned(90, [Source.SCORES, Source.CREWS], seed=seed))[0] is shipped


def test_a_lesson_that_fails_on_the_held_out_trees_is_not_used(shipped, pruned):
    taught, others = pruned(45, [Source.CREWS], {IS_LONG: 1}), pruned(45, [Source.CREWS], {IS_LONG: 0})

    scheme, (trial,) = learn(shipped, KIND, [b if b.held_out else a for a, b in zip(taught, others, strict=True)])

    assert (scheme, trial.gain, trial.used) == (shipped, -1, False)


def test_a_crews_habit_is_not_taken_up_if_it_lowers_the_score(shipped, pruned):
    records = pruned(120, [Source.CREWS, Source.SCORES], {IS_LONG: 0.8}, {IS_LONG: -0.15})

    scheme, (crews, _) = learn(shipped, KIND, records)

    assert (scheme, crews.outcome) == (shipped, "Held-out trees that were pruned its way scored worse.")


def test_marks_cannot_teach_the_plans_to_drop_most_of_the_rules_cuts(shipped, pruned):
    scheme, (trial,) = learn(shipped, KIND, pruned(30, [Source.MARKS], {HANGS: 0}))

    assert scheme is shipped
    assert "change the rules" in trial.outcome


def test_a_score_that_follows_a_trees_build_whatever_is_cut_teaches_nothing(shipped, pruned):
    records = pruned(120, [Source.SCORES])
    records = [replace(x, score=x.score - 0.1 * (x.reading.limbs["length"] > 0.35).sum()) for x in records]

    assert learn(shipped, KIND, records)[0] is shipped
