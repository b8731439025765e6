import pytest

from db import surveys
from engine.errors import PomariumError
from scheduler.orchard import corrections as fix


def test_every_kind_of_correction_survives_a_recount_and_a_rescan(orchard, farm):
    first = orchard.scan(missed="position == 12")
    fix.rename_tree(farm, 1, "Old faithful")
    fix.fix_count(farm, 2, 1, 77)
    fix.fix_count(farm, 3, 1, missing=True)
    fix.tag_trees(farm, [4, 5], ["Polliniser"])
    fix.remove_tree(farm, 7)
    fix.merge_trees(farm, 9, "1-10")
    fix.add_tree(farm, 1, orchard.on_earth([11, 0]), floating=False)
    kept = ["row", "position", "status", "fruit_count", "tags"]
    before = orchard.table()[kept]

    orchard.recount(first, missed="position == 12", gps=(0.1, 0, 0))
    assert orchard.table()[kept].equals(before)
    assert before.fruit_count[["R1-T2", "R1-T10", "R1-T12"]].tolist() == [77, 40, 20]
    assert (before.status["R1-T3"], before.fruit_count[["R1-T6", "R1-T8"]].sum()) == ("missing", 60)

    orchard.scan("2026-08-20", gps=(1, 0.4, 1))
    assert list(orchard.table().index) == list(before.index)
    assert orchard.table().fruit_count["R1-T2"] == 20  # The fix was to last year's count.


def test_a_tree_with_a_fix_outlasts_weights_that_no_longer_find_it(orchard, farm):
    first = orchard.scan()
    fix.fix_count(farm, 5, 1, 33)

    orchard.recount(first, missed="position == 5")

    assert orchard.table().fruit_count["R1-T5"] == 33


@pytest.mark.parametrize(
    "undone", [lambda farm: fix.remove_tree(farm, 7), lambda farm: fix.merge_trees(farm, 7, "1-8")]
)
def test_a_removal_or_a_merge_can_be_undone(orchard, farm, undone):
    orchard.scan()
    before = orchard.table()

    undone(farm)
    fix.restore_tree(farm, 7)

    assert orchard.table().equals(before)


def test_a_doubtful_tree_is_listed_until_someone_has_looked(orchard, farm):
    orchard.scan(flags=["no_trunk"] + [""] * 19)
    assert list(orchard.ask(surveys.doubts).name) == ["R1-T1"]

    fix.fix_count(farm, 1, 1)

    assert orchard.ask(surveys.doubts).empty
    assert orchard.table().loc["R1-T1", ["fruit_count", "corrected"]].tolist() == [20, False]


def test_a_name_in_use_and_a_place_in_use_are_refused(orchard, farm):
    orchard.scan()

    with pytest.raises(PomariumError, match="already has a tree"):
        fix.rename_tree(farm, 1, "r01t02")
    with pytest.raises(PomariumError, match="R1-T2 already stands there"):
        fix.add_tree(farm, 1, orchard.on_earth([1, 0]), floating=False)


def test_a_tag_has_one_spelling(orchard, farm):
    orchard.scan()

    fix.tag_trees(farm, [1], ["Polliniser"])
    fix.tag_trees(farm, [1, 2], [" polliniser"])

    assert orchard.table().tags.dropna().tolist() == ["Polliniser"] * 2
