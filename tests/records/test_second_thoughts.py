"""What a grower does afterwards, or in another order, loses no tree, name or correction and doubles none."""

import numpy as np
import openpyxl
import pytest

from db import blocks, captures
from engine.errors import PomariumError
from engine.orchard.poses import shift, turn
from scheduler.details import Start
from scheduler.leftovers import undo_source
from scheduler.orchard import corrections as fix
from scheduler.orchard.blocks import add_block, delete_block, renumber_block, save_outline
from scheduler.orchard.naming import RowChange
from scheduler.orchard.visits import revise_survey
from scheduler.orchard.yields import View
from scheduler.scans.intake import queue_recount
from scheduler.scans.moving import place_by_name, place_by_points, remove_capture

NEXT_YEAR = "2026-08-20"
PHONE = turn(2.2, [7, 0], [0.3, -1])
UTM = shift([358_000, 5_610_000])


@pytest.fixture
def orchard(plant):
    return plant(length=12)


def outline(orchard, name, west_m, east_m):
    corners = orchard.on_earth([[west_m, -5], [west_m, 9], [east_m, 9], [east_m, -5]]).tolist()
    save_outline(orchard.farm, add_block(orchard.farm, name), corners)


def homes(orchard):
    return orchard.table().block.value_counts().to_dict()


@pytest.mark.parametrize(
    ("first", "second", "frame"),
    [("North", "Nort", None), (None, "North", None), ("North", None, PHONE)],
    ids=["misspelt", "named late", "no name and no CRS"],
)
def test_a_row_under_another_block_name_or_none_is_not_doubled(orchard, first, second, frame):
    orchard.scan(block=first)

    again = orchard.scan(NEXT_YEAR, second, frame=frame, gps=(0.7, 0.4, 1), fruit=slice(9))

    assert list(orchard.table().fruit_count) == [9] * 12
    assert orchard.ask(captures.listed).block[again] == orchard.table().block.iloc[0]


def test_other_trees_at_the_same_coordinates_stay_in_the_block_they_were_given(orchard, plant):
    orchard.scan()

    plant(length=12, seed=1).scan(block="Trial")

    assert homes(orchard) == {"North": 12, "Trial": 12}


def test_a_scan_with_no_crs_that_crosses_a_border_doubles_nothing(orchard):
    outline(orchard, "West", -5, 8.5)
    outline(orchard, "East", 8.5, 30)
    orchard.scan(block=None)

    orchard.scan(NEXT_YEAR, "West", frame=PHONE)

    assert homes(orchard) == {"West": 9, "East": 3}


def test_a_split_scan_is_recounted_with_either_block_even_with_the_outline_gone(orchard, farm):
    first = orchard.scan()
    outline(orchard, "East", 9.5, 30)
    save_outline(farm, 2, [])

    orchard.recount(first)

    assert homes(orchard) == {"North": 10, "East": 2}
    assert len(queue_recount(farm, "East")) == 1


def test_an_outline_drawn_smaller_gives_up_its_trees_and_their_own_names_go_with_them(orchard, farm):
    outline(orchard, "West", -5, 9.5)
    outline(orchard, "East", 5.5, 30)
    orchard.scan(block="West")
    fix.rename_tree(farm, 9, "Old faithful")

    outline(orchard, "West", -5, 5.5)

    assert homes(orchard) == {"West": 6, "East": 6}
    assert orchard.table().block["Old faithful"] == "East"


def test_the_block_that_an_outline_emptied_can_be_deleted(orchard, farm):
    orchard.scan(block=None)
    outline(orchard, "East", -5, 30)

    delete_block(farm, 1)

    assert list(orchard.ask(blocks.all_blocks).name) == ["East"]


def test_files_in_map_coordinates_with_no_crs_keep_their_distance_on_any_day(plant):
    orchard = plant(rows=3, length=6)
    orchard.scan(where="row == 1", frame=UTM)

    orchard.scan(NEXT_YEAR, where="row == 3", frame=UTM @ shift([0, 150]))

    assert (orchard.question(), len(orchard.table())) == (None, 12)


@pytest.mark.parametrize("frame", [None, turn(np.pi, [5, 3.5], [0, 0])], ids=["one mapped", "both from a phone"])
def test_a_mapped_scan_of_two_rows_knows_each_that_a_phone_scanned_by_itself(plant, frame):
    orchard = plant(rows=2, length=12)
    orchard.scan(where="row == 1", frame=PHONE)
    orchard.scan(where="row == 2", frame=frame)
    before = list(orchard.table().index)

    orchard.scan(NEXT_YEAR, gps=(0.6, 0.3, 0))

    assert list(orchard.table().index) == before
    assert orchard.table().lon.notna().all()


def test_a_row_that_two_taps_put_on_known_trees_joins_them_for_good(plant, farm):
    orchard = plant(length=12, alike=True)
    first = orchard.scan(frame=PHONE, start=Start("7"))
    fix.remove_tree(farm, 5)
    orchard.scan("2025-09-01", "Other", fruit=slice(9))
    outline(orchard, "North", -5, 30)

    place_by_points(farm, first, orchard.on_earth([[0, 0], [11, 0]]))
    orchard.scan(NEXT_YEAR)

    assert list(orchard.table().index) == [f"R7-T{n}" for n in range(1, 13) if n != 5]
    assert orchard.table(View(2025)).fruit_count.sum() == 12 * 9


def test_a_scan_placed_anew_keeps_every_correction(orchard, farm):
    first = orchard.scan(frame=PHONE)
    fix.rename_tree(farm, 1, "Old faithful")
    fix.fix_count(farm, 2, 1, 77)
    fix.remove_tree(farm, 5)
    fix.merge_trees(farm, 9, "1-10")
    before = orchard.table().fruit_count

    place_by_name(farm, first, Start("4"))

    assert orchard.table().fruit_count.to_dict() == {name.replace("R1", "R4"): n for name, n in before.items()}


def test_a_lone_scan_that_is_moved_on_the_map_keeps_its_numbering(orchard, farm):
    first = orchard.scan(start=Start("7", 3))

    place_by_points(farm, first, orchard.on_earth([[0, 20], [11, 20]]))

    assert orchard.table().loc["R7-T3", ["lon", "lat"]].tolist() == pytest.approx(orchard.on_earth([0, 20]), abs=1e-6)


def test_a_scan_given_the_wrong_row_of_a_clipboard_can_be_given_the_right_one(orchard, farm, give):
    give("row,position,fruit\n4,1,50\n5,1,60\n", "--block", "North", "--date", "2024-08-01")
    first = orchard.scan(start=Start("4"))

    place_by_name(farm, first, Start("5"))

    assert orchard.table().fruit_count.to_dict() == {"R4-T1": 50} | {f"R5-T{n}": 20 for n in range(1, 13)}


def test_a_row_needs_a_name(orchard, farm):
    with pytest.raises(PomariumError, match="Give the row a name"):
        place_by_name(farm, orchard.scan(frame=PHONE), Start(" "))


def test_a_recount_that_finds_one_more_tree_renames_none(orchard):
    first = orchard.scan(missed="position == 1")
    before = orchard.table().lon

    orchard.recount(first)

    assert orchard.table().lon[before.index].equals(before)


def test_a_fix_stays_while_its_survey_has_another_file(orchard, farm):
    orchard.scan()
    second = orchard.scan()
    fix.fix_count(farm, 2, 1, 77)

    remove_capture(farm, second)

    assert orchard.table().fruit_count["R1-T2"] == 77


def test_fruit_goes_back_to_the_neighbours_when_a_tree_goes_with_its_only_scan(orchard, farm):
    orchard.scan(missed="position == 4")
    second = orchard.scan(NEXT_YEAR)

    remove_capture(farm, second)

    assert orchard.table().fruit_count.sum() == 12 * 20


def test_a_tree_that_only_a_withdrawn_survey_found_is_not_left_as_missing(orchard, farm):
    orchard.scan(gone="position == 4")
    orchard.scan(NEXT_YEAR)

    revise_survey(farm, 2, withdrawn=True)

    assert "R1-T4" not in orchard.table().index


def test_a_double_marked_missing_does_not_fell_the_tree_it_is_merged_into(orchard, farm):
    orchard.scan()
    fix.fix_count(farm, 9, 1, missing=True)

    fix.merge_trees(farm, 9, "1-10")
    assert orchard.table().fruit_count["R1-T10"] == 40
    fix.restore_tree(farm, 9)

    assert orchard.table().status[["R1-T9", "R1-T10"]].tolist() == ["missing", "counted"]


def test_a_fixed_count_follows_a_merge_until_it_is_undone_or_fixed_again(orchard, farm):
    orchard.scan()
    fix.fix_count(farm, 9, 1, 77)

    fix.merge_trees(farm, 9, "1-10")
    assert orchard.table().fruit_count["R1-T10"] == 77
    fix.fix_count(farm, 10, 1, 55)
    assert orchard.table().fruit_count["R1-T10"] == 55
    fix.restore_tree(farm, 9)

    assert orchard.table().fruit_count["R1-T9"] == 77


def test_merging_away_a_tree_that_a_scan_missed_loses_none_of_its_fruit(orchard, farm):
    orchard.scan(missed="position == 7")
    orchard.scan(NEXT_YEAR)

    fix.merge_trees(farm, 12, "1-6")

    assert orchard.table(View(2025)).fruit_count.sum() == 12 * 20


def test_a_tree_with_no_map_position_is_not_merged_into_one_that_has(orchard, farm, plant):
    orchard.scan(frame=PHONE)
    plant(length=12, seed=1).scan(NEXT_YEAR, start=Start("2"))

    with pytest.raises(PomariumError, match="on the map"):
        fix.merge_trees(farm, 1, "2-1")


def test_a_stale_page_cannot_restore_a_tree_that_is_gone(farm):
    with pytest.raises(PomariumError, match="no longer"):
        fix.restore_tree(farm, 99)


@pytest.mark.parametrize("start", [None, Start("3")])
def test_a_scan_of_nothing_but_glimpses_adds_no_tree(orchard, start):
    orchard.scan(block=None, start=start, flags="glimpsed no_trunk")

    assert orchard.table().empty


def test_an_empty_cell_on_a_clipboard_does_not_bring_a_felled_tree_back(orchard, give):
    orchard.scan()
    orchard.dormant_scan(gone="position == 3")

    give("row,position,fruit\n1,2,5\n1,3,\n", "--date", NEXT_YEAR)

    assert orchard.table().status["R1-T3"] == "missing"


@pytest.mark.parametrize(
    ("row", "sheet"),
    [
        ("b", "row,position,fruit\nB,2,95\n"),
        ("Row B", "tree,fruit\nb-02,95\n"),
        ("B", "tree,fruit\nB2,95\n"),
        ("3a", "row,tree,fruit\nR3A,2,95\n"),
        ("10", "row,tree,fruit\n10.0,2.0,95\n"),
    ],
)
def test_a_clipboard_finds_its_trees_however_their_rows_are_called(orchard, farm, give, row, sheet):
    orchard.scan()
    renumber_block(farm, 1, {"1": RowChange(row)})

    give(sheet, "--date", "2025-09-01")

    assert list(orchard.table().fruit_count) == [20, 95] + [20] * 10


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [("row,tree,fruit\n1,2,5\n,3,6\n", "has no row"), ("tree,fruit\nOld faithful,5\n1-1,6\n", "listed twice")],
)
def test_a_clipboard_that_would_double_a_tree_is_refused(orchard, farm, give, sheet, cause):
    orchard.scan()
    fix.rename_tree(farm, 1, "Old faithful")

    assert cause in give(sheet).err


def test_a_first_table_with_places_keeps_its_own_numbering_and_follows_outlines(orchard, give):
    outline(orchard, "East", 0.5, 30)
    lines = (f"7,{n + 21},{x},{y},9\n" for n, (x, y) in enumerate(orchard.on_earth([[0, 0], [1, 0], [2, 0]])))

    give("row,position,lon,lat,fruit\n" + "".join(lines), "--block", "West")

    assert orchard.table().block.to_dict() == {"R7-T21": "West", "R7-T22": "East", "R7-T23": "East"}


def test_a_workbook_whose_counts_are_removed_is_kept_for_its_readings(pomarium, farm, tmp_path):
    book = openpyxl.Workbook()
    for sheet in ("block,tree,fruit_count\nNorth,1-1,80", "time,sensor,par\n2025-06-21T12:00Z,a,900"):
        page = book.create_sheet()
        for line in sheet.splitlines():
            page.append(line.split(","))
    book.save(path := tmp_path / "farm.xlsx")
    assert pomarium("import", path).code == 0
    (kept,) = (farm.folder / "files").iterdir()

    remove_capture(farm, 1)
    assert kept.exists()
    assert (undo_source(farm, 1), kept.exists()) == (1, False)
