from datetime import date

import numpy as np
import pandas as pd
import pytest

from db import captures, jobs, plans, surveys
from db.connect import writing
from engine.errors import PomariumError
from engine.pruning.choosing import Mark
from scheduler.demo.records import give
from scheduler.details import Details
from scheduler.importing import take_in
from scheduler.orchard.corrections import fix_count, merge_trees, rename_tree
from scheduler.plans import tracing
from scheduler.plans.book import block_rules, pruning_year
from scheduler.plans.following import follow_records
from scheduler.plans.listing import best_views, cuts_of, planned_trees
from scheduler.plans.marking import clear_marks, going, mark_limb
from scheduler.plans.rules import save_rules, set_system
from scheduler.scans.moving import remove_capture
from tests.plans.conftest import BEFORE, BLOCK, Manager
from tests.plans.steps import visit


def mark(manager, now, limb_id, choice):
    mark_limb(manager.farm, now.view.tree_id, now.view.skeleton, limb_id, choice)


def spare_limb(now):
    """The largest limb on the trunk that the plan leaves alone."""
    tree = now.plan.tree
    return int(tree.limb_ids[np.argmax(tree.diameter_mm * tree.length_m * (tree.order == 1) * ~going(now.plan))])


def test_a_block_is_planned_once_its_system_is_given_without_the_network_running_again(
    made, farm, pomarium, tmp_path, monkeypatch
):
    pomarium("import", made.before, "--block", "North")
    assert Manager(farm).plans().empty
    monkeypatch.delattr(tracing, "find_in_file")
    (tmp_path / "blocks.csv").write_text("block,system\nNorth,tall-spindle")

    assert "plans of 1 scan" in pomarium("import", tmp_path / "blocks.csv").out

    for name in ("cuts", "limbs"):
        pomarium("export", name, "--out", tmp_path / f"{name}.csv")
    cuts, limbs = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("cuts", "limbs"))
    assert set(cuts.tree) == set(limbs.tree) == {"R1-T1", "R1-T2", "R1-T3"}
    assert set(cuts.model_version) == set(Manager(farm).ask(captures.listed).model_version)
    assert len(cuts.merge(limbs, on=["tree", "limb_id"])) == len(cuts)
    trunks = pd.read_csv(made.before.with_suffix(".trees.csv"))[["x", "y"]].to_numpy()
    assert limbs.query("order == 0")[["x", "y"]].to_numpy() == pytest.approx(trunks, abs=0.1)


def test_a_fruit_scan_with_no_system_keeps_no_labels_and_waits_for_no_other_blocks_plans(planned, pomarium, row_file):
    save_rules(planned.farm, BLOCK, {"too_thick": 12})

    assert "plans" not in pomarium("import", row_file, "--block", "South").out

    assert len(list((planned.farm.folder / "previews").glob("*.labels.npz"))) == 1


def test_trees_in_leaf_get_summer_pruning_only(farm, pomarium, row_file):
    give(farm, "blocks.csv", "block,system\nNorth,tall-spindle")

    pomarium("import", row_file, "--block", "North")

    trees = Manager(farm).ask(planned_trees, BLOCK)
    assert trees.in_leaf.tolist() == [True] * 3
    assert set(Manager(farm).ask(cuts_of, trees).rule) <= {"water_sprout", "shades_fruit"}
    assert "summer pruning" in visit(farm, "plan", tab="Tree", show="Light after").caption[-1].value


def test_planning_waits_behind_a_scan_that_came_later(planned, made, farm):
    save_rules(farm, BLOCK, {"too_thick": 12})
    follow_records(farm)
    with made.after.open("rb") as file:
        take_in(farm, file, Details("after.laz", "North"))

    assert planned.ask(jobs.unfinished).title.tolist() == ["after.laz", "Planning before.laz"]


def test_plans_follow_the_rules_and_the_way_back(planned, farm):
    usual = planned.plans().cuts.tolist()
    save_rules(farm, BLOCK, {"most_removed": 0})
    assert planned.plans().cuts.tolist() == [0, 0, 0] != usual

    save_rules(farm, BLOCK, {"in_alley": None})
    assert planned.plans().cuts.tolist() == usual
    with pytest.raises(PomariumError, match="cannot be 50"):
        save_rules(farm, BLOCK, {"most_removed": 50})


def test_another_system_is_traced_anew_even_with_no_labels_kept(planned, farm):
    old = set(planned.plans().skeleton)
    next((farm.folder / "previews").glob("*.labels.npz")).unlink()

    set_system(farm, BLOCK, "central-leader")

    assert planned.plans().system.tolist() == ["central-leader"] * 3
    assert planned.ask(block_rules)[BLOCK]["in_alley"] == 1.4
    assert not any((farm.folder / "previews" / name).exists() for name in old)


def test_marks_change_the_stored_figures_and_survive_a_recount(planned, pomarium):
    now = planned.first()
    kept, dead = int(now.plan.cuts.limb_id[0]), spare_limb(now)
    mark(planned, now, kept, Mark.KEEP)
    mark(planned, now, dead, Mark.DEAD)
    assert not follow_records(planned.farm)

    assert pomarium("recount").code == 0

    again = planned.first()
    assert again.view.skeleton != now.view.skeleton
    assert again.choices == {kept: "keep", dead: "dead"}
    stored = pd.DataFrame(planned.ask(plans.cut_rows, [again.view.Index]).iloc[0]).set_index("limb_id").rule
    assert stored[dead] == "dead"
    assert kept not in stored


def test_a_mark_is_found_again_in_a_later_scan_but_not_on_the_stub_of_its_limb(rescanned):
    now = rescanned.first(BEFORE)
    kept = spare_limb(now)
    mark(rescanned, now, kept, Mark.KEEP)
    mark(rescanned, now, int(now.plan.cuts.limb_id[0]), Mark.DEAD)

    later = rescanned.first()

    ((limb_id, choice),) = later.choices.items()
    limbs = [x.plan.tree.limbs().set_index("limb_id").loc[key] for x, key in ((now, kept), (later, limb_id))]
    assert choice == "keep"
    assert limbs[0].z - now.plan.tree.soil_m == pytest.approx(limbs[1].z - later.plan.tree.soil_m, abs=0.05)


def test_sides_are_those_of_someone_who_walks_the_row_as_it_is_numbered(planned, farm):
    def sides():
        return planned.ask(cuts_of, planned.plans().sort_index()).side

    first, opposite = sides(), {"left": "right", "right": "left", "ahead": "behind", "behind": "ahead"}
    for tree_id, position in zip(planned.plans().index, (9, 8, 7), strict=True):
        rename_tree(farm, tree_id, f"1-{position}")

    assert sides().tolist() == first.map(opposite).tolist()


def test_the_leader_cannot_be_marked_and_a_second_click_leaves_no_mark(planned):
    now = planned.first()
    with pytest.raises(PomariumError, match="protected"):
        mark(planned, now, now.plan.tree.first_limb_id, Mark.CUT)
    for choice in (Mark.KEEP, Mark.CUT):
        mark(planned, now, int(now.plan.cuts.limb_id[0]), choice)
    assert planned.ask(plans.marks).empty

    mark(planned, now, spare_limb(now), Mark.DEAD)
    clear_marks(planned.farm, now.view.tree_id, now.view.skeleton)
    assert planned.plans().cuts.iloc[0] == len(now.plan.cuts)


def test_removal_is_capped_over_the_years_prunings(planned):
    planned.prune("North,R1-T1,2025-12-01,,0.2", "North,R1-T2,2025-12-01,,", "North,R1-T3,2025-10-01,,0.2")

    trees = planned.plans()

    assert trees.removed_share.iloc[0] <= 0.05 < 0.15 < trees.removed_share.iloc[2]
    assert trees.cuts.iloc[1] == 0
    assert "unknown amount" in trees.warnings.iloc[1]


@pytest.mark.parametrize(
    ("day", "southern", "year"),
    [("2025-10-31", False, 2025), ("2025-11-01", False, 2026), ("2025-04-30", True, 2025), ("2025-06-01", True, 2026)],
)
def test_a_pruning_year_begins_at_leaf_fall(day, southern, year):
    assert pruning_year(date.fromisoformat(day), southern) == year


def test_plans_follow_withdrawals_merges_and_removal(planned, farm):
    planned.revise(BEFORE, withdrawn=True)
    assert planned.plans().empty
    planned.revise(BEFORE, withdrawn=False)
    merge_trees(farm, planned.plans().index[1], "R1-T1")
    assert planned.plans().name.tolist() == ["R1-T1", "R1-T3"]
    fix_count(farm, planned.plans().index[1], planned.ask(surveys.all_surveys).index[0], missing=True)
    assert planned.plans().name.tolist() == ["R1-T1"]

    remove_capture(farm, 1)

    assert planned.plans().empty
    assert not list((farm.folder / "previews").iterdir())


def test_a_glimpsed_tree_has_no_plan_and_says_why(planned, farm):
    with writing(farm.database) as conn:
        captures.link(conn, captures.found_in(conn, 1)[["flags"]].head(1).assign(flags="dormant glimpsed"))
    for path in (farm.folder / "previews").glob("*-skeletons-*"):  # as in a copy of the records that lacks them
        path.rename(farm.folder / path.name)

    assert len(planned.plans()) == 2
    assert "only glimpsed" in best_views(planned.ask(plans.listed, BLOCK)).why_none.dropna().item()
