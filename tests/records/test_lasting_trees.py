import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from db import captures
from engine.errors import PomariumError
from engine.orchard.poses import shift, turn
from scheduler.details import Start
from scheduler.orchard.blocks import renumber_block
from scheduler.orchard.corrections import tag_trees
from scheduler.orchard.naming import RowChange
from scheduler.scans.moving import choose_option, place_by_name, place_by_points, remove_capture
from scheduler.scans.placing import AMBIGUOUS, NOWHERE, UNNUMBERED

NEXT_YEAR = "2026-08-20"
PHONE = turn(2.2, [7, 0], [0.3, -1])


def names(row, positions):
    return [f"R{row}-T{position}" for position in positions]


def test_trees_are_named_by_row_and_position_and_a_gap_keeps_its_number(plant):
    orchard = plant(rows=2, length=5)

    orchard.scan(gone="row == 2 and position == 3")

    assert list(orchard.table().index) == names(1, range(1, 6)) + names(2, [1, 2, 4, 5])


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 99), st.floats(-1.5, 1.5), st.floats(-1, 1), st.floats(-2, 2), st.integers(1, 30), st.booleans())
def test_a_partial_rescan_with_gps_error_keeps_every_name(plant, new_farm, seed, east_m, north_m, degrees, first, bare):
    orchard = plant(farm=new_farm(), rows=2, length=40, seed=seed)
    orchard.scan()
    view = {"where": f"position >= {first}", "gone": "row == 2 and position == 35", "gps": (east_m, north_m, degrees)}

    second = (orchard.dormant_scan if bare else orchard.scan)(NEXT_YEAR, **view)

    table, seen = orchard.table(), orchard.ask(captures.found_in, second)
    assert list(seen.tree_id) == [n + 1 for n in range(80) if n % 40 + 1 >= first and n != 74]
    assert table.status.value_counts().to_dict() == {"counted": 79, "missing": 1}
    assert (table.status["R2-T35"], table.fruit_count.isna()["R2-T35"]) == ("missing", True)


def test_a_shift_of_exactly_one_tree_is_seen_through(orchard):
    orchard.scan()

    second = orchard.scan(NEXT_YEAR, where="5 <= position <= 12", gps=(1, 0, 0))

    assert list(orchard.ask(captures.found_in, second).tree_id) == list(range(5, 13))


def test_trees_all_alike_are_matched_by_their_gaps(plant):
    orchard = plant(alike=True)
    orchard.scan(gone="position in (6, 11)")

    second = orchard.scan(NEXT_YEAR, where="3 < position < 15", gone="position in (6, 11)", gps=(0.9, 0.2, 0))

    assert orchard.ask(captures.found_in, second).tree_id.iloc[0] == 4


def test_with_nothing_to_tell_trees_apart_it_asks_and_counts_nothing_until_answered(plant, farm):
    orchard = plant(alike=True)
    orchard.scan()

    second = orchard.scan(NEXT_YEAR, where="5 <= position <= 12", gps=(0.45, 0, 0), fruit=slice(10))

    assert (orchard.question(), set(orchard.table().fruit_count)) == (AMBIGUOUS, {20})
    choose_option(farm, second, 0)
    assert list(orchard.table().query("fruit_count == 10").index) == names(1, range(5, 13))


@pytest.mark.parametrize("gps", [None, (0.7, -1.1, 1)])
def test_the_next_row_is_not_taken_for_a_known_one(plant, gps):
    orchard = plant(rows=3)
    orchard.scan(where="row == 2")

    orchard.scan(where="row == 3", gps=gps)
    orchard.scan(where="row == 1")

    assert list(orchard.table().index) == [name for row in (1, 2, 3) for name in names(row, range(1, 21))]


def test_names_never_change_once_a_second_day_is_surveyed(plant):
    orchard = plant(rows=2)
    orchard.scan(where="row == 2 and position > 3")
    before = orchard.table().lon

    orchard.scan(NEXT_YEAR)

    assert orchard.table().lon[before.index].equals(before)
    assert len(orchard.table()) == 40


def test_a_replanted_tree_takes_the_old_ones_name(orchard):
    orchard.scan()
    orchard.dormant_scan(gone="position == 4")

    orchard.scan(NEXT_YEAR)

    assert set(orchard.table().status) == {"counted"}
    assert len(orchard.table()) == 20


def test_an_older_scan_imported_later_shows_what_has_been_felled_since(orchard):
    orchard.scan(NEXT_YEAR, gone="position == 4")

    orchard.scan()

    assert orchard.table().status["R1-T4"] == "missing"


def test_a_standing_tree_that_a_scan_missed_is_not_missing_and_gets_its_fruit_back(orchard):
    orchard.scan()

    orchard.scan(NEXT_YEAR, missed="position == 4")

    table = orchard.table()
    assert (set(table.fruit_count), table["flags"]["R1-T4"]) == ({20}, "not_found")


@pytest.mark.parametrize("frame", [shift([0.8, 0.3]), PHONE, shift([358_000, 5_610_000])])
def test_a_scan_with_no_crs_is_known_by_its_trees(plant, frame):
    orchard = plant(rows=3)
    orchard.scan()

    orchard.scan(NEXT_YEAR, where="row == 2 and position > 8", frame=frame, fruit=slice(10))

    assert list(orchard.table().query("fruit_count == 10").index) == names(2, range(9, 21))


def test_rows_from_a_phone_that_all_start_at_zero_are_kept_apart(plant):
    orchard = plant(rows=2)

    for row in (1, 2):
        orchard.scan(where=f"row == {row}", frame=shift([0, -3.5 * (row - 1)]))

    table = orchard.table()
    assert list(table.index) == names(1, range(1, 21)) + names(2, range(1, 21))
    assert table.lon.isna().all()


def test_an_unknown_row_with_no_crs_waits_until_it_is_named(plant, farm):
    orchard = plant(rows=3)
    orchard.scan(where="row < 3")

    third = orchard.scan(NEXT_YEAR, where="row == 3 and position > 5", frame=shift([-5, -7]))
    assert (orchard.question(), len(orchard.table())) == (NOWHERE, 40)
    place_by_name(farm, third, Start("3", 6))

    table = orchard.table().query("row == '3'")
    assert list(table.index) == names(3, range(6, 21))
    assert table[["lon", "lat"]].to_numpy() == pytest.approx(
        orchard.on_earth(orchard.trees.loc[3].iloc[5:, :2]), abs=3e-6
    )


def test_a_scan_is_placed_by_two_points_and_refused_if_they_are_too_far_apart(plant, farm):
    orchard = plant(rows=2)
    orchard.scan(where="row == 1")
    second = orchard.scan(NEXT_YEAR, where="row == 2", frame=PHONE)

    with pytest.raises(PomariumError, match="60 m apart"):
        place_by_points(farm, second, orchard.on_earth([[0, 3.5], [60, 3.5]]))
    place_by_points(farm, second, orchard.on_earth([[0.2, 3.3], [19, 3.6]]))

    assert list(orchard.table().index[20:]) == names(2, range(1, 21))


def test_a_scan_with_a_crs_puts_trees_that_had_no_place_on_the_map(orchard):
    orchard.scan(frame=shift([3, 2]))

    orchard.scan(NEXT_YEAR, where="position > 5")

    assert orchard.table()[["lon", "lat"]].to_numpy() == pytest.approx(
        orchard.on_earth(orchard.trees.iloc[:, :2]), abs=1e-6
    )


def test_two_points_put_a_floating_row_on_the_map_with_its_names(orchard, farm):
    first = orchard.scan(frame=PHONE, start=Start("7", 3))

    place_by_points(farm, first, orchard.on_earth([[0, 0], [19, 0]]))

    assert orchard.table().loc["R7-T3", ["lon", "lat"]].tolist() == pytest.approx([7, 50], abs=1e-6)


def test_a_misplaced_scan_is_moved_with_its_tags(plant, farm):
    orchard = plant(rows=2)
    orchard.scan(where="row == 1", frame=np.eye(3))
    second = orchard.scan(where="row == 2", frame=np.eye(3))
    tag_trees(farm, [21], ["polliniser"])

    place_by_name(farm, second, Start("Row 09", 1))

    assert list(orchard.table().index[20:]) == names(9, range(1, 21))
    assert orchard.table().tags.dropna().to_dict() == {"R9-T1": "polliniser"}


def test_later_rows_follow_the_growers_own_numbering(plant, farm):
    orchard = plant(rows=3, length=5)
    orchard.scan(where="row < 3")
    renumber_block(farm, 1, {"1": RowChange("12", 101, reverse=True), "2": RowChange("11", 1, reverse=True)})

    orchard.scan(NEXT_YEAR)

    table = orchard.table()
    assert list(table.index) == names(10, range(1, 6)) + names(11, range(1, 6)) + names(12, range(101, 106))
    assert table.x[["R10-T1", "R12-T105"]].tolist() == pytest.approx([4, 0], abs=0.2)


def test_two_rows_cannot_be_given_one_name(plant, farm):
    plant(rows=2).scan()

    with pytest.raises(PomariumError, match="Two trees would be called R2-T1"):
        renumber_block(farm, 1, {"1": RowChange("2")})


def test_trees_known_only_by_number_are_joined_once_the_scans_row_is_named(orchard, give, farm):
    give("row,position,fruit\n4,1,50\n4,2,60\n", "--block", "North", "--date", "2024-08-01")

    first = orchard.scan()
    assert orchard.question() == UNNUMBERED
    place_by_name(farm, first, Start("4"))

    assert list(orchard.table().index) == names(4, range(1, 21))
    assert list(orchard.ask(captures.found_in, first).tree_id[:2]) == [1, 2]


def test_removing_a_scan_removes_only_the_trees_that_nothing_else_knows(orchard, farm):
    orchard.scan(where="position <= 10")
    second = orchard.scan(NEXT_YEAR, where="position > 5")
    tag_trees(farm, [20], ["trial"])

    remove_capture(farm, second)

    assert orchard.table().status.to_dict() == dict.fromkeys(names(1, range(1, 11)), "counted") | {
        "R1-T20": "unscanned"
    }


def test_trees_scanned_one_by_one_on_a_day_are_each_counted(plant):
    orchard = plant(length=3)

    for position in (1, 2, 3):
        orchard.scan(where=f"position == {position}", frame=shift([1 - position, 0]))

    assert (orchard.question(), len(orchard.table())) == (None, 3)


def test_posts_that_line_up_across_rows_do_not_make_two_rows_one(plant):
    orchard = plant(rows=2, length=40, trellis=True)
    orchard.scan(where="row == 1")

    orchard.scan(NEXT_YEAR, where="row == 2")

    assert (orchard.question(), len(orchard.table())) == (None, 80)


def test_trees_all_alike_are_matched_by_their_posts(plant):
    orchard = plant(alike=True, trellis=True)
    orchard.scan()

    second = orchard.scan(NEXT_YEAR, where="4 < position < 15", gps=(0.45, 0, 0))

    assert orchard.ask(captures.found_in, second).tree_id.iloc[0] == 5
