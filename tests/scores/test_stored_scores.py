from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from db import prunings, readings, scores, sensors
from db.connect import writing
from engine.errors import PomariumError
from engine.scoring.inputs import Thresholds
from scheduler.orchard.corrections import merge_trees
from scheduler.scores.listing import latest_scores, needing_attention, trends
from scheduler.scores.methods import Method, save_method
from scheduler.scores.prunings import delete_pruning, judge_pruning, save_pruning
from scheduler.worker import rescore_now
from tests.scores.conftest import BLOCK, CLOUDS, TREE, Grower, hung_in, readings_csv, sensors_csv


def scores_of(grower):
    return grower.standings().score.round(4).fillna(-1).tolist()


def test_the_base_case_goes_from_files_to_exported_scores(pomarium, tmp_path):
    rows = hung_in("T1")
    files = {"prunings": "block,tree,date\nNorth,T1,2025-07-10", "readings": readings_csv(rows)}
    for name, text in (files | {"sensors": sensors_csv(rows), "blocks": BLOCK}).items():
        (tmp_path / f"{name}.csv").write_text(text)
        imported = pomarium("import", tmp_path / f"{name}.csv")
        assert imported.code == 0
        assert ("give its place and training system" in imported.out) == (name != "blocks")

    assert pomarium("rescore").out == "Scored 0 prunings; 1 had not changed.\n"
    pomarium("export", "scores", "--out", tmp_path / "scores.csv")

    table = pd.read_csv(tmp_path / "scores.csv")
    assert " ".join(table.columns[:10]) == "block tree date light angle microclimate f alpha score verdict"
    assert (len(table), table.day[table.f.notna()].tolist()) == (60, list(range(3, 11)))
    tenth = table.iloc[9]
    assert tenth.iloc[:6].tolist() == ["North", "T1", "2025-07-20", "pass", "pass", "pass"]
    assert (tenth.score, tenth.verdict) == (pytest.approx(0.8347, abs=5e-5), "effective")
    assert table.score.iloc[:2].isna().all()


def test_trees_that_share_their_blocks_sensors_each_get_every_day(grower, monkeypatch):
    monkeypatch.setattr(scores, "PRUNINGS_AT_ONCE", 3)
    grower.hang(hung_in(None), hung_in("T4"))
    grower.prune("T1,2025-07-10", "T2,2025-07-10", "T3,2025-07-12", "T4,2025-07-10")
    for day in (6, 11):
        grower.rescore(day)

    days = {tree: own.drop(columns="tree").reset_index(drop=True) for tree, own in grower.scores().groupby("tree")}
    assert [len(own) for own in days.values()] == [10, 10, 8, 10]
    pd.testing.assert_frame_equal(days["T1"], days["T2"])
    with grower.farm.database.connect() as conn:
        stored = pd.concat(scores.history(conn, key) for key in (1, 2, 3, 4)).reset_index(drop=True)
    pd.testing.assert_frame_equal(grower.scores()[list(stored)], stored, atol=1e-6)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32 - 1), pieces=st.integers(1, 5), by_time=st.booleans())
def test_any_order_split_or_repetition_with_rescoring_between_gives_the_same_history(new_farm, seed, pieces, by_time):
    rng, rows = np.random.default_rng(seed), hung_in("T1", days=(-7, 14))
    rows = pd.concat([rows, rows.assign(time_s=rows.time_s + 1500).iloc[::3], rows.iloc[::7]], ignore_index=True)
    rows = rows.assign(value=(rows.value * rng.normal(1, 0.01, len(rows))).round(2))
    grower = Grower(new_farm())
    grower.give(BLOCK, sensors_csv(rows))
    grower.prune("T1,2025-07-10")
    sent = pd.concat([rows, rows.sample(frac=0.3, random_state=rng)]).sample(frac=1, random_state=rng)
    sent = sent.sort_values("time_s") if by_time else sent
    parts = np.split(np.arange(len(sent)), np.sort(rng.integers(1, len(sent), pieces)))

    for number in rng.permutation(len(parts)):
        if len(parts[number]):
            grower.give(readings_csv(sent.iloc[parts[number]]))
        grower.rescore(int(rng.integers(0, 30)))
    grower.rescore(15)

    expected = TREE.score(rows, now_s=TREE.start_s(15)).frame().drop(columns="date")
    assert expected.valid.sum() == 12
    pd.testing.assert_frame_equal(grower.scores()[expected.columns], expected, check_dtype=False, atol=1e-6)


def test_only_prunings_whose_readings_changed_or_whose_day_ended_are_scored(grower):
    grower.hang(hung_in("T1"), hung_in("T2"))
    grower.prune("T1,2025-07-10", "T2,2025-07-10")
    assert grower.rescore() == "Scored 2 prunings."
    own = hung_in("T1").query("tree == 'T1'")

    grower.give(readings_csv(hung_in("T1", days=(11, 11))))
    assert grower.rescore() == "Scored 0 prunings; 2 had not changed."
    grower.give(readings_csv(own.assign(time_s=own.time_s + 60)))
    assert grower.rescore() == "Scored 1 pruning; 1 had not changed."
    assert [grower.rescore(day)[:8] for day in (12, 61, 62)] == ["Scored 2", "Scored 2", "Scored 0"]


@pytest.mark.parametrize("day", [date(2025, 4, 2), date(2025, 9, 3)])  # four days before Chile's clocks change
def test_each_day_has_one_score_when_the_clocks_change_at_midnight(grower, farm, day):
    rows = hung_in("T1", day=day)
    grower.give(BLOCK.replace("Los_Angeles", "Santiago"), sensors_csv(rows), readings_csv(rows))
    grower.prune(f"T1,{day}")
    for number in (4, 5, 11):
        rescore_now(farm, now_s=TREE.start_s(number, day))

    assert list(grower.scores().date) == [day + timedelta(number) for number in range(1, 11)]


def test_removed_readings_take_their_score_with_them(pruned, farm):
    with writing(farm.database) as conn:
        for key in sensors.channels(conn).query("quantity == 'par'").index:
            run = readings.between(conn, key, TREE.start_s(1), TREE.start_s(11))
            gone = readings.remove(conn, run)
            readings.note_changes(conn, [readings.Change(key, TREE.start_s(1), TREE.start_s(11), -gone)])

    pruned.rescore()

    assert pruned.scores().score.isna().all()
    assert "T1 light 1 has 0 days" in pruned.standings().why.item()


def test_a_blocks_sensors_score_the_block_and_a_trees_score_that_tree_alone(grower):
    grower.hang(hung_in(None), hung_in("T1", tau=(TREE.uneven, TREE.uneven)))
    grower.prune(",2025-07-10", "T1,2025-07-10", "T2,2025-07-10")

    grower.rescore()

    assert scores_of(grower) == [0.8347, 0.4375, -1]
    of_trees, of_blocks = latest_scores(grower.listed(), [1], 2025)
    assert (of_trees.score.dropna().tolist(), len(of_trees), len(of_blocks)) == ([0.4375], 2, 1)


def test_sensors_in_named_trees_give_a_block_one_score_until_their_tree_is_pruned_again(grower):
    grower.hang(hung_in("T1"))
    grower.prune(",2025-07-10")
    grower.rescore()
    assert (scores_of(grower), grower.scores().tree.isna().all()) == ([0.8347], True)

    grower.prune("T1,2025-07-16")
    grower.rescore()

    block = grower.scores().query("tree.isna()")
    assert (len(block), block.day[block.valid].tolist()) == (10, [3, 4, 5])


@pytest.mark.parametrize(("later", "days"), [("T1", 5), ("", 5), ("T2", 10)])
def test_the_next_pruning_of_the_tree_or_its_whole_block_ends_a_score(pruned, farm, later, days):
    pruned.prune(f"{later},2025-07-16")
    pruned.rescore()
    assert (pruned.scores().pruned == date(2025, 7, 10)).sum() == days

    delete_pruning(farm, 2)
    pruned.rescore()
    assert (len(pruned.scores()), scores_of(pruned)) == (10, [0.8347])


def test_moving_sensors_later_does_not_rewrite_history(pruned):
    before = pruned.scores()
    moved = hung_in("T1").query("tree == 'T1'")[["sensor", "role"]].drop_duplicates()

    pruned.give(moved.assign(block="North", tree="T2", **{"from": "2025-07-21"}).to_csv(index=False))
    pruned.rescore()

    pd.testing.assert_frame_equal(pruned.scores(), before)


def test_a_sensor_that_has_never_reported_is_named(grower):
    grower.hang(hung_in("T1").query("role != 'limb'"))
    grower.give("sensor,block,tree,role\ntilt A,North,T1,limb\ntilt B,North,T1,limb")
    grower.prune("T1,2025-07-10")

    grower.rescore()

    assert "tilt A has 0 days and tilt B has 0 days" in grower.standings().why.item()


def test_scores_follow_thresholds_seasons_and_merged_trees(pruned, farm):
    save_method(farm, 1, Method(Thresholds(light_gain=0.5)))
    pruned.rescore()
    assert pruned.standings().light.item() == "fail"  # g is 0.397
    save_method(farm, 1, Method())

    pruned.prune("T2,2025-07-10")
    merge_trees(farm, pruned.standings().tree_id[2], "T1")
    pruned.rescore()
    assert scores_of(pruned) == [0.8347, 0.8347]

    pruned.give("block,year,full_bloom\nNorth,2025,2025-07-01")
    pruned.rescore()
    assert set(pruned.standings().verdict) == {"waiting for leaves"}


def test_an_audit_starts_the_score_of_a_tree_with_no_sensors(grower, farm):
    grower.give(BLOCK)
    grower.prune("T1,2025-07-10")
    grower.rescore()
    with writing(farm.database) as conn:
        prunings.set_values(conn, 1, rule_score=0.7, scan_angles_deg=[40, 50])

    grower.rescore()

    assert grower.standings().loc[1, ["score", "rules_only", "angle"]].tolist() == [0.7, True, "pass"]


def test_a_winter_pruning_is_compared_with_last_summer_and_belongs_to_the_next_harvest(grower):
    summer = hung_in("T1", day=date(2024, 7, 25), days=(-12, -1))
    grower.hang(summer, hung_in("T1", days=(1, 10)))
    grower.give("block,tree,date,leaf_out\nNorth,T1,2024-12-15,2025-07-10")

    grower.rescore()

    assert (scores_of(grower), grower.standings().season.item()) == ([0.8347], 2025)


def test_the_same_table_twice_changes_nothing_and_new_details_are_taken(grower):
    table = "block,tree,date,crew,removed_share,notes\nNorth,3-12,2025-07-10,Blue,20%,\nnorth,,2025-07-10,blue,,wet"
    assert grower.give(table) == "Stored 2 new prunings."
    assert grower.give(table).startswith("Nothing changed")

    assert grower.give("block,tree,date,notes\nNorth,R3-T12,2025-07-10,late") == "Stored 0 new prunings, and changed 1."

    found = grower.standings()
    assert (found.crew.tolist(), found.notes.tolist()) == (["Blue", "Blue"], ["late", "wet"])
    assert found.removed_share[1] == 0.2


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("North,2125-07-10,,", "line 2.*in the future"),
        ("North,2025-02-10,2024-03-01,", "not of that pruning's season"),
        ("North,2025-07-10,,Blue\nNorth,2025-07-10,,Red", "line 3.*second pruning"),
    ],
)
def test_a_doubtful_table_is_refused_whole(grower, rows, cause):
    with pytest.raises(PomariumError, match=cause):
        grower.give(f"block,date,leaf_out,crew\n{rows}")

    assert grower.listed().empty


def test_an_edit_moves_the_score_but_never_onto_another_pruning(pruned, farm):
    pruned.prune("T2,2025-07-10")
    typed = {"block": "North", "tree": "T1", "date": date(2025, 7, 10)}
    with pytest.raises(PomariumError, match="Another pruning"):
        save_pruning(farm, 2, typed)

    save_pruning(farm, 1, typed | {"date": date(2025, 7, 9), "removed_share": 0.5})
    pruned.rescore()

    assert pruned.scores().query("tree == 'T1'").date.iloc[[0, -1]].tolist() == [date(2025, 7, 10), date(2025, 7, 20)]
    assert pruned.standings().verdict[1] == "over-pruned"


def test_the_worst_come_first_until_they_are_judged_and_trends_skip_the_unscored(grower, farm):
    flat = {"tau": (TREE.uneven, TREE.uneven), "limbs": ((45, 50), (20, 25))}
    grower.hang(hung_in("T1"), hung_in("T2", **flat), hung_in("T3", tau=(TREE.uneven, (0.75, 0.8, 0.85, 0.9))))
    grower.prune(*(f"T{n},2025-07-10" for n in range(1, 5)))
    grower.rescore()
    assert needing_attention(grower.listed()).tree.tolist() == ["T3", "T2"]

    judge_pruning(farm, 3, False)

    assert needing_attention(grower.listed()).tree.tolist() == ["T2"]
    row = trends(grower.listed(), ["season"]).iloc[0]
    assert row.tolist() == pytest.approx([2025, 4, 3, (0.8347 + 0.1875 + 0.25) / 3, 3, 1 / 3, 1 / 3], abs=1e-4)


def test_a_verdict_that_rests_on_the_air_alone_says_so(grower):
    before, after = hung_in("T1", **CLOUDS, swing=(0.5, 3), days=(-7, -1)), hung_in("T1", **CLOUDS, days=(0, 10))
    grower.hang(before, after)
    grower.prune("T1,2025-07-10")

    grower.rescore()

    found = grower.standings().iloc[0]
    assert (found.verdict, found.rests_on_air, len(needing_attention(grower.listed()))) == ("effective", True, 1)
    assert "rests on the air alone" in found.why
